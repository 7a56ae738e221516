"""Read a shard's working files side by side, one task at a time."""

import heapq
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from .draws import Draws, Shifts
from .fits import Fits
from .groups import Split
from .records import read_records


@dataclass(frozen=True)
class Task:
    draws: Draws
    shifts: Shifts
    split: Split
    fits: dict[str, Fits]


def read_tasks(files: Mapping[str, Any], methods: Sequence[str] = ()) -> Iterator[Task]:
    """`files` names the `training`, `tests` and `split` files, and the `fits` of each method."""
    fit_files = files["fits"] if methods else []
    for draws, shifts, split, *fits in zip(
        read_records(files["training"], Draws),
        read_records(files["tests"], Shifts),
        read_records(files["split"], Split),
        *(read_records(path, Fits) for path in fit_files),
        strict=True,
    ):
        yield Task(draws, shifts, split, dict(zip(methods, fits, strict=True)))


def read_experiments(files: Mapping[str, Any]) -> Iterator[tuple[Draws, Shifts]]:
    draws, shifts = read_records(files["training"], Draws), read_records(files["tests"], Shifts)
    return zip(draws, shifts, strict=True)


def read_all_shards(files: Mapping[str, Any]) -> Iterator[Task]:
    """The tasks of several shards, without fits, in the order of their targets."""
    names = ("training", "tests", "split")
    shards = zip(*(files[name] for name in names), strict=True)
    streams = (read_tasks(dict(zip(names, shard, strict=True))) for shard in shards)
    return heapq.merge(*streams, key=lambda task: task.draws.target)
