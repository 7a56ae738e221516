"""Order each target's candidate predictors by a cross-validated Lasso on control cells.

This has the solver, penalties and folds of scikit-learn's `LassoCV(cv=5)`, with three savings. The
folds' Gram matrices serve all targets. The solver sees only the candidates that may enter. And the
path ends once its error has turned upwards, which spares the small penalties, the slowest to solve.
"""

import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.linalg.lapack import dpstrf
from sklearn import config_context
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import lasso_path

from ..parallel import in_forks
from ..settings.study import MAX_PREDICTORS
from ..shifts.linalg import Array, slices
from .cells import Cells

FOLDS = 5
PENALTIES = 100
SMALLEST_PENALTY = 1e-3  # relative to the one at which all coefficients are zero
PATIENCE = 8  # the path ends when this many penalties in a row have not lowered the error
# These only change the speed.
STRIDE = 6  # penalties in one call of the solver
MARGIN = 0.95  # a candidate joins the working set when its gradient is this share of the penalty
JOINING = 20  # a working set at most doubles at a time, plus this many


@dataclass(frozen=True)
class _Sums:
    """All that a regression on n cells depends on: XᵀX, Xᵀy and yᵀy."""

    n: int
    xx: Array
    xy: Array
    yy: float

    def only(self, columns: Array) -> "_Sums":
        return _Sums(self.n, self.xx[columns].take(columns, 1), self.xy[columns], self.yy)

    def errors(self, coefs: Array) -> Array:
        """The mean squared error of each column of coefficients."""
        used = np.flatnonzero(coefs.any(1))
        part, coefs = self.only(used), coefs[used]
        squares = part.yy - 2 * part.xy @ coefs + (coefs * (part.xx @ coefs)).sum(0)
        return np.asarray(squares / self.n)

    def gradients(self, coefs: Array) -> Array:
        """The penalty below which each candidate would leave zero, for each column."""
        used = np.flatnonzero(coefs.any(1))
        return np.asarray(np.abs(self.xy[:, None] - self.xx[used].T @ coefs[used]) / self.n)

    def rows(self) -> tuple[Array, Array]:
        """An X and a y of few rows that have these sums: a pivoted Cholesky factor."""
        joint = np.block([[self.xx, self.xy[:, None]], [self.xy, self.yy]])
        factor, pivots, rank, _ = dpstrf(joint.T, overwrite_a=True)
        rows = np.tril(factor.T)[np.argsort(pivots), :rank].T
        return rows[:, :-1], rows[:, -1].copy()


@dataclass(frozen=True)
class _Fold:
    """The test rows, and both sides' XᵀX about the training mean. X and y must be centred."""

    rows: Array
    mean: Array
    test_x: Array
    test_xx: Array
    train_xx: Array

    @classmethod
    def of(cls, x: Array, xx: Array, rows: Array) -> "_Fold":
        mean = -x[rows].sum(0) / (len(x) - len(rows))
        test_x = x[rows] - mean
        test_xx = test_x.T @ test_x
        return cls(rows, mean, test_x, test_xx, xx + len(x) * np.outer(mean, mean) - test_xx)

    def split(self, whole: _Sums, y: Array) -> tuple[_Sums, _Sums]:
        """The training sums are those of all cells about the training mean, less the test sums."""
        n = whole.n - len(self.rows)
        mean = -y[self.rows].sum() / n
        test_y = y[self.rows] - mean
        test = _Sums(len(test_y), self.test_xx, test_y @ self.test_x, test_y @ test_y)
        xy = whole.xy + whole.n * mean * self.mean - test.xy
        return _Sums(n, self.train_xx, xy, whole.yy + whole.n * mean**2 - test.yy), test


def _solve(sums: _Sums, penalties: Array, start: Array) -> Array:
    x, y = sums.rows()
    with warnings.catch_warnings(), config_context(skip_parameter_validation=True):
        warnings.simplefilter("ignore", ConvergenceWarning)
        _, coefs, _ = lasso_path(
            x,
            y,
            alphas=penalties * sums.n / len(y),  # the solver divides the loss by its own rows
            precompute=sums.xx,
            Xy=sums.xy,
            coef_init=start,
            check_input=False,
        )
    return np.asarray(coefs)


