"""The models that fit the training data equally well."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ..errors import InputError
from ..shifts.moments import Moments
from ..shifts.span import Span
from ..shifts.training import Training
from .checks import check_array, check_number
from .model import LinearModel


@dataclass(frozen=True)
class EquivalentModels:
    """All linear models that fit the training data equally well.

    They share the moments `reference`, and their causal coefficients β⋆ = β^S + Na differ only
    outside the training span, by an a with ‖a‖ ≤ `c_ker`.

    No training cell tells them apart (Kostin, Gnecco and Yang 2024).

    Attributes
    ----------
    reference
        The moments of (X, Y) in the reference environment.
    span
        The span of the training shifts, which gives β^S (d) and N (d, d − rank).
    c_ker
        The bound on ‖a‖. It may be infinite.
    """

    reference: Moments
    span: Span
    c_ker: float

    @classmethod
    def of(
        cls, training: Training | Moments, *, c_ker: float | None = None, c: float | None = None
    ) -> "EquivalentModels":
        """Return the models that fit population or sample moments.

        Parameters
        ----------
        training
            One training set, not a batch, or its moments.
        c_ker
            The bound on ‖a‖. Give either this or `c`.
        c
            The bound on ‖β⋆‖, which gives c_ker² = c² − ‖β^S‖².
        """
        if (c_ker is None) == (c is None):
            raise InputError("Give exactly one of c_ker and c.")
        training = Training.of(training) if isinstance(training, Moments) else training
        if c is not None:
            identified_norm = float(np.linalg.norm(training.span.identified))
            if check_number(c, "c") < identified_norm * (1 - 1e-12):
                raise InputError(
                    f"c = {c:g} is below {identified_norm:.6g}, the norm of the identified "
                    "coefficients, so no model fits the data. Raise c above that norm, or give "
                    "c_ker in place of c."
                )
            c_ker = np.sqrt(max(c**2 - identified_norm**2, 0.0))
        radius = check_number(c_ker, "c_ker")
        return cls(training.moments.reference, training.span, radius)

    @property
    def d(self) -> int:
        """The number of predictors."""
        return self.reference.d

    def model(self, unseen: ArrayLike) -> LinearModel:
        """Return the model whose coefficients outside the span are a = `unseen` (d − rank).

        Its noise is chosen so that it has the same reference moments as all the others.
        """
        a = check_array(unseen, (self.d - int(self.span.rank),), "unseen")
        if np.linalg.norm(a) > self.c_ker * (1 + 1e-9):
            raise InputError(f"The norm of unseen must be at most c_ker = {self.c_ker:g}.")
        coef = self.span.identified + self.span.complement @ a
        to_noise = np.eye(self.d + 1)
        to_noise[-1, :-1] = -coef
        return LinearModel(coef, to_noise @ self.reference.second @ to_noise.T)
