"""Turn the arrays of one task into rows. They are Arrow tables, in which a name costs a number."""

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
    """One row for each combination of the `axes` at which `where` holds, the last axis fastest.

    An axis is a list of texts or an array of numbers. Each value broadcasts to the axes, and one
    that is text is given as (codes, names).
    """
    shape = tuple(map(len, axes.values()))
    places = np.nonzero(np.broadcast_to(where, shape))

    def column(value: Any) -> pa.Array:
        if isinstance(value, tuple):
            return encode_texts(np.broadcast_to(value[0], shape)[places], value[1])
        return pa.array(np.broadcast_to(value, shape)[places])

    def axis_column(labels: Any, place: Array) -> pa.Array:
        is_numeric = isinstance(labels, np.ndarray)
        return pa.array(labels[place]) if is_numeric else encode_texts(place, labels)

    columns = dict(zip(axes, map(axis_column, axes.values(), places), strict=True))
    return pa.table(columns | {name: column(value) for name, value in values.items()})


def encode_texts(codes: Array, names: Sequence[str]) -> pa.Array:
    """A column of texts, each given by its position in `names`."""
    width = np.min_scalar_type(-max(len(names), 1))
    return pa.DictionaryArray.from_arrays(codes.astype(width), _make_dictionary(tuple(names)))


@lru_cache(256)
def _make_dictionary(names: tuple[str, ...]) -> pa.Array:
    return pa.array(names, pa.string())


def with_constant(rows: Rows, name: str, text: str) -> Rows:
    """The rows with a new first column that has one text throughout."""
    return rows.add_column(0, name, encode_texts(np.zeros(len(rows)), [text]))


def split_groups(values: Array) -> Array:
    """From (M, G) to (kinds, regimes, M), which fits `BY_GROUP` followed by the methods."""
    return values.T.reshape(len(KINDS), len(REGIMES), len(values))


def measure_task(
    task: EvaluatedTask, measures: Iterable[Callable[[EvaluatedTask], Mapping[str, Rows]]]
) -> dict[str, Rows]:
    """The rows of all `measures`, by name. Their first column is the target."""
    target = task.experiment.target
    joined = join_rows(measure(task) for measure in measures)
    return {name: with_constant(rows, "target", target) for name, rows in joined.items()}


def join_rows(parts: Iterable[Mapping[str, Rows]]) -> dict[str, Rows]:
    """The rows of each name, from all parts in turn."""
    by_name = defaultdict(list)
    for part in parts:
        for name, rows in part.items():
            by_name[name].append(rows)
    return {
        name: pa.concat_tables(tables, promote_options="permissive")
        for name, tables in by_name.items()
    }
