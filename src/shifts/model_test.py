"""Sargan's test of the poster's model: do the same coefficients explain every mean shift?"""

import numpy as np
from scipy.optimize import least_squares
from scipy.sparse import csr_array
from scipy.special import chdtrc

from .grouped_cells import GroupedCells
from .linalg import Array
from .span import Span

MIN_ROWS_FOR_SARGAN_TEST = 5  # in an environment whose variance is to be estimated


def sargan_test(cells: GroupedCells, span: Span) -> tuple[float, float]:
    """Test whether the same coefficients explain the target's mean shift in every environment.

    Return the statistic and its p-value. Environments of under `MIN_ROWS_FOR_SARGAN_TEST` rows are
    left out. Both results are NaN if the target is constant, or unless the remaining perturbations
    outnumber the span's rank.

    Each environment's mean residual, the reference's too, is compared with a common level in its
    own standard errors. Each t then becomes the normal score of the same tail, as in Alexander and
    Govern's test. The statistic is their sum of squares, at the β^S and level that make it least.
    """
    used, rank = cells.sizes >= MIN_ROWS_FOR_SARGAN_TEST, int(span.rank)
    freedom = used.sum() - 1 - rank
    unit = np.sqrt(np.mean(cells.cells[:, -1] ** 2))
    if freedom < 1 or unit == 0:
        return np.nan, np.nan
    n, basis = cells.n[used], span.basis
    design = np.column_stack([cells.mean[used, :-1] @ basis, np.ones(len(n))])
    pointers = np.append(cells.starts, len(cells.cells))

    def t_values(parameters: Array) -> tuple[Array, Array]:
        """Return the t statistic of each environment's mean residual, and its derivatives."""
        residuals = cells.cells @ np.append(-basis @ parameters[:-1], 1)
        residuals -= np.repeat(np.add.reduceat(residuals, cells.starts) / cells.n, cells.sizes)
        by_environment = csr_array((residuals, np.arange(len(residuals)), pointers))
        # Rounding is no evidence, so a variance has a floor.
        squares = np.maximum((by_environment @ residuals)[used], n * (1e-7 * unit) ** 2)
        error = np.sqrt(squares / (n * (n - 1)))
        t = (cells.mean[used, -1] - design @ parameters) / error
        slopes = -design / error[:, None]
        residuals_times_x = (by_environment @ cells.cells)[used, :-1] @ basis
        slopes[:, :-1] += (t / squares)[:, None] * residuals_times_x
        return t, slopes

    def scores(parameters: Array) -> Array:
        """Return the normal score of each environment's mean residual."""
        return _normal_scores(t_values(parameters)[0], n - 1)[0]

    def jacobian(parameters: Array) -> Array:
        """Return the derivatives of those scores with respect to the parameters."""
        t, slopes = t_values(parameters)
        return np.asarray(_normal_scores(t, n - 1)[1][:, None] * slopes)

    start = np.append(basis.T @ span.identified, 0)
    best = least_squares(scores, start, jacobian, x_scale="jac", ftol=1e-6, max_nfev=50)
    statistic = 2 * float(best.cost)
    return statistic, float(chdtrc(freedom, statistic))


def _normal_scores(t: Array, df: Array) -> tuple[Array, Array]:
    """Convert t statistics to normal scores with the same tail probability (Wallace's formula).

    Return the scores, and their derivatives with respect to t.
    """
    factor = (8 * df + 1) / (8 * df + 3)
    size = np.sqrt(df * np.log1p(t**2 / df))
    ratio = np.divide(np.abs(t), size, out=np.ones_like(t), where=size > 0)
    return factor * np.sign(t) * size, factor * ratio / (1 + t**2 / df)
