"""The steps from a panel's cells to its tables. `run_study` and the workflow both call these.

    order_predictors → list_tasks → fit → score → choose_all → measure → tabulate

The workflow stores what lies between them, and gives each job a share of the targets.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import groupby

import pyarrow as pa

from .analyses import each
from .analyses.measured import Measured, Table
from .analyses.rows import Rows, with_constant
from .analyses.symbols import with_symbols
from .methods.instance import Instance
from .processes import FORKS, in_processes
from .settings.study import Scoring
from .study.choice import Choice, keep_fixed
from .study.experiment import Experiment
from .study.fits import Fits
from .study.scores import Scores
from .study.trial import Trial
from .tables import file_bytes

Fitted = tuple[Experiment, Mapping[str, Fits]]


def score_targets(
    fitted: Iterable[Fitted], methods: Sequence[Instance], rule: Scoring
) -> dict[str, Scores]:
    return {one.target: Trial(one, rule, methods, fits).scores for one, fits in fitted}


def measure_main(
    fitted: Iterable[Fitted],
    methods: Sequence[Instance],
    choices: Mapping[str, Mapping[str, Choice]],
    rule: Scoring,
) -> dict[str, Rows]:
    """`choices` come from the scores of all targets, even if `fitted` has only some."""
    trials = (Trial(one, rule, methods, fits, choices[one.target]) for one, fits in fitted)
    return _measure(trials, each("measure"))


def measure_side(
    fitted: Iterable[Fitted], methods: Sequence[Instance], rule: Scoring
) -> dict[str, Rows]:
    parts = []
    for name, alike in groupby(fitted, lambda pair: pair[0].variant.name):
        batch = list(alike)
        fixed = {m.name: keep_fixed(fits[m.name].complete for _, fits in batch) for m in methods}
        # A copy of an experiment takes with it the memory that measuring needs.
        trials = (Trial(replace(one), rule, methods, fits, fixed) for one, fits in batch)
        rows = _measure(trials, each("measure_side"))
        parts.append({key: with_constant(own, "variant", name) for key, own in rows.items()})
    return join_rows(parts)


def _measure(
    trials: Iterable[Trial], measures: Sequence[Callable[[Trial], Mapping[str, Rows]]]
) -> dict[str, Rows]:
    def rows_of(trial: Trial) -> dict[str, Rows]:
        found = join_rows(measure(trial) for measure in measures)
        target = trial.experiment.target
        return {name: with_constant(rows, "target", target) for name, rows in found.items()}

    return join_rows(map(rows_of, trials))  # which lets go of each trial before the next


def join_rows(parts: Iterable[Mapping[str, Rows]]) -> dict[str, Rows]:
    found = defaultdict(list)
    for part in parts:
        for name, rows in part.items():
            found[name].append(rows)
    return {
        name: pa.concat_tables(tables, promote_options="permissive")
        for name, tables in found.items()
    }


def tabulate(measured: Measured, cores: int = 1) -> dict[str, bytes]:
    """The content of every result table, by the name of its file."""

    def files(tables_of: Callable[[Measured], Mapping[str, Table]]) -> dict[str, bytes]:
        return {
            name: file_bytes(name, with_symbols(table, measured.cells), measured.about.simulated)
            for name, table in tables_of(measured).items()
        }

    parts = in_processes(files, each("tabulate"), cores if FORKS else 1)
    return {name: content for part in parts for name, content in part.items()}
