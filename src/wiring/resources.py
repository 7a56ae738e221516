"""What a job asks for: threads, memory in MB and minutes.

Memory and time grow with the job and with each retry. A cluster job works its threads out again,
so they depend only on the config and the wildcards. The tables and the report ask for 8, and the
side studies for 3. The predictors and the built-in fits ask for 4 if there is only one shard, and
all else for one. Each thread is a worker process, and no result depends on their number.
"""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from ..files.writing import size_and_time
from ..screens import ENDINGS, STREAMED
from .plan import BUILT_IN, Plan

GB_PER_SHARD = 1  # 80 genes of 3 million cells


def limit_threads_by_memory(plan: Plan, threads: int, room: int = 40) -> int:
    """Fewer with many predictors: all workers share `room` for so many predictors' draws."""
    return max(min(threads, room // plan.config.predictors), 1)


def threads_if_single_shard(threads: int) -> Callable[[Any], int]:
    """Else one: several shards already keep the cores busy, and a user's method is one process."""

    def get_threads(wildcards: Any) -> int:
        is_built_in = wildcards.get("group", BUILT_IN) == BUILT_IN
        return threads if wildcards.shard == "1of1" and is_built_in else 1

    return get_threads


def scale_with_input(plan: Plan, base: float, per_gb: float) -> Callable[..., int]:
    """A function for a rule's `resources`: `base`, and `per_gb` for each GB of the job's input."""

    def get_amount(wildcards: Any, input: Any, attempt: int) -> int:
        gb = sum(_get_size_in_gb(Path(file)) for file in input)
        if screen := input.get("screen"):  # of which the job reads only the panel's genes
            most = GB_PER_SHARD * len(plan.list_shards(wildcards.dataset, wildcards.panel))
            gb -= max(_get_size_in_gb(Path(screen)) - most, 0)
        return int(attempt * (base + per_gb * gb))

    return get_amount


def scale_with_source(plan: Plan, base: float, streamed: float, whole: float) -> Callable[..., int]:
    """As `scale_with_input`, for a job that reads a file which Snakemake knows only by its receipt."""

    def get_amount(wildcards: Any, attempt: int) -> int:
        key = wildcards.get("key") or plan.datasets[wildcards.dataset].files["source"].key
        source = plan.files[key].path
        is_streamed = any(source.suffix in ENDINGS[name] for name in STREAMED)
        per_gb = streamed if is_streamed else whole
        return int(attempt * (base + per_gb * _get_size_in_gb(source)))

    return get_amount


def _get_size_in_gb(path: Path) -> float:
    return size_and_time(path)[0] / 1e9 if path.exists() else 0
