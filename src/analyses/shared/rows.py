"""Turn the arrays of one task into rows.

Rows are Arrow tables whose texts are dictionary-encoded: each row stores a small number in place of
a name, which keeps millions of rows small.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import lru_cache
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa

from ...shifts.linalg import Array
from ...study.evaluated_task import EvaluatedTask
from ...study.split import KINDS, REGIMES

Rows: TypeAlias = pa.Table
BY_GROUP = {"kind": KINDS, "regime": REGIMES}


def long(axes: Mapping[str, Any], where: Any = True, **values: Any) -> Rows:
    """Return a table in long form, with a row for each combination of the labels of the `axes`.

    `axes` maps a column's name to its labels: a list of texts or an array of numbers. The last axis
    varies fastest, and only the combinations at which the mask `where` holds get a row. Each of the
    `values` becomes a column, and must broadcast to the shape of the axes. A column of texts is
    given as the pair (codes, names).
    """
    shape = tuple(map(len, axes.values()))
    places = np.nonzero(np.broadcast_to(where, shape))

    def column(value: Any) -> pa.Array:
        """Return the column for one of the `values`."""
        if isinstance(value, tuple):
            return encode_texts(np.broadcast_to(value[0], shape)[places], value[1])
        return pa.array(np.broadcast_to(value, shape)[places])

    def axis_column(labels: Any, place: Array) -> pa.Array:
        """Return the column for one axis, from each row's position along it."""
        is_numeric = isinstance(labels, np.ndarray)
        return pa.array(labels[place]) if is_numeric else encode_texts(place, labels)

    columns = dict(zip(axes, map(axis_column, axes.values(), places), strict=True))
    return pa.table(columns | {name: column(value) for name, value in values.items()})


def encode_texts(codes: Array, names: Sequence[str]) -> pa.Array:
    """Return a dictionary-encoded Arrow column whose row i holds the text `names[codes[i]]`."""
    width = np.min_scalar_type(-max(len(names), 1))
    return pa.DictionaryArray.from_arrays(codes.astype(width), _make_dictionary(tuple(names)))


@lru_cache(256)
def _make_dictionary(names: tuple[str, ...]) -> pa.Array:
    """Return the names as an Arrow array. It is cached, so that columns can share one."""
    return pa.array(names, pa.string())


def with_constant(rows: Rows, name: str, text: str) -> Rows:
    """Return the rows with a new first column `name`, which holds `text` in every row."""
    return rows.add_column(0, name, encode_texts(np.zeros(len(rows)), [text]))


def split_groups(values: Array) -> Array:
    """Reshape values from (methods, groups of shifts) to (kinds, regimes, methods).

    The result fits `long` with the axes `BY_GROUP`, followed by the methods.
    """
    return values.T.reshape(len(KINDS), len(REGIMES), len(values))


def measure_task(
    task: EvaluatedTask, measures: Iterable[Callable[[EvaluatedTask], Mapping[str, Rows]]]
) -> dict[str, Rows]:
    """Apply all `measures` to one task, and return their rows by name, led by a column `target`."""
    target = task.experiment.target
    joined = join_rows(measure(task) for measure in measures)
    return {name: with_constant(rows, "target", target) for name, rows in joined.items()}


def join_rows(parts: Iterable[Mapping[str, Rows]]) -> dict[str, Rows]:
    """Concatenate the rows that have the same name in the `parts`, and return them by name."""
    by_name = defaultdict(list)
    for part in parts:
        for name, rows in part.items():
            by_name[name].append(rows)
    return {
        name: pa.concat_tables(tables, promote_options="permissive")
        for name, tables in by_name.items()
    }
