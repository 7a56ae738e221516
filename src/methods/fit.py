"""What a method returns."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from ..errors import InputError
from ..shifts.linalg import Array

# What a regressor's `fit` may take beside X and y: each cell's environment as a label, the same as
# indicator columns, and each cell's weight.
FIT_ARGUMENTS = ("environment", "Z", "sample_weight")


def encode_environments(labels: Sequence[str], sizes: Array) -> dict[str, Array]:
    """Return `environment` and `Z` for the cells of environments of these sizes, controls first.

    The controls get no column in `Z`. With one, the columns would be collinear once they are
    centred, and ivmodels then returns wrong coefficients without a warning.
    """
    return {
        "environment": np.repeat(np.array(labels, object), sizes),
        "Z": np.repeat(np.eye(len(labels))[:, 1:], sizes, axis=0),
    }


class Status(IntEnum):
    """How a fit went. From SKIPPED on there are no coefficients."""

    OK = 0
    SINGULAR = 1  # constant or collinear predictors: one of many equally good solutions
    INDEFINITE = 2  # a stationary point that is no minimum
    ABSTAINS = 3  # the unseen directions are ignored
    EMPTY = 4  # ICP accepted sets that have no predictor in common
    REJECTED = 5  # ICP rejected every set
    SKIPPED = 6
    NOT_SAMPLED = 7
    FAILED = 8

    @property
    def label(self) -> str:
        """The name in tables and in `status_`."""
        return self.name.lower()


@dataclass(frozen=True)
class Fit:
    """A linear method's result: `coef` (..., d) for centred data, and a `Status` code (...)."""

    coef: Array
    status: Array

    def where(self, chosen: Array, other: "Fit") -> "Fit":
        """Return this fit where the mask `chosen` (...) holds, and `other` elsewhere."""
        return Fit(
            np.where(chosen[..., None], self.coef, other.coef),
            np.where(chosen, self.status, other.status),
        )


class NotApplicableError(InputError):
    """The method cannot run on a problem of this size. A study skips it and gives the reason."""


def raise_if_machine_failed(method: str, error: BaseException) -> None:
    """Raise an `InputError` if a user's method failed on a `MemoryError` or an `ImportError`.

    Those are faults of the machine, so they must end the run instead of being recorded as the
    method's result. For any other error this does nothing.
    """
    for cause in (error, error.__cause__):
        if isinstance(cause, MemoryError | ImportError):
            lacking = "more memory" if isinstance(cause, MemoryError) else "what it imports"
            raise InputError(
                f"The method {method!r} stopped on {cause!r}. Give it {lacking}, and run again."
            ) from error
