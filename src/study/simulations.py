"""The poster's simulations, in the linear model."""

from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ..methods import anchor, drig, ols
from ..methods.fit import Fit, Status, encode_environments
from ..methods.registry import ConfiguredMethod, load_fit_function
from ..methods.rob_id import minimise_worst_case
from ..settings.config import Theory
from ..shifts.linalg import Array
from ..shifts.moments import Moments, environment_moments
from ..shifts.training import Training
from ..theory.bounds import split_bound
from ..theory.equivalence import EquivalentModels
from ..theory.minimax import abstention_threshold, minimax
from ..theory.model import LinearModel, Shift
from ..theory.risk import certify, risk_interval, worst_case
from .draws import rng_for
from .statistics import mean_intervals


class World(Theory):
    """The settings of the simulations, with the random linear model that `seed` gives.

    The model is trained with a mean shift along each of `rank` orthogonal directions.

    The shifts are sized so that Σ w_e μ_e μ_eᵀ = SSᵀ. Then γ means the same in every method, and
    anchor regression and DRIG are optimal in the identifiable case.
    """

    seed: int

    @cached_property
    def frame(self) -> Array:
        """Random orthonormal columns (d, d). Training shifts along the first `rank`."""
        rng = rng_for(self.seed, "directions")
        return np.linalg.qr(rng.standard_normal((self.dimension, self.dimension))).Q

    @cached_property
    def model(self) -> LinearModel:
        """The true model. Its coefficients have norm 1 inside the span, and `c_ker` outside."""
        rng = rng_for(self.seed, "model")
        d = self.dimension
        coordinates = rng.standard_normal(d)
        coordinates[: self.rank] /= np.linalg.norm(coordinates[: self.rank])
        coordinates[self.rank :] *= self.c_ker / np.linalg.norm(coordinates[self.rank :])
        mixing = rng.standard_normal((d + 1, d + 1))
        noise = (mixing @ mixing.T / (d + 1) + np.eye(d + 1)) / 2
        return LinearModel(self.frame @ coordinates, noise)

    def shifts(self, rank: int) -> list[Shift]:
        """Return a mean shift along each of the first `rank` columns of `frame`."""
        return [Shift(np.sqrt(rank + 1) * direction) for direction in self.frame.T[:rank]]

    @cached_property
    def population(self) -> Training:
        """The `Training` on population moments, as if there were infinitely many cells."""
        return Training.of(self.model.moments(self.shifts(self.rank)))

    @cached_property
    def models(self) -> EquivalentModels:
        """The models that the population cannot tell apart."""
        return EquivalentModels.of(self.population, c_ker=self.c_ker)

    def cells(self, n: int, rng: np.random.Generator) -> list[Array]:
        """Draw n cells from each training environment, the reference first."""
        return [self.model.sample(n, rng, shift) for shift in (None, *self.shifts(self.rank))]

    def sample(self, n: int, rng: np.random.Generator) -> Training:
        """Draw n cells from each training environment, and return the `Training` on them."""
        return Training.of(environment_moments(self.cells(n, rng)))

    def fits(self, training: Training, gamma: float, gamma_unseen: float) -> dict[str, Fit]:
        """Fit OLS, anchor regression, DRIG and Rob-ID, and return the fits by the methods' names.

        Only Rob-ID uses `gamma_unseen`, the strength of shifts outside the training span.
        """
        bound = split_bound(gamma, gamma_unseen, training.span)
        return {
            "ols": ols.fit(training),
            "anchor": anchor.fit(training, gamma),
            "drig": drig.fit(training, gamma),
            "rob_id": minimise_worst_case(training, bound, self.c_ker),
        }


def error_against_strength(
    world: World, extra_fits: Mapping[str, Array] | None = None
) -> pd.DataFrame:
    """Simulate each method's mean error, with its interval, at each strength of the test shift.

    It fits on samples, and tests on cells from each estimator's own worst model and shift.
    `extra_fits` has the `linear_fits` of any further methods, by their names.
    """
    rows = []
    for repeat in range(world.repeats):
        rng = rng_for(world.seed, "strength", repeat)
        training = world.sample(world.training_cells, rng)
        for case, reaches_unseen in (("identifiable", False), ("partially_identifiable", True)):
            for gamma in world.strengths:
                gamma_unseen = gamma if reaches_unseen else 0.0
                bound = split_bound(gamma, gamma_unseen, world.models.span)
                shared = {"case": case, "strength": gamma}
                shared["minimax_risk"] = minimax(world.models, bound).risk
                for method, fit in world.fits(training, gamma, gamma_unseen).items():
                    worst = worst_case(world.models, fit.coef, bound)
                    test = Moments.of(worst.model.sample(world.test_cells, rng, worst.shift))
                    mse = float(test.error(fit.coef))
                    share = float(fit.status == Status.INDEFINITE)
                    rows.append(shared | {"method": method, "mse": mse, "indefinite_share": share})
                for method, fits in (extra_fits or {}).items():
                    coef, intercept = fits[repeat, :-1], fits[repeat, -1]
                    worst = worst_case(world.models, coef, bound)
                    # With a generator of its own, a further method changes no other method's rows.
                    own_rng = rng_for(world.seed, method, case, repeat)
                    cells = worst.model.sample(world.test_cells, own_rng, worst.shift)
                    mse = np.mean((cells[:, -1] - cells[:, :-1] @ coef - intercept) ** 2)
                    rows.append(shared | {"method": method, "mse": mse})
    table = pd.DataFrame(rows)
    keys = ["case", "strength", "minimax_risk", "method"]
    indefinite = table.groupby(keys)["indefinite_share"].mean()
    return mean_intervals(table, keys, "mse", correlation=0).join(indefinite).reset_index()


