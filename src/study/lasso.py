"""Order each target's candidate predictors by a cross-validated Lasso on control cells.

This has the solver, penalties and folds of scikit-learn's `LassoCV(cv=5)`, with three savings. The
folds' Gram matrices serve all targets. The solver sees only the candidates that may enter. And the
path ends once its error has turned upwards, which spares the small penalties, the slowest to solve.
"""

import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy.linalg.lapack import dpstrf
from sklearn import config_context
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import lasso_path

from ..parallel import map_in_forks
from ..settings.study import MAX_PREDICTORS
from ..shifts.linalg import Array, slices
from .cells import Cells

LASSO_FOLDS = 5
PENALTIES = 100  # how many penalties the path has
MIN_PENALTY_RATIO = 1e-3  # relative to the one at which all coefficients are zero
PATIENCE = 8  # the path ends when this many penalties in a row have not lowered the error
# These only change the speed.
STRIDE = 6  # penalties in one call of the solver
JOINING_SHARE = 0.95  # a candidate joins the working set at a gradient of this times the penalty
JOINING = 20  # a working set at most doubles at a time, plus this many


@dataclass(frozen=True)
class _Sums:
    """All that a regression on n cells depends on: XᵀX, Xᵀy and yᵀy."""

    n: int
    xx: Array
    xy: Array
    yy: float

    def only(self, columns: Array) -> "_Sums":
        """Return the sums for these columns of X alone."""
        return _Sums(self.n, self.xx[columns].take(columns, 1), self.xy[columns], self.yy)

    def errors(self, coefs: Array) -> Array:
        """Return the mean squared error of each column of coefficients."""
        used = np.flatnonzero(coefs.any(1))
        part, coefs = self.only(used), coefs[used]
        squares = part.yy - 2 * part.xy @ coefs + (coefs * (part.xx @ coefs)).sum(0)
        return np.asarray(squares / self.n)

    def gradients(self, coefs: Array) -> Array:
        """Return |Xᵀ residual| / n (candidates, columns), for each column of coefficients.

        A coefficient of zero becomes non-zero once the penalty falls below this gradient.
        """
        used = np.flatnonzero(coefs.any(1))
        return np.asarray(np.abs(self.xy[:, None] - self.xx[used].T @ coefs[used]) / self.n)

    def rows(self) -> tuple[Array, Array]:
        """Return a small X and y that have the same sums, for a solver that needs rows.

        They come from a pivoted Cholesky factor.
        """
        joint = np.block([[self.xx, self.xy[:, None]], [self.xy, self.yy]])
        factor, pivots, rank, _ = dpstrf(joint.T, overwrite_a=True)
        rows = np.tril(factor.T)[np.argsort(pivots), :rank].T
        return rows[:, :-1], rows[:, -1].copy()


@dataclass(frozen=True)
class _LassoFold:
    """One fold of the Lasso's cross-validation, with what all targets share.

    `rows` are its test rows and `test_x` their values, as a view of X. `mean` is X's mean in the
    other rows, which train. XᵀX of the test rows and of the training rows are centred on that mean.
    """

    rows: slice
    mean: Array
    test_x: Array
    test_xx: Array
    train_xx: Array

    @classmethod
    def of(cls, x: Array, xx: Array, rows: slice, rows_xx: Array) -> "_LassoFold":
        """Build the fold that tests on `rows`, from the centred x, its XᵀX and that of the rows.

        Moving the sums to the training mean spares a second pass over the cells.
        """
        test_x = x[rows]
        n = len(x) - len(test_x)
        mean = -test_x.sum(0) / n
        square = np.outer(mean, mean)
        test_xx = rows_xx + (len(x) + n) * square
        return cls(rows, mean, test_x, test_xx, xx - rows_xx - n * square)

    def split(self, whole: _Sums, y: Array) -> tuple[_Sums, _Sums]:
        """Return the sums of the training rows and those of the test rows, for a centred target y.

        The training sums are those of all cells about the training mean, minus the test sums.
        """
        n = whole.n - len(self.test_x)
        mean = -y[self.rows].sum() / n
        test_y = y[self.rows] - mean
        test_xy = test_y @ self.test_x - test_y.sum() * self.mean
        test = _Sums(len(test_y), self.test_xx, test_xy, test_y @ test_y)
        xy = whole.xy + whole.n * mean * self.mean - test.xy
        return _Sums(n, self.train_xx, xy, whole.yy + whole.n * mean**2 - test.yy), test


