"""The file that the download tests fetch."""

import hashlib

import numpy as np

from robid.screens.download.checksums import ExpectedFile
from robid.screens.download.transfer import RetrySettings, verify_or_download

CONTENT = np.random.default_rng(0).bytes(6 << 20)
EXPECTED = ExpectedFile(len(CONTENT), hashlib.sha256(CONTENT).hexdigest())
HASTY = RetrySettings(attempts=3, backoff=0.001, timeout=1)


def fetch(target, *servers, expected=EXPECTED, **options):
    return verify_or_download(
        target, [f"{server.url}/screen" for server in servers], expected, HASTY, **options
    )
