"""Order each target's candidate predictors by a cross-validated Lasso on control cells.

This is scikit-learn's `LassoCV(cv=5)` with the same solver, penalties and folds, except that the
folds' Gram matrices are computed once for all targets.
"""

import warnings
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import lasso_path
from sklearn.model_selection import KFold

from ..settings.study import MAX_PREDICTORS
from ..shifts.linalg import Array
from .cells import Cells

FOLDS = 5
PENALTIES = 100
SMALLEST_PENALTY = 1e-3  # relative to the one at which all coefficients are zero


@dataclass(frozen=True)
class _Fold:
    """A mask of the training rows, their mean, and the Gram matrices about that mean."""

    train: Array
    mean: Array
    gram: Array
    test_gram: Array

    @classmethod
    def of(cls, x: Array, train: Array) -> "_Fold":
        mask = np.isin(np.arange(len(x)), train)
        part, rest = x[mask], x[~mask]
        mean = part.mean(0)
        part -= mean
        rest -= mean
        return cls(mask, mean, part.T @ part, rest.T @ rest)

    def path(self, x: Array, y: Array, use: Array, penalties: Array) -> Array:
        """Coefficients for every candidate and penalty, zero for those not in `use`."""
        centred = (y - y[self.train].mean()) * self.train
        coefs = np.zeros((x.shape[1], len(penalties)))
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)
            coefs[use] = lasso_path(
                np.broadcast_to(0.0, (self.train.sum(), len(use))),  # only its shape is read
                centred[self.train],
                alphas=penalties,
                precompute=self.gram.take(use, 0).take(use, 1),
                Xy=(centred @ x)[use],
                check_input=False,
            )[1]
        return coefs

    def test_errors(self, x: Array, y: Array, coefs: Array) -> Array:
        rest = (y - y[self.train].mean()) * ~self.train
        cross = rest @ x - rest.sum() * self.mean
        squares = rest @ rest - 2 * cross @ coefs + (coefs * (self.test_gram @ coefs)).sum(0)
        return np.asarray(squares / (~self.train).sum())


def order_predictors(
    cells: Cells, targets: Iterable[str], adjust: tuple[str, ...] = ()
) -> dict[str, list[str] | None]:
    """The best candidates for each target, or None for a target that is constant in the controls.

    Larger absolute Lasso coefficients go first, and zero ones follow by absolute correlation.
    """
    candidates = cells.panel.candidates
    controls = cells.only_controls().view("log1p", adjust)
    x = controls.of(candidates) if candidates else np.zeros((controls.perturbations.sizes[0], 0))
    folds = [_Fold.of(x, train) for train, _ in KFold(FOLDS).split(x)]
    whole = _Fold.of(x, np.arange(len(x)))
    spread = np.sqrt(np.diag(whole.gram))
    found: dict[str, list[str] | None] = {}
    for target in targets:
        y = controls.of([target])[:, 0]
        use = np.flatnonzero([gene != target for gene in candidates])
        covariance = np.abs(y @ x)[use]
        size = np.zeros(len(use))
        if covariance.any():
            largest = covariance.max() / len(y)
            penalties = np.geomspace(largest, largest * SMALLEST_PENALTY, PENALTIES)
            errors = np.mean([f.test_errors(x, y, f.path(x, y, use, penalties)) for f in folds], 0)
            size = np.abs(whole.path(x, y, use, penalties[[errors.argmin()]])[use, 0])
        correlation = covariance / np.where(spread[use] > 0, spread[use], np.inf)
        order = use[np.lexsort((-correlation, -size))][:MAX_PREDICTORS]
        found[target] = [candidates[i] for i in order] if y.any() else None
    return found
