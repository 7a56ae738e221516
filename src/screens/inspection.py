"""Describe a screen without reading all of it."""

from pathlib import Path

import numpy as np

from ..errors import listing
from ..settings.dataset import Preprocessing, ReadOptions
from .checks import check_screen
from .checks.sample import read_first_blocks
from .read.matrix import Array
from .read.symbols import spell_out_ids
from .scan import scan_cells
from .source import Source, open_source

VALUES_TO_READ = 200_000_000


def describe(path: Path, options: ReadOptions, panels: dict[str, list[list[str]]]) -> str:
    """Return the text of `robid inspect`: what was detected, cell counts, usable panels and checks.

    Only the first cells of a large screen are read. `panels` gives each gene of each built-in list
    by all of its names.
    """
    with open_source(path, options) as source:
        cells, width = source.matrix.shape
        counts = source.labels.counts()
        labels = source.labels
        lines = [f"{path}: {cells:,} cells × {width:,} genes, {source.matrix.layout}"]
        if source.simulated:
            lines.append("The data are simulated.")
        lines += source.notes
        lines += ["", f"Cells for each of {len(counts) - 1:,} perturbations"]
        for code in np.argsort(-counts, kind="stable"):
            remark = "  (not measured)" if -1 in labels.targets[code] else ""
            lines.append(f"{counts[code]:>9,}  {spell_out_ids(labels.names[code])}{remark}")
        if cells > counts.sum():
            lines.append(f"{cells - counts.sum():>9,}  without a label, to be dropped")
        perturbed_cells = labels.cells_per_gene(width)
        is_perturbed = perturbed_cells >= Preprocessing().min_cells
        perturbed = np.flatnonzero(is_perturbed)
        read = min(cells, VALUES_TO_READ // width)
        if read < cells and source.matrix.layout == "csc":  # which has no first cells
            read = 0
        scanned = scan_cells(source, read_first_blocks(source.matrix, read), read, None)
        active = perturbed[scanned.control_detected[perturbed] == scanned.controls]
        whole = read == cells
        lines += [
            "",
            "Panels, before any filter",
            f"  perturbed: {_judge_panel(source, perturbed)}",
            f"  always_active: {_judge_panel(source, active, sure=whole)}",
            *(f"  {name}: {_judge_list(source, perturbed_cells, panels[name])}" for name in panels),
            "",
            "Checks" if whole else f"Checks, with the values of the first {read:,} cells",
        ]
        checks = check_screen(source, scanned.sample, labels.codes >= 0, is_perturbed)
        for row in checks.itertuples():
            lines.append(f"  {row.check}: {row.level}. {row.message}")
        return "\n".join(lines)


def _judge_list(source: Source, perturbed_cells: Array, genes: list[list[str]]) -> str:
    """Return a phrase that says whether a built-in list of genes would work as a panel."""
    columns = np.array([max(map(source.genes.first, names)) for names in genes])
    measured = columns[columns >= 0]
    verdict = _judge_panel(source, measured[perturbed_cells[measured] > 0])
    lacking = len(columns) - len(measured)
    return f"{verdict}; {lacking} genes are not measured" if lacking else verdict


def _judge_panel(source: Source, columns: Array, sure: bool = True) -> str:
    """Return a phrase that says whether the genes in these columns are enough for a panel.

    Without `sure`, some may still drop out when all controls are read.
    """
    names = f" ({listing(source.genes.symbols[c] for c in columns)})" if len(columns) else ""
    if len(columns) < 4:  # a target and the default three predictors
        return f"does not work, too few usable genes: {len(columns)}{names}"
    if sure:
        return f"works, {len(columns):,} usable genes{names}"
    return f"may work, at most {len(columns):,} genes (not all controls were read){names}"
