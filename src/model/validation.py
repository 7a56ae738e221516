"""Cross-validate a model by leaving out whole perturbations, beside three simpler methods."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ..methods import rob_id
from ..screens.read.symbols import add_perturbation_symbols
from ..shifts.linalg import Array
from ..study.statistics import Estimate
from ..theory.calibration import conformal_bound, min_scores_for_level
from .field_types import ValidationColumns
from .recipe import LabelledCells, Linear, Predictor, find_own_labels

VALIDATION_FOLDS = 5
# A perturbation with fewer cells is trained on, but not scored.
MIN_CELLS_TO_VALIDATE = 5
# A hit moves the response's mean by more than so many standard errors.
HIT_THRESHOLD = 4
VALIDATION_KINDS = ("predictor", "other", "hit")
COMPARED_METHODS = ("model", "mean", "ols", "rob_id")


@dataclass(frozen=True)
class ValidationFold:
    """One split of the perturbations into those to train on and those to test on.

    `training` is the mask of the labels to train on. `held` has, for each perturbation that is left
    out, the numbers of its labels.
    """

    training: Array
    held: list[Array]


def group_labels(labels: pd.DataFrame) -> Array:
    """Return the number of each label's perturbation, which is 0 for the controls.

    All labels that aim at the same genes are one perturbation here, and so are siblings.
    """
    keys = [
        "+".join(sorted(aims)) if aims and all(aims) else pooled
        for aims, pooled in zip(labels["aims"], labels["pooled"], strict=True)
    ]
    return np.asarray(pd.factorize(pd.Series(keys))[0])


def measure_shifts(labels: pd.DataFrame, codes: Array, y: Array) -> pd.DataFrame:
    """Return the response's mean `shift` under each perturbation, and whether it is a `hit`.

    The index has the numbers of `group_labels`, for the perturbations with enough cells to score.
    """
    controls = y[codes == 0]
    table = pd.Series(y).groupby(group_labels(labels)[codes]).agg(["mean", "size"])
    table = table[(table.index > 0) & (table["size"] >= MIN_CELLS_TO_VALIDATE)]
    shift = table["mean"] - controls.mean()
    return pd.DataFrame({"shift": shift, "hit": is_hit(shift, table["size"], controls)})


def assign_folds(
    labels: pd.DataFrame, shifts: pd.DataFrame, named: Collection[str]
) -> list[ValidationFold]:
    """Assign the perturbations to the folds in turn, in the order of their `shifts`.

    Every fold then has its share of the large shifts, and no seed matters. The perturbations of
    the predictors that the user `named` go first, so that they are spread evenly too.
    """
    is_own = shifts.index.isin(group_labels(labels)[find_own_labels(labels, named)])
    order = shifts.index[np.lexsort((shifts["shift"], ~is_own))]
    return [
        hold_out(labels, order[first::VALIDATION_FOLDS])
        for first in range(min(VALIDATION_FOLDS, len(order)))
    ]


def hold_out(labels: pd.DataFrame, perturbations: Collection[int]) -> ValidationFold:
    """Return the fold that leaves out these perturbations, numbered as by `group_labels`."""
    groups = group_labels(labels)
    held = np.isin(groups, list(perturbations))
    # A pair would give away a gene that is left out. A new pair of known genes is a fair test.
    genes = {aims[0] for aims in labels["aims"][held] if len(aims) == 1} - {""}
    pairs_with_them = np.array([bool(genes & set(aims)) for aims in labels["aims"]])
    members = pd.Series(groups).groupby(groups).indices
    labels_of_each = [members[perturbation] for perturbation in perturbations]
    return ValidationFold(~(held | pairs_with_them), labels_of_each)


def is_hit(shift: Array, n_cells: Array, controls: Array) -> Array:
    """Return whether each mean `shift` of the response exceeds `HIT_THRESHOLD` standard errors.

    The standard error is that of a difference of two means, from the response's spread in the
    `controls`. If they are constant, nothing is a hit.
    """
    error = controls.std(ddof=1) * np.sqrt(1 / n_cells + 1 / len(controls))
    return np.asarray((abs(shift) > HIT_THRESHOLD * error) & (np.ptp(controls) > 0))


def compute_held_out_errors(
    folds: Iterable[tuple[ValidationFold, LabelledCells]], base: Any, seed: int
) -> pd.DataFrame:
    """Fit on each fold's training cells, and return the errors on the perturbations left out.

    Each fold comes with the cells' values of its own predictors. The table has a row for each
    perturbation, indexed by the number of its first label. It describes the perturbation, and has
    the mean squared error of each of `COMPARED_METHODS` under that method's name.
    """
    tables = [_score_fold(fold, cells, base, seed) for fold, cells in folds]
    if tables:
        return pd.concat(tables)
    about = ["perturbation", "kind", "hit", "n_cells", "shift", "predicted_shift"]
    return pd.DataFrame(columns=[*about, *COMPARED_METHODS]).astype({"hit": bool})


def _score_fold(fold: ValidationFold, cells: LabelledCells, base: Any, seed: int) -> pd.DataFrame:
    """Return one fold's rows of `compute_held_out_errors`.

    All perturbations are averaged in one pass over the cells. A pass for each would take a time
    that grows with the square of their number.
    """
    position = np.full(len(cells.labels), -1)  # of each label's perturbation in `fold.held`
    for number, labels in enumerate(fold.held):
        position[labels] = number
    test = cells.select(position >= 0)
    x, y = test.values[:, :-1], test.values[:, -1]
    rows = position[test.codes]
    n_cells = np.bincount(rows)

    def average(of_cells: Array) -> Array:
        return np.bincount(rows, of_cells) / n_cells

    controls = cells.values[cells.codes == 0]
    training = cells.select(fold.training)
    predictor = Predictor.fit(training, base, seed)
    predictions = _predict_with_each_method(predictor, training, x)
    shift = average(y) - controls[:, -1].mean()
    first_labels = cells.labels.iloc[[labels[0] for labels in fold.held]]
    columns = {
        "perturbation": first_labels["pooled"],
        "kind": np.where(first_labels["own"], "predictor", "other"),
        "hit": is_hit(shift, n_cells, controls[:, -1]),
        "n_cells": n_cells,
        "shift": shift,
        "predicted_shift": average(predictions[0]) - predictor.predict(controls[:, :-1]).mean(),
    }
    errors = zip(COMPARED_METHODS, map(average, (predictions - y) ** 2), strict=True)
    return pd.DataFrame(columns | dict(errors))


def _predict_with_each_method(predictor: Predictor, training: LabelledCells, x: Array) -> Array:
    """Return the predictions for x, with one row for each of `COMPARED_METHODS`."""
    centre = predictor.centre
    control_mean = np.full(len(x), centre[-1])
    ols = Linear.fit(training.values).predict(x)
    ungated = centre[-1] + (x - centre[:-1]) @ rob_id.fit(training.make_own_training()).coef
    return np.array([predictor.predict(x), control_mean, ols, ungated])


def tabulate_hits(errors: pd.DataFrame, without_hits: pd.DataFrame) -> pd.DataFrame:
    """Return the hits' rows of the folds' `errors`, the strongest first.

    `without_hits` has their errors under the fit from which all of them were left out.
    """
    hits = errors[errors["hit"]].drop(columns=["hit", "ols", "rob_id"])
    hits = hits.rename(columns={"model": "mse", "mean": "control_mean_mse"})
    hits["mse_without_hits"] = without_hits["model"].reindex(hits.index)
    return add_perturbation_symbols(
        hits.sort_values("shift", key=abs, ascending=False, ignore_index=True)
    )


def tabulate_validation(errors: pd.DataFrame, level: float) -> pd.DataFrame:
    """Return each method's mean error under each kind of perturbation, as `Model.validation`.

    A row also has the ratio to the control mean's error, the intervals of both, and the bound that
    a new perturbation's error stays under with the chance `level`.
    """
    needed = min_scores_for_level(level)
    rows = []
    for kind in VALIDATION_KINDS:
        of_kind = errors[errors["hit"] if kind == "hit" else errors["kind"] == kind]
        n = len(of_kind)
        for method in COMPARED_METHODS:
            values = of_kind[method].to_numpy(float)
            mse = Estimate.of(values)
            ratio = Estimate.paired(values, of_kind["mean"], correlation=0).as_ratio()
            bound = float(conformal_bound(values, level)) if n >= needed else np.nan
            note = "" if n >= needed else f"a bound needs {needed} perturbations, not {n}"
            interval = (mse.mean, np.maximum(mse.low, 0), mse.high)
            rows.append((kind, method, *interval, *ratio.values(), n, bound, note))
    return pd.DataFrame(rows, columns=list(ValidationColumns.model_fields))
