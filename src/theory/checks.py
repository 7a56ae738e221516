"""Checks of arguments, with errors that name the argument."""

from numbers import Real

import numpy as np
from numpy.typing import ArrayLike

from ..errors import InputError
from ..shifts.linalg import Array


def check_number(value: object, name: str, *, finite: bool = False, most: float = np.inf) -> float:
    """Return `value` as a float, or raise unless it is a number from 0 to `most`.

    With `finite`, infinity is refused too. `name` is the argument's name in the message.
    """
    if finite and not (isinstance(value, Real) and 0 <= float(value) < np.inf):
        raise InputError(f"{name} must be finite and at least 0, not {value!r}.")
    if not isinstance(value, Real) or not 0 <= float(value) <= most:
        raise InputError(f"{name} must be a number from 0 to {most:g}, not {value!r}.")
    return float(value)


def check_number_or_auto(value: object, name: str, *, most: float = np.inf) -> float | None:
    """Return None if `value` is "auto", and otherwise what `check_number` returns."""
    if not isinstance(value, str):
        return check_number(value, name, most=most)
    if value != "auto":
        raise InputError(f"{name} must be a number from 0 to {most:g} or 'auto', not {value!r}.")
    return None


def check_array(value: ArrayLike, shape: tuple[int, ...], name: str) -> Array:
    """Return `value` as a new array of floats, or raise unless it is finite and has this shape."""
    try:
        array = np.array(value, dtype=float)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be an array of numbers with shape {shape}.") from error
    if array.shape != shape:
        raise InputError(f"{name} must have shape {shape}, not {array.shape}.")
    if not np.isfinite(array).all():
        raise InputError(f"{name} contains NaN or infinity. Give finite values.")
    return array


def check_semidefinite(value: ArrayLike, d: int, name: str) -> Array:
    """Return `value` as an exactly symmetric matrix (d, d).

    Raise unless it is finite and, but for rounding, symmetric and positive semi-definite.
    """
    matrix = check_array(value, (d, d), name)
    rounding = 1e-10 * np.abs(matrix).max()
    if np.abs(matrix - matrix.T).max() > rounding:
        raise InputError(f"{name} must be symmetric. If that is rounding, pass (M + M.T) / 2.")
    smallest = np.linalg.eigvalsh(matrix)[0]
    if smallest < -rounding:
        raise InputError(
            f"{name} must be positive semi-definite, as a second moment is, "
            f"but it has the eigenvalue {smallest:.3g}."
        )
    return np.asarray((matrix + matrix.T) / 2)
