"""Minimise a smooth function of the environments' errors, for a whole batch at once.

Group DRO, V-REx and IRM share this. Predictors are whitened and errors are relative to L_0(0), so
no tolerance here depends on the data's units.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..shifts.linalg import Array, Numbers, Spectrum, matvec
from ..shifts.training import Training
from .fit import Fit, Status

MAX_NEWTON_STEPS, MAX_STEP_HALVINGS = 200, 50
# The search ends once a Newton step promises to lower the objective by less than this share.
CONVERGED = 1e-14


@dataclass(frozen=True)
class Risks:
    """Each environment's error as a quadratic function of the whitened coefficients b.

    For B problems of E environments, L_e(b) = bᵀAb − 2gᵀb + c, with `a` (B, E, d, d), `g` (B, E, d)
    and `c` (B, E). `weight` (B) is the objective's one parameter, such as its penalty.
    """

    a: Array
    g: Array
    c: Array
    weight: Array

    def __getitem__(self, problems: Array) -> "Risks":
        """Return the risks of the selected problems alone."""
        return Risks(self.a[problems], self.g[problems], self.c[problems], self.weight[problems])

    def at(self, b: Array) -> tuple[Array, Array]:
        """Return the errors (B, E) and their gradients (B, E, d) at b (B, d)."""
        half = matvec(self.a, b[:, None]) - self.g
        return ((half - self.g) * b[:, None]).sum(-1) + self.c, 2 * half

    def curvature(self, shares: Array) -> Array:
        """Return the Hessian (B, d, d) of the errors' sum, weighted by `shares` (B, E)."""
        return np.asarray(2 * np.einsum("be,beij->bij", shares, self.a))


# An objective takes the risks and b.
# It returns its value (B), the gradient (B, d) and the Hessian (B, d, d).
Objective = Callable[[Risks, Array], tuple[Array, Array, Array]]


@dataclass(frozen=True)
class Problems:
    """A batch of training draws, flattened and whitened for the optimiser.

    `to_coef` turns whitened coefficients b into those of the original predictors, and `from_coef`
    turns them back. `status` has the shape of the original batch.
    """

    risks: Risks
    to_coef: Array
    from_coef: Array
    status: Array

    @classmethod
    def of(cls, training: Training, weight: Numbers) -> "Problems":
        """Flatten and whiten the draws of `training`. `weight` is the objective's parameter."""
        second = training.moments.second
        batch = np.broadcast_shapes(second.shape[:-3], np.shape(weight))
        second = np.broadcast_to(second, batch + second.shape[-3:]).reshape(-1, *second.shape[-3:])
        unit = np.where(second[:, 0, -1, -1] > 0, second[:, 0, -1, -1], 1)[:, None]
        second = second / unit[..., None, None]
        mean = second[..., :-1, :-1].mean(1)
        spectrum = Spectrum.of(mean)
        # A direction in which no environment varies is left out.
        spread = np.sqrt(np.where(spectrum.nonzero, np.abs(spectrum.values), np.inf))
        to_coef = spectrum.axes / spread[:, None]
        risks = Risks(
            to_coef.mT[:, None] @ second[..., :-1, :-1] @ to_coef[:, None],
            matvec(to_coef.mT[:, None], second[..., :-1, -1]),
            second[..., -1, -1],
            np.broadcast_to(weight, batch).ravel().astype(float),
        )
        status = np.where(spectrum.singular, Status.SINGULAR, Status.OK).reshape(batch)
        return cls(risks, to_coef, to_coef.mT @ mean, status)

    @property
    def ols(self) -> Array:
        """The whitened coefficients b that minimise the unweighted mean of the errors."""
        return np.asarray(self.risks.g.mean(1))

    def fit(self, b: Array) -> Fit:
        """Convert whitened coefficients b to a `Fit` with the original units and batch shape."""
        return Fit(matvec(self.to_coef, b).reshape(*self.status.shape, -1), self.status)


def find_lowest_minimum(
    objective: Objective, training: Training, penalty: Numbers, around_ols: bool = False
) -> Fit:
    """Minimise an objective that is not convex from several starts, and return the best fit.

    The starts are OLS, β^S and 0.

    `around_ols` adds 2d starts on the sphere whose poles are 0 and OLS.
    """
    problems = Problems.of(training, penalty)
    identified = np.broadcast_to(training.span.identified, (*problems.status.shape, training.d))
    ols = problems.ols
    starts = [ols, matvec(problems.from_coef, identified.reshape(ols.shape)), np.zeros_like(ols)]
    if around_ols:
        radius = np.linalg.norm(ols, axis=-1, keepdims=True) / 2
        starts += [
            ols / 2 + sign * radius * axis for axis in np.eye(training.d) for sign in (1, -1)
        ]
    ends = np.array([run_newton(objective, problems.risks, start) for start in starts])
    values = np.array([objective(problems.risks, end)[0] for end in ends])
    return problems.fit(ends[values.argmin(0), np.arange(values.shape[1])])


def run_newton(objective: Objective, risks: Risks, start: Array) -> Array:
    """Return a local minimum (B, d) of each problem, found by Newton's method from `start`.

    The steps use the curvature's absolute value, so they go downhill whatever its sign. Each is
    halved until it lowers the objective enough.
    """
    b = start.copy()
    active = np.arange(len(start))
    for _ in range(MAX_NEWTON_STEPS):
        value, gradient, hessian = objective(risks[active], b[active])
        curvatures, axes = np.linalg.eigh(hessian)
        step = -matvec(axes, matvec(axes.mT, gradient) / np.maximum(np.abs(curvatures), 1e-8))
        promised = -(gradient * step).sum(-1)
        waiting = np.flatnonzero(promised > CONVERGED * np.abs(value))
        moved = np.zeros(len(active), bool)
        for length in 0.5 ** np.arange(MAX_STEP_HALVINGS):
            if not len(waiting):
                break
            tried = b[active[waiting]] + length * step[waiting]
            reached = objective(risks[active[waiting]], tried)[0]
            better = reached < value[waiting] - 1e-4 * length * promised[waiting]
            b[active[waiting[better]]] = tried[better]
            moved[waiting[better]] = True
            waiting = waiting[~better]
        if not len(active := active[moved]):
            break
    return b
