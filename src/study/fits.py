"""One method's fits for one task, and the test errors that follow from them."""

from dataclasses import dataclass, field

import numpy as np

from ..methods.result import Status
from ..shifts.linalg import Array, outer
from ..shifts.moments import residual_weights
from .draws import Draws, Shifts


def _nothing() -> Array:
    return np.zeros(0)


@dataclass(frozen=True)
class Fits:
    """`coef` (settings, D, V, d) with `status` (settings, D, V). `message` says why some lack.

    V is 1 unless the method knows something of the test shift; then `version` (E) says which
    coefficients answer each shift. A method on cells has no coefficients, and brings its
    `errors` (settings, D, E) and `curve_errors` (settings, D, d, strengths) instead.
    """

    status: Array
    coef: Array = field(default_factory=_nothing)
    version: Array = field(default_factory=_nothing)
    errors: Array = field(default_factory=_nothing)
    curve_errors: Array = field(default_factory=_nothing)
    message: str = ""

    @classmethod
    def absent(cls, settings: int, draws: Draws, status: Status, message: str) -> "Fits":
        shape = (settings, len(draws.repeat), 1)
        coef = np.full((*shape, len(draws.predictors)), np.nan)
        return cls(np.full(shape, status, np.int8), coef, message=message)

    @property
    def complete(self) -> Array:
        """For each setting, whether every draw has a fit."""
        return np.asarray((self.status < Status.SKIPPED).all(axis=(1, 2)))

    def shift_status(self, setting: int, shifts: Shifts) -> Array:
        """The status (D, E) of the fit that answers each shift."""
        status = self.status[setting]
        if self.version.size:
            return np.asarray(status[:, self.version])
        return np.broadcast_to(status, shifts.index.shape)

    def shift_errors(self, setting: int, shifts: Shifts) -> Array:
        """The mean squared error (D, E) of each draw under each shift."""
        if self.errors.size:
            return np.asarray(self.errors[setting])
        coef = self.coef[setting]
        if self.version.size:
            return shifts.moments[shifts.index].error(coef[:, self.version])
        errors = flat(outer(residual_weights(coef[:, 0]))) @ flat(shifts.moments.second).T
        return np.asarray(np.maximum(np.take_along_axis(errors, shifts.index, 1), 0))

    def strength_errors(self, setting: int, shifts: Shifts) -> Array:
        """The error (D, d, strengths) on the weakest cells of each predictor's perturbation."""
        if self.errors.size:
            return np.asarray(self.curve_errors[setting])
        return shifts.curves.error(self.coef[setting][:, :, None])


def flat(matrices: Array) -> Array:
    return matrices.reshape(*matrices.shape[:-2], matrices.shape[-1] ** 2)