def _solve(sums: _Sums, penalties: Array, start: Array) -> Array:
    """Return the Lasso's coefficients (candidates, penalties), with `start` as the first guess."""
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
    """Yield the Lasso's coefficients (candidates, penalties), for `STRIDE` penalties at a time.

    Only the candidates in the mask `allowed` may get a coefficient.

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
            waiting = np.flatnonzero(allowed & ~working & (pull > JOINING_SHARE))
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


def _fit_lasso_cv(whole: _Sums, splits: list[tuple[_Sums, _Sums]], allowed: Array) -> Array:
    """Return the Lasso's coefficients on all cells, at the penalty that cross-validates best."""
    largest = np.abs(whole.xy[allowed]).max(initial=0) / whole.n
    if not largest:
        return np.zeros(len(allowed))
    penalties = np.geomspace(largest, largest * MIN_PENALTY_RATIO, PENALTIES)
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
    """Return each target's best candidate predictors, in order, by a Lasso on the controls.

    A target that is constant in the controls gets None.
    """
    candidates = cells.panel.candidates

    def prepared(stored: Cells) -> tuple[Cells, Callable[[Array, Array], Array]]:
        """Return the adjusted controls, and the function that orders the candidates in them."""
        controls = stored.only_controls().view("log1p", adjust)
        empty = np.zeros((controls.perturbations.sizes[0], 0))
        return controls, make_column_sorter(controls.of(candidates) if candidates else empty)

    shared = prepared(cells)

    def order_for(target: str) -> list[str] | None:
        """Return one target's best candidates, or None if it is constant in the controls."""
        stored = cells.for_target(target)
        controls, best_columns = shared if stored is cells else prepared(stored)
        y = controls.of([target])[:, 0]
        best = best_columns(y, np.array([gene != target for gene in candidates], bool))
        return [candidates[i] for i in best[:MAX_PREDICTORS]] if y.any() else None

    orders = map_in_forks(order_for, targets, cores, "Choosing predictors")
    return dict(zip(targets, orders, strict=True))


def make_column_sorter(x: Array) -> Callable[[Array, Array], Array]:
    """Return a function that orders the columns of the centred x as predictors of a centred y.

    That function takes y and a mask of the allowed columns, and returns their numbers, best first.

    Larger absolute Lasso coefficients go first, and zero ones follow by absolute correlation.
    """
    ends = np.cumsum([0, *map(len, np.array_split(x, LASSO_FOLDS))])
    parts = [slice(start, stop) for start, stop in pairwise(ends)]
    products = [x[rows].T @ x[rows] for rows in parts]
    xx = sum(products[1:], products[0])
    # Each product is dropped once its fold is built, since thousands of candidates make it large.
    folds = [_LassoFold.of(x, xx, rows, products.pop(0)) for rows in parts]
    spread = np.sqrt(np.diag(xx))

    def order_for(y: Array, allowed: Array) -> Array:
        """Return the numbers of the allowed columns, the best predictor of y first."""
        whole = _Sums(len(y), xx, y @ x, float(y @ y))
        size = np.abs(_fit_lasso_cv(whole, [fold.split(whole, y) for fold in folds], allowed))
        correlation = np.abs(whole.xy) / np.where(spread > 0, spread, np.inf)
        order = np.lexsort((-correlation, -size))
        return np.asarray(order[allowed[order]])

    return order_for
