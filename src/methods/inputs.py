"""What the estimator classes accept: arrays, data frames, sparse matrices and AnnData."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import issparse
from sklearn.utils.validation import check_array, check_X_y, validate_data

from ..errors import InputError
from ..shifts.grouped_cells import GroupedCells, row_blocks
from ..shifts.linalg import Array
from ..shifts.moments import centre_of

_FORMAT = {"accept_sparse": "csr", "dtype": np.float64}


def check_training_data(estimator: Any, X: Any, y: Any, environment: Any) -> tuple[Any, Array]:
    """Validate the arguments of `fit`, and return X (rows, d), dense or CSR, and y (rows).

    The number and the names of X's columns are stored on the estimator, as scikit-learn expects. A
    data frame's column that `environment` names is left out, and its name is stored too.
    """
    names_column = isinstance(X, pd.DataFrame) and isinstance(environment, str)
    estimator._environment_column = environment if names_column else None
    X = _drop_environment_column(estimator, X)
    if _is_anndata(X):
        _check_names(estimator, X, reset=True)
        x, y = check_X_y(_load_x(X), as_vector(y), y_numeric=True, estimator=estimator, **_FORMAT)
    else:
        x, y = validate_data(estimator, X, as_vector(y), y_numeric=True, **_FORMAT)
    return x, y


def check_prediction_data(estimator: Any, X: Any) -> Any:
    """Validate the argument of `predict`, and return it as X (rows, d), dense or CSR.

    It must have the columns that the estimator was fitted on. The column of labels that `fit` was
    told of may be there or not.
    """
    X = _drop_environment_column(estimator, X)
    if not _is_anndata(X):
        return validate_data(estimator, X, reset=False, **_FORMAT)
    _check_names(estimator, X, reset=False)
    return check_array(_load_x(X), input_name="X", estimator=estimator, **_FORMAT)


def as_vector(y: Any) -> Any:
    """Return y as a vector if it is a one-column AnnData or sparse matrix, and else unchanged."""
    if not (_is_anndata(y) or issparse(y)):
        return y
    if len(y.shape) == 2 and y.shape[1] != 1:
        raise InputError(f"y must be one column, but its shape is {y.shape}.")
    return np.ravel(_dense(_load_x(y) if _is_anndata(y) else y))


def count_rows(X: Any) -> int:
    """Return the number of rows of X, in any form that `fit` takes."""
    return int(X.shape[0]) if hasattr(X, "shape") else len(X)


def environment_labels(X: Any, environment: Any, argument: str = "environment") -> Any:
    """Return the column of a data frame or an AnnData's `obs` that a string `environment` names.

    Anything else is taken to be the labels themselves, and is returned unchanged. Errors call it
    by the name `argument`.
    """
    if not isinstance(environment, str):
        return environment
    if not (_is_anndata(X) or isinstance(X, pd.DataFrame)):
        raise InputError(
            f"{argument}={environment!r} can name a column only if X is a pandas DataFrame or an "
            f"AnnData, not {type(X).__name__}. Pass one label for each row."
        )
    table, place = (X.obs, "X.obs") if _is_anndata(X) else (X, "X")
    if environment not in table.columns:
        raise InputError(
            f"{argument}={environment!r} is not among the columns of {place} "
            f"{list(table.columns)[:20]}. Name one, or pass one label for each row."
        )
    return table[environment]


def environment_codes(
    environment: Any, reference: Any, rows: int, argument: str = "environment"
) -> tuple[Array, list[Any]]:
    """Number the environments, and return each row's number and the label of each number.

    The reference is 0, and the others follow in the order in which they first appear. Errors call
    the labels by the name `argument`.
    """
    # Integers and categories are numbered as they are, which is several times faster.
    dtype = getattr(environment, "dtype", None)
    is_coded = isinstance(dtype, pd.CategoricalDtype) or (
        isinstance(environment, np.ndarray | pd.Series) and dtype in (np.int32, np.int64)
    )
    labels = environment if is_coded else np.asarray(environment, dtype=object)
    if labels.shape != (rows,):
        raise InputError(
            f"{argument} must hold one label for each of the {rows} rows of X, "
            f"but its shape is {labels.shape}."
        )
    codes, distinct = pd.factorize(labels)
    if (codes < 0).any():
        raise InputError(f"{argument} contains NaN or None. Label those rows or drop them.")
    names = list(np.asarray(distinct, dtype=object))
    _refuse_continuous(names, np.bincount(codes), argument)
    if reference not in names:
        where = ", both in the splitter and in fit" if argument == "groups" else ""
        raise InputError(
            f"reference={reference!r} is not among the labels in {argument} "
            f"({', '.join(map(repr, names[:8]))}). Set reference to the controls' label{where}."
        )
    first = names.index(reference)
    names.insert(0, names.pop(first))
    numbers = np.insert(np.arange(1, len(names)), first, 0)
    return numbers[codes], names


def group_rows(x: Any, y: Array, codes: Array) -> tuple[GroupedCells, Array]:
    """Sort the rows (X, y) by their environments' `codes`, and centre them on the reference mean.

    Return the sorted cells and that mean (d + 1).
    """
    n = np.bincount(codes)
    # NumPy sorts integers of up to 16 bits by counting, ten times as fast as wider ones.
    order = np.argsort(codes.astype(np.min_scalar_type(len(n))), kind="stable")
    cells = np.empty((len(y), x.shape[1] + 1))
    for rows in row_blocks(0, *cells.shape):
        cells[rows, :-1] = _take_rows(x, order[rows])
    cells[:, -1] = y[order]
    centre = centre_of(cells[: n[0]])
    cells -= centre
    # A column that varies only in its last bits is a constant, not a predictor on a tiny scale.
    rounding = 4 * np.finfo(float).eps * np.abs(centre)
    for column in np.flatnonzero(np.abs(cells[0]) <= rounding):  # one row rules most columns out
        if np.abs(cells[:, column]).max() <= rounding[column]:
            cells[:, column] = 0
    return GroupedCells(cells, n), centre


def _take_rows(x: Any, rows: Array) -> Array:
    """Return these rows of a dense or CSR matrix as a dense array.

    `take` is several times faster than indexing, but first copies all of an array in another order.
    """
    return _dense(x[rows] if issparse(x) or not x.flags.c_contiguous else x.take(rows, axis=0))


def _refuse_continuous(names: list[Any], sizes: Array, argument: str) -> None:
    """Raise if most of the distinct labels are floating-point numbers that occur only once."""
    lone = sum(isinstance(names[code], float | np.floating) for code in np.flatnonzero(sizes == 1))
    if lone > len(names) / 2:
        raise InputError(
            f"{argument} looks like a continuous variable: {lone:,} of its {len(names):,} distinct "
            "values are floating-point numbers that occur only once, and each would be an "
            "environment of its own. Give the unshifted rows the reference's label, and cut the "
            "others into a few groups, for example with pandas.qcut. If the values are labels "
            "after all, pass them and reference as integers or strings."
        )


def _drop_environment_column(estimator: Any, X: Any) -> Any:
    """Return X without the column of labels that the estimator's `fit` was told of."""
    column = estimator._environment_column
    if column is not None and isinstance(X, pd.DataFrame) and column in X.columns:
        return X.drop(columns=column)
    return X


