"""Which of the environments and their weights did each of the user's own methods receive?"""

import numpy as np
import pandas as pd

from ..methods.fit import FIT_ARGUMENTS, Status
from ..study.evaluated_task import EvaluatedTask
from .shared.measurements import StudyMeasurements, Table, mark_as_fixed
from .shared.result_tables import ResultTables
from .shared.rows import Rows, long
from .shared.section import Section

TABLES = ("method_inputs.tsv",)
# The argument of a method that works on moments. It holds both environments and weights.
TRAINING = "training"
NOT_RECEIVED = "none"
NOT_NEEDED = "not needed"
ENVIRONMENTS = {
    "environment": "received each cell's environment as a label, in `environment`",
    "Z": "received the environments as indicator columns, in `Z`",
    NOT_RECEIVED: "did not receive the environments, because its `fit` takes neither "
    "`environment` nor `Z`, so it was fitted on the pooled cells",
}
WEIGHTS = {
    "sample_weight": "It received the weights, in `sample_weight`.",
    NOT_RECEIVED: "It did not receive the weights, because its `fit` takes no `sample_weight`, so "
    "the setting `weights` has no effect on it.",
    NOT_NEEDED: "It received no weights and needed none, because every cell weighs the same.",
}


def measure(task: EvaluatedTask) -> dict[str, Rows]:
    """Return a row for each argument that a user's method was fitted with at its fixed setting.

    Every fit has `X`, so a regressor that received nothing else has a row too.
    """
    arguments = ["X", *FIT_ARGUMENTS, TRAINING]
    names = [method.name for method in task.methods if method.method is None]
    received = np.zeros((len(names), len(arguments)), bool)
    for row, name in zip(received, names, strict=True):
        fits = task.fits[name]
        if fits.received.size:
            row[:-1] = [True, *(fits.received[0] == 1).any(axis=0)]
        else:
            row[-1] = (fits.status == Status.OK).any()
    return {"received": long({"method": names, "argument": arguments}, received)}


def tabulate(measurements: StudyMeasurements) -> dict[str, Table]:
    """Return a row for each of the user's methods that was fitted at all."""
    lacking_weights = NOT_NEEDED if measurements.about.settings.weights == "cells" else NOT_RECEIVED
    rows = []
    for name, received in measurements.frame("received").groupby("method", sort=False)["argument"]:
        environments = [*received[received.isin([TRAINING, "environment", "Z"])], NOT_RECEIVED]
        weights = [*received[received.isin([TRAINING, "sample_weight"])], lacking_weights]
        rows.append((name, environments[0], weights[0]))
    table = pd.DataFrame(rows, columns=["method", "environments", "weights"])
    return {"method_inputs.tsv": mark_as_fixed(table)}


def section(results: ResultTables) -> Section | None:
    """Return a sentence or two on each of the user's methods, if there are any."""
    if (table := results.table_or_empty("method_inputs")).empty:
        return None
    text = []
    for row in table.itertuples():
        label = results.method_labels[row.method]
        if results.method(row.method).adapts:
            text.append(
                f"{label} received the environments and their weights, in `training`, and each "
                "test shift's moments of the predictors, in `test`."
            )
        elif row.environments == TRAINING:
            text.append(f"{label} received the environments and their weights, in `training`.")
        else:
            text.append(f"{label} {ENVIRONMENTS[row.environments]}. {WEIGHTS[row.weights]}")
    return Section("What your own methods received", text, at_fixed_settings=True)
