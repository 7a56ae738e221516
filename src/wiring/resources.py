"""Memory in MB and minutes on a cluster. Both grow with the job and with each retry."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from ..files.writing import size_and_time
from ..screens import ENDINGS, STREAMED
from .plan import Plan

GB_PER_SHARD = 1  # 80 genes of 3 million cells


def by_input(base: float, per_gb: float = 0) -> Callable[..., int]:
    """A function for a rule's `resources`: `base`, and `per_gb` for each GB of the job's input."""

    def amount(wildcards: Any, input: Any, attempt: int) -> int:
        return int(attempt * (base + per_gb * sum(_gb(Path(file)) for file in input)))

    return amount


def by_cells(plan: Plan, base: float, per_gb: float) -> Callable[..., int]:
    """As `by_input`, for a job that reads only a panel's genes from the screen."""

    def amount(wildcards: Any, input: Any, attempt: int) -> int:
        most = GB_PER_SHARD * len(plan.shards(wildcards.dataset, wildcards.panel))
        unread = max(_gb(Path(input.screen)) - most, 0)
        return by_input(base - per_gb * unread, per_gb)(wildcards, input, attempt)

    return amount


def by_source(plan: Plan, base: float, streamed: float, whole: float) -> Callable[..., int]:
    """As `by_input`, for a job that reads a source, which Snakemake knows only by its receipt."""

    def amount(wildcards: Any, attempt: int) -> int:
        source = plan.datasets[wildcards.dataset].files["source"].path
        is_streamed = any(source.suffix in ENDINGS[name] for name in STREAMED)
        per_gb = streamed if is_streamed else whole
        return int(attempt * (base + per_gb * _gb(source)))

    return amount


def by_file(plan: Plan, base: float, per_gb: float) -> Callable[..., int]:
    """As `by_input`, for a job that fetches or verifies one file."""

    def amount(wildcards: Any, attempt: int) -> int:
        file = plan.files[wildcards.key]
        gb = max((file.settings.bytes or 0) / 1e9, _gb(file.path))
        return int(attempt * (base + per_gb * gb))

    return amount


def _gb(path: Path) -> float:
    return size_and_time(path)[0] / 1e9 if path.exists() else 0