def linear_fits(world: World, method: ConfiguredMethod) -> Array:
    """Fit a further method on each of the samples that `error_against_strength` trains on.

    Return the coefficients and then the intercept, with shape (repeats, d + 1).

    The method is at its fixed setting. A ValueError says why it has no linear fit.
    """
    if method.informed:
        raise ValueError("it needs knowledge of the test shift")
    if method.description.takes != "moments":
        raise ValueError("it is not linear")
    fits = []
    for repeat in range(world.repeats):
        rng = rng_for(world.seed, "strength", repeat)
        cells = world.cells(world.training_cells, rng)
        if method.method:
            training = Training.of(environment_moments(cells))
            fits.append([*load_fit_function(method.method)(training, **method.fixed).coef, 0])
        else:
            with method.code.imports():
                fits.append(_fit_user_code(method, cells, rng))
    return np.asarray_chkfinite(fits, float).reshape(world.repeats, world.dimension + 1)


def _fit_user_code(
    method: ConfiguredMethod, cells: list[Array], rng: np.random.Generator
) -> list[Any]:
    """Fit a user's method on simulated cells, and return its coefficients and then its intercept.

    A regressor's are read off its predictions. Raise a `ValueError` if those are not linear.
    """
    if not method.code.on_cells:
        training = Training.of(environment_moments(cells))
        return [*np.ravel(method.code.function(training, **method.fixed)), 0]
    rows = np.vstack(cells) - cells[0].mean(0)
    x = rows[:, :-1]
    labels = ["control", *map(str, range(1, len(cells)))]
    environments = encode_environments(labels, np.array([len(part) for part in cells]))
    model = method.code.fitted(method.fixed, x, rows[:, -1], environments, rng)
    intercept, *on_axes = np.ravel(model.predict(np.eye(x.shape[1] + 1, x.shape[1], -1)))
    coef = np.array(on_axes) - intercept
    if not np.allclose(np.ravel(model.predict(x)), x @ coef + intercept, atol=1e-4):
        raise ValueError("it is not linear")
    return [*coef, intercept]


def interval_against_rank(world: World) -> pd.DataFrame:
    """Tabulate the risk interval of OLS on the controls, for each rank of the training span."""
    bound = world.gamma * np.eye(world.dimension)
    coef = ols.fit(Training.of(world.model.moments())).coef
    c = float(np.linalg.norm(world.model.coef))
    rows = []
    for rank in range(world.dimension + 1):
        models = EquivalentModels.of(world.model.moments(world.shifts(rank)), c=c)
        lower, upper = risk_interval(models, coef, bound)
        true_risk = world.model.robust_risk(coef, bound)
        rows.append((rank, lower, upper, true_risk, minimax(models, bound).risk))
    return pd.DataFrame(rows, columns=["rank", "lower", "upper", "true_risk", "minimax_risk"])


def unseen_norm_against_strength(world: World) -> pd.DataFrame:
    """Tabulate how far each method relies on unseen directions, as shifts along them grow.

    That is ‖Rᵀβ‖, the coefficients' norm outside the span, against the unseen strength γ′. The
    methods are fitted on population moments.
    """
    threshold = abstention_threshold(world.models, world.gamma)
    rows = [
        (unseen, method, np.linalg.norm(world.models.span.unseen @ fit.coef), threshold)
        for unseen in threshold * np.linspace(0, 2, 41)
        for method, fit in world.fits(world.population, world.gamma, unseen).items()
    ]
    return pd.DataFrame(rows, columns=["gamma_unseen", "method", "unseen_norm", "threshold"])


def excess_against_sample_size(world: World) -> pd.DataFrame:
    """Tabulate by how much Rob-ID's worst risk exceeds the minimax risk, at each sample size."""
    bound = world.gamma * np.eye(world.dimension)
    rows = []
    for n in world.sample_sizes:
        for repeat in range(world.repeats):
            training = world.sample(n, rng_for(world.seed, "size", n, repeat))
            coef = minimise_worst_case(training, bound, world.c_ker).coef
            certificate = certify(world.models, coef, bound)
            rows.append((n, certificate.minimax_risk, certificate.excess))
    table = pd.DataFrame(rows, columns=["n", "minimax_risk", "excess"])
    return mean_intervals(table, ["n", "minimax_risk"], "excess", correlation=0).reset_index()


SIMULATIONS: dict[str, Callable[[World], pd.DataFrame]] = {
    "strength": error_against_strength,
    "interval": interval_against_rank,
    "abstention": unseen_norm_against_strength,
    "sample_size": excess_against_sample_size,
}
