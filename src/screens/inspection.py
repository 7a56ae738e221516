"""Describe a screen without reading all of it."""

from pathlib import Path

import numpy as np

from ..settings.dataset import Preprocessing, ReadOptions
from ..text import listing
from .matrix import Array, take
from .selection import own_cells
from .source import Source, open_source
from .values import COUNTS

VALUES_TO_READ = 200_000_000


def describe(path: Path, options: ReadOptions, panels: dict[str, list[list[str]]]) -> str:
    """What was detected, the cells for each perturbation, and which panels would work.

    `panels` gives each gene of each built-in list by all of its names.
    """
    with open_source(path, options) as source:
        cells, width = source.matrix.shape
        counts, labels = source.labels.counts(), source.labels
        lines = [f"{path}: {cells:,} cells × {width:,} genes, {source.matrix.layout}"]
        lines += ["The data are simulated."] if source.simulated else []
        lines += source.notes
        lines += ["", f"Cells for each of {len(counts) - 1:,} perturbations"]
        for code in np.argsort(-counts, kind="stable"):
            remark = "  (not measured)" if -1 in labels.targets[code] else ""
            lines.append(f"{counts[code]:>9,}  {labels.names[code]}{remark}")
        if cells > counts.sum():
            lines.append(f"{cells - counts.sum():>9,}  without a label, to be dropped")
        return "\n".join([*lines, "", "Panels, before any filter", *_panel_lines(source, panels)])


def _panel_lines(source: Source, panels: dict[str, list[list[str]]]) -> list[str]:
    own = own_cells(source.labels, source.matrix.shape[1])
    perturbed = np.flatnonzero(own >= Preprocessing().min_cells)
    active, whole = _nonzero_in_controls(source, perturbed)
    lines = [
        f"  perturbed: {_verdict(source, perturbed)}",
        f"  always_active: {_verdict(source, active, whole)}",
    ]
    for name, genes in panels.items():
        columns = np.array([max(map(source.genes.first, names)) for names in genes])
        if (columns < 0).any():
            lines.append(f"  {name}: does not work, {(columns < 0).sum()} genes are not measured")
        else:
            lines.append(f"  {name}: {_verdict(source, columns[own[columns] > 0])}")
    return lines


def _verdict(source: Source, columns: Array, sure: bool = True) -> str:
    names = f" ({listing(source.genes.symbols[c] for c in columns)})" if len(columns) else ""
    if len(columns) < 4:  # a target and the default three predictors
        return f"does not work, too few usable genes: {len(columns)}{names}"
    if sure:
        return f"works, {len(columns):,} usable genes{names}"
    return f"may work, at most {len(columns):,} genes (not all controls were read){names}"


def _nonzero_in_controls(source: Source, columns: Array) -> tuple[Array, bool]:
    """The columns without a zero in the controls that were read, and whether that was all."""
    matrix = source.matrix
    if matrix.layout == "csc" and len(matrix.element["data"]) > VALUES_TO_READ // 10:
        return columns, False
    read = 0
    for rows, block in matrix.blocks():
        control = np.flatnonzero(source.labels.codes[rows] == 0)
        if source.values == COUNTS:
            control = control[block[control].sum(axis=1) > 0]
        columns = columns[(take(block, control, columns) != 0).all(axis=0)]
        read += block.size
        if read > VALUES_TO_READ and rows.stop < matrix.shape[0]:
            return columns, False
    return columns, True
