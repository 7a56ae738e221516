"""The steps from a panel's cells to its tables. `run_study` and the workflow both call these.

    order_predictors → list_tasks → fit → score → choose_all → measure → tabulate

The workflow stores what lies between them, and gives each job a share of the targets.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import groupby

import pyarrow as pa

from .analyses import each
from .analyses.measured import Measured
from .analyses.rows import Rows, with_constant
from .analyses.symbols import with_symbols
from .methods.instance import Instance
from .settings.study import Scoring
from .study.choice import Choice, choose_all
from .study.experiment import Experiment
from .study.fits import Fits
from .study.scores import Scores, score
from .study.split import split
from .study.trial import Trial
from .tables import file_bytes

Fitted = tuple[Experiment, Mapping[str, Fits]]


def score_targets(
    fitted: Iterable[Fitted], methods: Sequence[Instance], rule: Scoring
) -> dict[str, Scores]:
    plain = [method.name for method in methods if not method.informed]
    return {
        experiment.target: score(
            experiment.shifts.cells, split(experiment, rule).group, {m: fits[m] for m in plain}
        )
        for experiment, fits in fitted
    }


def measure_main(
    fitted: Iterable[Fitted],
    methods: Sequence[Instance],
    scores: Mapping[str, Scores],
    rule: Scoring,
) -> dict[str, Rows]:
    """`scores` must cover all targets of the study, even if `fitted` has only some."""
    return _measure(_trials(fitted, methods, scores, choose_all(scores), rule), each("measure"))


def measure_side(
    fitted: Iterable[Fitted], methods: Sequence[Instance], rule: Scoring
) -> dict[str, Rows]:
    parts = []
    for name, alike in groupby(fitted, lambda pair: pair[0].variant.name):
        batch = list(alike)
        scores = score_targets(batch, methods, rule)
        rows = _measure(
            _trials(batch, methods, scores, choose_all(scores), rule), each("measure_side")
        )
        parts.append({key: with_constant(own, "variant", name) for key, own in rows.items()})
    return join_rows(parts)


def _trials(
    fitted: Iterable[Fitted],
    methods: Sequence[Instance],
    scores: Mapping[str, Scores],
    choices: Mapping[str, Mapping[str, Choice]],
    rule: Scoring,
) -> Iterator[Trial]:
    for one, fits in fitted:
        yield Trial(
            one, rule, split(one, rule), methods, fits, scores[one.target], choices[one.target]
        )


def _measure(
    trials: Iterable[Trial], measures: Sequence[Callable[[Trial], Mapping[str, Rows]]]
) -> dict[str, Rows]:
    return join_rows(
        {
            name: with_constant(rows, "target", trial.experiment.target)
            for name, rows in found.items()
        }
        for trial in trials
        for found in (measure(trial) for measure in measures)
    )


def join_rows(parts: Iterable[Mapping[str, Rows]]) -> dict[str, Rows]:
    found = defaultdict(list)
    for part in parts:
        for name, rows in part.items():
            found[name].append(rows)
    return {
        name: pa.concat_tables(tables, promote_options="permissive")
        for name, tables in found.items()
    }


def tabulate(measured: Measured) -> dict[str, bytes]:
    """The content of every result table, by the name of its file."""
    return {
        name: file_bytes(name, with_symbols(table, measured.cells), measured.about.simulated)
        for tables_of in each("tabulate")
        for name, table in tables_of(measured).items()
    }
