"""In which directions, gene by gene, did the training perturbations shift the predictors?"""

import numpy as np

from ..study.evaluated_task import EvaluatedTask
from .shared.measurements import StudyMeasurements, Table
from .shared.rows import Rows, long

TABLES = ("spans.tsv",)


def measure(trial: EvaluatedTask) -> dict[str, Rows]:
    """The span that decides the regimes. Each direction points the way that the cells moved."""
    one = trial.experiment
    sets, first = np.unique(one.draws.trained_on, axis=0, return_index=True)
    directions, d = one.population_span.frame[first].mT, len(one.predictors)
    moved = one.label_moments.mean[sets, :-1].sum(1)
    sign = np.where((directions * moved[:, None]).sum(-1, keepdims=True) < 0, -1, 1)
    names = [",".join(one.cells.perturbations.labels[e] for e in own) for own in sets]
    axes = {"trained_on": names, "direction": np.arange(1, d + 1), "predictor": one.predictors}
    inside = np.arange(d)[:, None] < one.population_span.rank[first, None, None]
    return {"spans": long(axes, inside, loading=sign * directions)}


def tabulate(measured: StudyMeasurements) -> dict[str, Table]:
    spans = measured.with_symbol(measured.frame("spans"))
    return {
        "spans.tsv": spans.assign(
            predictor_symbol=spans["predictor"].map(measured.cells.panel.symbols)
        )
    }
