"""The settings that decide what is trained on, and the seeds that follow from names."""

import hashlib
import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Design:
    """With `perturbations` = 0 each predictor's perturbation is trained on in turn.

    Otherwise each repeat trains on that many of them, and `predictors` is an upper limit.
    """

    seed: int = 0
    predictors: int = 3
    training_cells: int = 20
    repeats: int = 10
    weights: str = "cells"
    scale: str = "log1p"
    span: str = "mean"
    span_alpha: float = 0.01
    perturbations: int = 0

    @property
    def name(self) -> str:
        return repr(self)


@dataclass(frozen=True)
class Variant:
    """The main design with one factor changed."""

    factor: str
    level: str | int
    design: Design


def variants_of(
    design: Mapping[str, Any], sensitivity: Mapping[str, Any], coverage: Mapping[str, Any]
) -> list[Variant]:
    """The designs of the sensitivity and the coverage study, from their config sections."""
    main = Design(**design)
    found = [
        Variant(factor, level, replace(main, **{factor: level}))
        for factor in sorted(sensitivity)
        for level in sensitivity[factor]
    ]
    for k in sorted(coverage.get("perturbations", ())):
        found.append(Variant("perturbations", k, replace(main, **{**coverage, "perturbations": k})))
    return found


def rng_for(*names: str | int) -> np.random.Generator:
    """A generator that depends on these names and on nothing else."""
    return np.random.default_rng(_digest(*names))


def sample_of(targets: Iterable[str], size: int, seed: int) -> set[str]:
    """Up to `size` targets at random. Adding a target to the panel displaces at most one."""
    return set(sorted(targets, key=lambda target: _digest(seed, "sample", target))[:size])


def in_shard(targets: Iterable[str], shard: str) -> list[str]:
    """The targets of a shard such as "2of8". Dealing them in turn balances the shards."""
    number, shards = map(int, shard.split("of"))
    return sorted(targets)[number - 1 :: shards]


def _digest(*names: str | int) -> int:
    return int.from_bytes(hashlib.sha256(json.dumps(names).encode()).digest()[:16], "big")
