"""Random numbers that follow from names, so that no draw depends on what else is run."""

import hashlib
import json
from collections.abc import Iterable

import numpy as np


def rng_for(*names: str | int) -> np.random.Generator:
    """A generator that depends on these names and on nothing else."""
    return np.random.default_rng(_digest(*names))


def sample_of(targets: Iterable[str], size: int, seed: int) -> set[str]:
    """Up to `size` targets at random. Adding a target to the panel displaces at most one."""
    return set(sorted(targets, key=lambda target: _digest(seed, "sample", target))[:size])


def _digest(*names: str | int) -> int:
    return int.from_bytes(hashlib.sha256(json.dumps(names).encode()).digest()[:16], "big")
