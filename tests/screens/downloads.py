"""The file that the download tests fetch."""

import hashlib

import numpy as np

from robid.screens.download.checksums import Expected
from robid.screens.download.transfer import Patience, obtain

CONTENT = np.random.default_rng(0).bytes(6 << 20)
EXPECTED = Expected(len(CONTENT), hashlib.sha256(CONTENT).hexdigest())
HASTY = Patience(attempts=3, backoff=0.001, timeout=1)


def fetch(target, *servers, expected=EXPECTED, **options):
    return obtain(
        target, [f"{server.url}/screen" for server in servers], expected, HASTY, **options
    )
