"""Tell raw counts from values that are already normalised, and pick the matrix to use."""

import numpy as np

from ..errors import InputError
from ..settings.dataset import ReadOptions
from ..text import listing
from .matrix import Array, Matrix
from .opened import Opened

COUNTS, NORMALISED = "counts", "normalised"
CANDIDATES = ("X", "layers/counts", "raw/X")
# log1p of a million counts is 13.8, and its log2 is 20.
LARGEST_LOG = 25


def choose_matrix(opened: Opened, options: ReadOptions) -> tuple[str, Matrix, str]:
    """The name of the matrix, the matrix, and whether it holds counts or normalised values."""
    wanted = "raw/X" if options.matrix == "raw" else options.matrix
    if wanted is not None and wanted not in opened.matrices:
        raise InputError(
            f"There is no matrix {wanted!r}. "
            f"Set the dataset's `matrix` to one of: {listing(sorted(opened.matrices))}."
        )
    names = [wanted] if wanted else [name for name in CANDIDATES if name in opened.matrices]
    matrices = {name: opened.matrices[name] for name in names}
    if not matrices or 0 in next(iter(matrices.values())).shape:
        raise InputError("It holds no expression values. Save the screen with its matrix X.")
    looks = {name: _look(matrix.sample()) for name, matrix in matrices.items()}
    for values in [options.values] if options.values else [COUNTS, NORMALISED]:
        for name, look in looks.items():
            if look == values:
                return name, matrices[name], values
    name = next(iter(matrices))
    _refuse(
        looks[name],
        options.values,
        logged=name == "X" and bool({"log1p", "robid"} & set(opened.uns)),
    )
    return name, matrices[name], str(options.values)


def _look(sample: Array) -> str:
    finite = sample[np.isfinite(sample)]  # the full pass reports what is not
    whole = finite == np.rint(finite)
    if whole.all():
        return COUNTS
    if finite.min() < 0:
        return "signed"
    logged = finite.max() <= LARGEST_LOG and whole[finite != 0].mean() < 0.9
    return NORMALISED if logged else "unclear"


def _refuse(look: str, declared: str | None, logged: bool) -> None:
    """Raise unless the config may overrule what the values look like."""
    if look == "signed" and declared != NORMALISED:
        raise InputError(
            "It has negative values that are not whole numbers, as z-scored data do, so they are "
            "no counts. Use the raw counts, or set the dataset's `values: normalised` to take "
            "them as they are."
        )
    if declared is None:
        raise InputError(
            "Its values are neither whole counts nor on a log scale: some are fractions, yet "
            f"nearly all are whole or some exceed {LARGEST_LOG}. "
            "Remove any row of totals or means. Otherwise, set the dataset's `values: counts` "
            "to scale and log them, or `values: normalised` "
            "to take them as they are."
        )
    if declared == COUNTS and logged:
        raise InputError(
            "The file records that X is already log-normalised, and `values: counts` would "
            "normalise it twice. Remove that setting, or point `matrix` at the raw counts."
        )
