"""One method's fits for one experiment, and the test errors that follow from them."""

from dataclasses import dataclass, field

import numpy as np

from ..methods.fit import Status
from ..shifts.linalg import Array
from .held_out import HeldOut
from .shifts import Shifts


def _nothing() -> Array:
    return np.zeros(0)


@dataclass(frozen=True)
class Fits:
    """`coef` (S, D, d) with `status` (S, D, V). `message` says why some are lacking.

    V is 1 unless the method knows something of the test shift. Then it has V fits for each draw,
    and `version` (E) says which of them answers each shift. A few are kept, in `coef_by_version`
    (D, V, d).

    A method without coefficients to keep brings its errors instead: `errors` (S, D, E) under
    the shifts, `curve_errors` (S, D, d, T), and `control_errors` (S, D) on the controls.
    """

    status: Array
    coef: Array = field(default_factory=_nothing)
    version: Array = field(default_factory=_nothing)
    coef_by_version: Array = field(default_factory=_nothing)
    errors: Array = field(default_factory=_nothing)
    curve_errors: Array = field(default_factory=_nothing)
    control_errors: Array = field(default_factory=_nothing)
    message: str = ""

    @classmethod
    def absent(cls, settings: int, draws: int, status: Status, message: str) -> "Fits":
        return cls(np.full((settings, draws, 1), status, np.int8), message=message)

    @property
    def complete(self) -> Array:
        """For each setting, whether every draw has a fit."""
        return np.asarray((self.status < Status.SKIPPED.value).all(axis=(1, 2)))

    def shift_status(self, setting: int) -> Array:
        """The status of the fit that answers each shift. It broadcasts to (D, E)."""
        status = self.status[setting]
        return np.asarray(status[:, self.version] if self.version.size else status)

    def shift_errors(self, setting: int, shifts: Shifts) -> Array:
        """The mean squared error (D, E) of each draw under each shift."""
        if self.coef.size:
            return shifts.cells.errors(self.coef[setting])
        if self.coef_by_version.size:
            return shifts.cells.errors_by_version(self.coef_by_version, self.version)
        return np.asarray(self.errors[setting])

    def strength_errors(self, setting: int, curves: HeldOut) -> Array:
        """The error (D, d, T) on the weakest cells of each predictor's perturbation."""
        if self.coef.size:
            return curves.errors(self.coef[setting])
        return np.asarray(self.curve_errors[setting])

    def control_error(self, shifts: Shifts) -> Array:
        """L_0 (D) at the fixed setting."""
        return (
            shifts.reference.error(self.coef[0])
            if self.coef.size
            else np.asarray(self.control_errors[0])
        )