def _path(sums: _Sums, allowed: Array, penalties: Array) -> Iterator[Array]:
    """Coefficients (candidates × penalties), a stride at a time.

    Each stride is solved on a working set, which grows until no other candidate would leave zero.
    The path is linear in pieces, so continuing its last piece gives a good guess at that set.
    """
    last = slope = np.zeros(len(allowed))
    for part in slices(len(penalties), STRIDE):
        stride = penalties[part]
        guess = last + slope * (stride[-1] - penalties[max(part.start - 1, 0)])
        pull = sums.gradients(guess[:, None])[:, 0] / stride[-1]
        coefs, working = np.zeros((len(allowed), len(stride))), last != 0
        while True:
            waiting = np.flatnonzero(allowed & ~working & (pull > MARGIN))
            working[waiting[np.argsort(-pull[waiting])][: JOINING + working.sum()]] = True
            if working.any():
                coefs[working] = _solve(sums.only(np.flatnonzero(working)), stride, last[working])
            pull = (sums.gradients(coefs) / stride).max(1)
            if not (pull[allowed & ~working] > 1).any():
                break
        yield coefs
        last = coefs[:, -1]
        if len(stride) > 1:
            slope = (last - coefs[:, -2]) / (stride[-1] - stride[-2])


def _cross_validated(whole: _Sums, splits: list[tuple[_Sums, _Sums]], allowed: Array) -> Array:
    """The coefficients on all cells, at the penalty with the least error over the folds."""
    largest = np.abs(whole.xy[allowed]).max(initial=0) / whole.n
    if not largest:
        return np.zeros(len(allowed))
    penalties = np.geomspace(largest, largest * SMALLEST_PENALTY, PENALTIES)
    paths = [map(test.errors, _path(train, allowed, penalties)) for train, test in splits]
    errors = np.empty(0)
    for by_fold in zip(*paths, strict=True):
        errors = np.append(errors, np.mean(by_fold, 0))
        if len(errors) - errors.argmin() > PATIENCE:
            break
    return next(_path(whole, allowed, penalties[[errors.argmin()]]))[:, 0]


def order_predictors(
    cells: Cells, targets: Sequence[str], adjust: tuple[str, ...] = (), cores: int = 1
) -> dict[str, list[str] | None]:
    """The best candidates for each target, or None for one that is constant in the controls."""
    candidates = cells.panel.candidates

    def prepared(stored: Cells) -> tuple[Cells, Callable[[Array, Array], Array]]:
        controls = stored.only_controls().view("log1p", adjust)
        empty = np.zeros((controls.perturbations.sizes[0], 0))
        return controls, column_order(controls.of(candidates) if candidates else empty)

    shared = prepared(cells)

    def order_for(target: str) -> list[str] | None:
        stored = cells.for_target(target)
        controls, best_columns = shared if stored is cells else prepared(stored)
        y = controls.of([target])[:, 0]
        best = best_columns(y, np.array([gene != target for gene in candidates], bool))
        return [candidates[i] for i in best[:MAX_PREDICTORS]] if y.any() else None

    orders = in_forks(order_for, targets, cores, "Choosing predictors")
    return dict(zip(targets, orders, strict=True))


def column_order(x: Array) -> Callable[[Array, Array], Array]:
    """A function from a centred y and a mask of allowed columns of the centred x to their order.

    Larger absolute Lasso coefficients go first, and zero ones follow by absolute correlation.
    """
    xx = x.T @ x
    folds = [_Fold.of(x, xx, rows) for rows in np.array_split(np.arange(len(x)), FOLDS)]
    spread = np.sqrt(np.diag(xx))

    def order_for(y: Array, allowed: Array) -> Array:
        whole = _Sums(len(y), xx, y @ x, float(y @ y))
        size = np.abs(_cross_validated(whole, [fold.split(whole, y) for fold in folds], allowed))
        correlation = np.abs(whole.xy) / np.where(spread > 0, spread, np.inf)
        order = np.lexsort((-correlation, -size))
        return np.asarray(order[allowed[order]])

    return order_for