def _is_anndata(data: Any) -> bool:
    """Return whether `data` is an AnnData.

    It asks the class, since a data frame has its columns as attributes and `X` may read a file.
    """
    return all(hasattr(type(data), name) for name in ("X", "obs", "var_names"))


def _check_names(estimator: Any, adata: Any, reset: bool) -> None:
    """Store an AnnData's `var_names` as the feature names if `reset`, and else compare with them.

    Names that occur twice are refused.
    """
    names = adata.var_names
    if not names.is_unique:
        raise InputError(
            f"X.var_names holds {names[names.duplicated()][0]!r} more than once. "
            "Call var_names_make_unique() first."
        )
    header = pd.DataFrame(np.empty((0, len(names))), columns=list(names))
    validate_data(estimator, header, reset=reset, skip_check_array=True)


def _load_x(adata: Any) -> Any:
    """Return an AnnData's X in memory, dense or sparse, also if it is backed or lazy."""
    x = adata.X
    if x is None:
        raise InputError("The AnnData has no X. Set it, for example to one of the layers.")
    if hasattr(x, "to_memory"):  # sparse and backed
        x = x.to_memory()
    elif hasattr(x, "compute"):  # lazy
        x = x.compute()
    return x if issparse(x) else np.asarray(x)


def _dense(matrix: Any) -> Array:
    """Return a sparse or dense matrix as a dense array."""
    return np.asarray(matrix.toarray() if issparse(matrix) else matrix)
