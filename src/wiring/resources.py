"""Work out what a job asks Snakemake for: threads, memory in MB, and minutes.

Memory and time grow with the job and with each retry. A cluster job works its threads out again,
so they depend only on the config and the wildcards. Each thread is a worker process, and no result
depends on their number.

The numbers suit `--cores 8`. The side studies ask for 3. A study with one shard runs its main jobs
beside them: first the fits on 4 and the split on 1, and then the tables on 5. With several shards
the tables take much longer than the side studies, so they ask for all 8, as the report does.
"""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from ..files.writing import read_size_and_time
from ..screens import ENDINGS, STREAMED
from .plan import BUILT_IN, Plan

GB_PER_SHARD = 1  # the most that a shard reads of a screen: 80 genes of 3 million cells


def limit_threads_by_memory(plan: Plan, threads: int, room: int = 40) -> int:
    """Return `threads`, or fewer if the study has many predictors, but at least 1.

    A worker's memory grows with the predictors, so threads times predictors may not exceed `room`.
    """
    return max(min(threads, room // plan.config.predictors), 1)


def threads_if_single_shard(threads: int) -> Callable[[Any], int]:
    """Return a function for `threads:` that gives `threads` if the study has one shard, else 1.

    Several shards already keep the cores busy. The fit of a user's method always gets 1, since it
    runs in one process.
    """

    def get_threads(wildcards: Any) -> int:
        is_built_in = wildcards.get("group", BUILT_IN) == BUILT_IN
        return threads if wildcards.shard == "1of1" and is_built_in else 1

    return get_threads


def threads_for_tables(plan: Plan) -> Callable[[Any], int]:
    """Return a function for `threads:` that gives 5 if the study has one shard, and else 8.

    A job with all 8 could not start before the side studies have ended.
    """

    def get_threads(wildcards: Any) -> int:
        is_small = len(plan.list_shards(wildcards.dataset, wildcards.panel)) == 1
        return limit_threads_by_memory(plan, 5 if is_small else 8)

    return get_threads


def scale_with_input(plan: Plan, base: float, per_gb: float) -> Callable[..., int]:
    """Return a function for `resources:` that gives `base` plus `per_gb` for each GB of input.

    The amount is multiplied by the number of the attempt.
    """

    def get_amount(wildcards: Any, input: Any, attempt: int) -> int:
        gb = sum(_get_size_in_gb(Path(file)) for file in input)
        if screen := input.get("screen"):  # of which the job reads only the panel's genes
            most = GB_PER_SHARD * len(plan.list_shards(wildcards.dataset, wildcards.panel))
            gb -= max(_get_size_in_gb(Path(screen)) - most, 0)
        return int(attempt * (base + per_gb * gb))

    return get_amount


def scale_with_source(plan: Plan, base: float, streamed: float, whole: float) -> Callable[..., int]:
    """Return a function for `resources:` that gives `base` plus an amount for each GB of source.

    That amount is `streamed` for a format that is read in pieces, and `whole` for the others. The
    sum is multiplied by the number of the attempt. `scale_with_input` would not do, since a job has
    only the source's record among its inputs.
    """

    def get_amount(wildcards: Any, attempt: int) -> int:
        key = wildcards.get("key") or plan.datasets[wildcards.dataset].files["source"].key
        source = plan.files[key].path
        is_streamed = any(source.suffix in ENDINGS[name] for name in STREAMED)
        per_gb = streamed if is_streamed else whole
        return int(attempt * (base + per_gb * _get_size_in_gb(source)))

    return get_amount


def _get_size_in_gb(path: Path) -> float:
    """Return the size of a file or a folder in GB, or 0 if it does not exist yet."""
    return read_size_and_time(path)[0] / 1e9 if path.exists() else 0
