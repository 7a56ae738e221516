"""In which directions, gene by gene, did the training perturbations shift the predictors?"""

import numpy as np

from ..study.evaluated_task import EvaluatedTask
from .shared.measurements import StudyMeasurements, Table
from .shared.rows import Rows, long
from .tasks import identify_draws

TABLES = ("spans.tsv",)


def measure(task: EvaluatedTask) -> dict[str, Rows]:
    """Return each predictor's loading on each direction of the span, for each training set.

    This is the span that decides the regimes. Each direction points the way that the cells moved.
    """
    experiment = task.experiment
    sets, first = np.unique(experiment.draws.trained_on, axis=0, return_index=True)
    directions = experiment.population_span.frame[first].mT
    d = len(experiment.predictors)
    moved = experiment.label_moments.mean[sets, :-1].sum(1)
    sign = np.where((directions * moved[:, None]).sum(-1, keepdims=True) < 0, -1, 1)
    _, names = identify_draws(task)["trained_on"]
    predictors = experiment.predictors
    axes = {"trained_on": names, "direction": np.arange(1, d + 1), "predictor": predictors}
    inside = np.arange(d)[:, None] < experiment.population_span.rank[first, None, None]
    return {"spans": long(axes, inside, loading=sign * directions)}


def tabulate(measurements: StudyMeasurements) -> dict[str, Table]:
    """Return `spans.tsv`: the loadings of all targets, with the genes' symbols."""
    spans = measurements.lead_with_symbol(measurements.frame("spans"))
    symbols = spans["predictor"].map(measurements.cells.panel.symbols)
    return {"spans.tsv": spans.assign(predictor_symbol=symbols)}
