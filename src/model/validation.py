"""Errors on perturbations that were left out whole, beside those of three simpler methods."""

from typing import Any

import numpy as np
import pandas as pd

from ..methods import rob_id
from ..shifts.linalg import Array
from ..study.split import KINDS
from ..study.statistics import Estimate
from ..theory.calibration import conformal_bound, fewest_scores
from .recipe import LabelledCells, Linear, Predictor

FOLDS = 5
FEWEST_CELLS = 5  # of a perturbation that is scored
METHODS = ("model", "mean", "ols", "rob_id")


def held_out_errors(cells: LabelledCells, base: Any, seed: int) -> pd.DataFrame:
    """A row for each perturbation, with its `kind`, `fold`, `n_cells` and each method's error.

    All labels that aim at the same genes are one perturbation here, and so are siblings.
    """
    labels = cells.labels
    keys = [
        "+".join(sorted(aims)) if aims and all(aims) else pooled
        for aims, pooled in zip(labels["aims"], labels["pooled"], strict=True)
    ]
    unit, _ = pd.factorize(pd.Series(keys))
    table = labels.assign(n_cells=cells.sizes).groupby(unit)
    table = table.agg({"pooled": "first", "own": "first", "n_cells": "sum"})
    tested = table[(table.index > 0) & (table["n_cells"] >= FEWEST_CELLS)]
    dealt = tested.sample(frac=1, random_state=np.random.default_rng(seed))
    dealt = dealt.sort_values("own", ascending=False, kind="stable")
    fold = pd.Series(np.arange(len(dealt)) % FOLDS, dealt.index)

    sums = np.zeros((len(METHODS), len(table)))
    for number in fold.unique():
        held = np.isin(unit, fold.index[fold == number])
        # A pair would give away a gene that is left out. A new pair of known genes is a fair test.
        genes = {aims[0] for aims in labels["aims"][held] if len(aims) == 1} - {""}
        pairs_with_them = np.array([bool(genes & set(aims)) for aims in labels["aims"]])
        test = cells.only(held)
        predictions = _predictions(cells.only(~(held | pairs_with_them)), test.values, base, seed)
        for row, predicted in zip(sums, predictions, strict=True):
            row += np.bincount(unit[test.codes], (predicted - test.values[:, -1]) ** 2, len(table))
    columns = {
        "perturbation": tested["pooled"],
        "kind": np.where(tested["own"], "predictor", "other"),
        "fold": fold[tested.index],
        "n_cells": tested["n_cells"],
    }
    errors = dict(zip(METHODS, sums[:, tested.index] / tested["n_cells"].to_numpy(), strict=True))
    return pd.DataFrame(columns | errors).reset_index(drop=True)


def _predictions(training: LabelledCells, test: Array, base: Any, seed: int) -> list[Array]:
    """Those of each of `METHODS`."""
    x, predictor = test[:, :-1], Predictor.fit(training, base, seed)
    centre = predictor.centre
    return [
        predictor.predict(x),
        np.full(len(x), centre[-1]),
        Linear.fit(training.values).predict(x),
        centre[-1] + (x - centre[:-1]) @ rob_id.fit(training.own_training()).coef,
    ]


def validation_table(errors: pd.DataFrame, level: float) -> pd.DataFrame:
    """For each kind and method, the mean error, its ratio to the control mean's, and the bound."""
    rows = []
    for kind in KINDS:
        of_kind = errors[errors["kind"] == kind]
        n, needed = len(of_kind), fewest_scores(level)
        for method in METHODS:
            values = of_kind[method].to_numpy()
            mse = Estimate.of(values)
            ratio = Estimate.paired(values, of_kind["mean"]).as_ratio()
            bound = float(conformal_bound(values, level)) if n >= needed else np.nan
            note = "" if n >= needed else f"a bound needs {needed} perturbations, not {n}"
            interval = (mse.mean, np.maximum(mse.low, 0), mse.high)
            rows.append((kind, method, *interval, *ratio.values(), n, bound, note))
    estimates = [name + end for name in ("mse", "ratio") for end in ("", "_low", "_high")]
    return pd.DataFrame(
        rows, columns=["kind", "method", *estimates, "n_perturbations", "bound", "note"]
    )
