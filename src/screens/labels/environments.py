"""Form the environments: each perturbation as a whole, or its cells kept apart by `split_by`."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ...errors import dataset_key, listing, setting
from .. import CONTROL, SettingError
from ..read.covariates import require_column, respell
from ..read.matrix import Array
from . import Labels
from .columns import Column

# The size of a typical cell's environment, below which a column is a measurement and no design.
MIN_TYPICAL_CELLS = 5


@dataclass(frozen=True)
class Environments:
    """The groups of cells that a study treats as separate perturbations.

    `codes` has each cell's position in `names`, which starts with the control, or −1 for a cell
    without a label. `pooled` has each environment's position in `Labels.names`, which the
    environments of one perturbation share.
    """

    codes: Array
    names: tuple[str, ...]
    pooled: Array


def find_environments(obs: pd.DataFrame, labels: Labels, split_by: Sequence[str]) -> Environments:
    """Return one environment for the controls, and one per perturbation and level of `split_by`."""
    if not split_by:
        return Environments(labels.codes, labels.names, np.arange(len(labels.names)))
    perturbed = labels.codes > 0
    columns = [_read_levels(obs, _resolve_heading(obs, labels, key), perturbed) for key in split_by]
    table = np.column_stack([labels.codes, *(column.codes for column in columns)])[perturbed]
    rows, row_of_cell, sizes = np.unique(table, axis=0, return_inverse=True, return_counts=True)
    if len(rows) and np.median(sizes[row_of_cell]) < MIN_TYPICAL_CELLS:
        raise SettingError(
            f"If the perturbations were split by {listing(map(repr, split_by))}, most cells would "
            f"lie in groups of under {MIN_TYPICAL_CELLS} cells. Set {dataset_key('split_by')} to "
            "columns with fewer distinct values."
        )
    names = _name_environments(labels, columns, rows)
    order = np.argsort(names, kind="stable")
    codes = labels.codes.copy()
    codes[perturbed] = 1 + np.argsort(order)[row_of_cell.ravel()]
    return Environments(codes, (CONTROL, *sorted(names)), np.append(0, rows[order, 0]))


def _read_levels(obs: pd.DataFrame, name: str, within: Array) -> Column:
    """Return a column of `obs` in which all spellings of a number, such as 1 and 1.0, are one
    level.
    """
    column = Column.read(obs, name, within)
    first: dict[str, int] = {}
    levels = [first.setdefault(respell(text), code) for code, text in enumerate(column.texts)]
    return Column(name, column.spread(levels), column.texts)


def _resolve_heading(obs: pd.DataFrame, labels: Labels, key: str) -> str:
    """Return the heading of the column of `obs` that an entry of `split_by` means.

    `label` and `guide` mean the columns in those roles, unless a column has that very heading.
    """
    if key in obs.columns or key not in ("label", "guide"):
        return require_column(obs, key, "split_by")
    if key == "label":
        return labels.column
    if labels.guide_column is None:
        raise SettingError(
            f"{setting('split_by', 'guide')} needs each cell's guide, and no column of guides was "
            f"found. Set {dataset_key('guide')} to one of: {listing(obs.columns, 20)}."
        )
    return labels.guide_column


def _name_environments(labels: Labels, columns: list[Column], rows: Array) -> list[str]:
    """Return a name such as `A (dose=1)` for each row of a label's code and its columns' codes.

    When splitting by label or guide alone, the source's own texts serve, if they are distinct.
    """
    if len(columns) == 1 and columns[0].name in (labels.column, labels.guide_column):
        spelt = [columns[0].texts[code] for code in rows[:, 1]]
        if len(set(spelt) - {"", CONTROL}) == len(spelt):
            return spelt
    names = []
    for label, *codes in rows:
        levels = (f"{c.name}={respell(c.texts[i])}" for c, i in zip(columns, codes, strict=True))
        names.append(f"{labels.names[label]} ({'; '.join(levels)})")
    return names
