"""From a user's file to `screen.h5ad`, in one pass over the matrix."""

import logging
import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import pandas as pd
from anndata.io import write_elem

from ..files import PathLike, atomic
from ..tables import write_tsv
from . import obs
from .matrix import Array, Matrix
from .normalise import normalised_blocks
from .options import Filters, ReadOptions
from .rpe1_small import read_rpe1_small
from .scan import Shortlist, scan
from .screen import FORMAT_VERSION, Screen
from .selection import Selection, label_tests, own_cells, select
from .source import Source, open_source
from .strong import strong_perturbations
from .tables import screen_tables
from .values import COUNTS

log = logging.getLogger(__name__)

# A larger normalised screen keeps only its perturbed genes, as raw counts do.
KEEP_ALL_VALUES = 1 << 29


def preprocess(
    path: Path,
    screen: PathLike,
    options: ReadOptions,
    filters: Filters,
    inputs: pd.DataFrame | None = None,
    table: pd.DataFrame | None = None,
) -> tuple[Selection, bool]:
    """Write the screen. Returns what was kept, and whether the source says it is simulated."""
    with (
        atomic(screen) as scratch,
        open_source(path, options, scratch.parent, table) as source,
        h5py.File(scratch, "w", locking=False) as spill,
    ):
        scratch.unlink()  # the spill lives on without a name, so not even a kill leaves it behind
        for note in source.notes:
            log.info("%s: %s", path.name, note)
        shortlist = _shortlist(source, filters, spill)
        found = scan(source, filters.knockdown_percentile, shortlist)
        selection = select(source, found, filters)
        with h5py.File(scratch, "w", locking=False) as file:
            _write(file, source, shortlist, selection, found.totals[selection.keep])
            history = file["uns/robid"].create_group("history")
            obs.encode(history, "dict", "0.1.0")
            obs.write_frame(history, "steps", selection.steps)
            if inputs is not None:
                obs.write_frame(history, "inputs", inputs)
            if filters.strong_perturbations is not None:
                write_elem(history, "strong_perturbations", len(filters.strong_perturbations))
        return selection, source.simulated


def preprocess_dataset(
    files: Mapping[str, Mapping[str, Any]],
    options: ReadOptions,
    settings: Mapping[str, Any],
    outputs: Mapping[str, PathLike],
) -> None:
    """The workflow's stage. `files` holds the receipts of the `source` and the `strong` table."""
    strong = None
    if "strong" in files:
        strong = strong_perturbations(Path(files["strong"]["file"]), settings["sheet"])
    filters = Filters(strong, **settings["filters"])
    source = Path(files["source"]["file"])
    table = None
    if "test_cells" in files:
        test = Path(files["test_cells"]["file"])
        table = read_rpe1_small(source, test, settings.get("restore_zeros", False))
    hashes = [(Path(file["file"]).name, file["bytes"], file["sha256"]) for file in files.values()]
    inputs = pd.DataFrame(hashes, columns=["file", "bytes", "sha256"])
    preprocess(source, outputs["screen"], options, filters, inputs, table)
    screen = Screen.read(Path(outputs["screen"]))
    tables = screen_tables(screen, settings["expected"])
    for output, name in (("steps", "preprocessing"), ("known", "known_figures"), ("inputs",) * 2):
        write_tsv(outputs[output], tables[name], screen.simulated)


def _keeps_all_genes(source: Source) -> bool:
    return source.values != COUNTS and math.prod(source.matrix.shape) <= KEEP_ALL_VALUES


def _shortlist(source: Source, filters: Filters, spill: h5py.File) -> Shortlist:
    cells = np.logical_and.reduce(list(label_tests(source.labels, filters).values()))
    enough = own_cells(source.labels, source.matrix.shape[1], cells) >= filters.min_cells
    columns = np.flatnonzero(enough | _keeps_all_genes(source))
    values = spill.create_dataset("X", (cells.sum(), len(columns)), source.matrix.dtype)
    return Shortlist(cells, columns, values)


def _write(
    file: h5py.File, source: Source, shortlist: Shortlist, selection: Selection, totals: Array
) -> None:
    rows, counts = np.flatnonzero(selection.keep), source.values == COUNTS
    columns = np.flatnonzero(selection.genes["perturbed"] | _keeps_all_genes(source))
    listed = Matrix(shortlist.values)
    within = (
        np.flatnonzero(selection.keep[shortlist.cells]),
        np.searchsorted(shortlist.columns, columns),
    )
    about: dict[str, Any] = {
        "format_version": FORMAT_VERSION,
        "values": source.values,
        "matrix": source.matrix_name,
        "notes": np.array(source.notes, dtype=object),
    }
    added = {"source_row": rows}
    if counts:
        about["target_sum"] = target_sum = float(np.median(totals))
        added |= {"total_counts": totals, "size_factor": totals / target_sum}
        blocks = normalised_blocks(listed, *within, totals, target_sum)
    else:
        blocks = listed.gather(*within)

    obs.encode(file, "anndata", "0.1.0")
    precision = np.float32 if counts else np.result_type(source.matrix.dtype, np.float32)
    x = file.create_dataset("X", (len(rows), len(columns)), precision)
    obs.encode(x, "array")
    done = 0
    for block in blocks:
        x[done : done + len(block)] = block
        done += len(block)
    obs.write_frame(file, "var", selection.genes.iloc[columns])
    present = np.flatnonzero(source.labels.counts(selection.keep))
    _write_obs(file.create_group("obs"), source, selection.keep, present, added)
    write_elem(file, "uns", {"robid": about} | ({"simulated": True} if source.simulated else {}))
    obs.write_frame(file["uns/robid"], "measured", selection.genes)
    aims = [
        (source.labels.names[code], source.genes.ids[column] if column >= 0 else "")
        for code in present
        for column in source.labels.targets[code]
    ]
    obs.write_frame(file["uns/robid"], "aims", pd.DataFrame(aims, columns=["perturbation", "gene"]))


def _write_obs(
    group: h5py.Group, source: Source, keep: Array, present: Array, added: dict[str, Array]
) -> None:
    names = np.array(source.labels.names, dtype=object)[present]
    codes = np.searchsorted(present, source.labels.codes[keep]).astype(np.int32)
    write_elem(obs.categorical_group(group, "perturbation", names, False), "codes", codes)
    for name, values in added.items():
        write_elem(group, name, values)
    columns, index = ["perturbation", *added], obs.index_name(source.obs)
    obs.copy_rows(source.obs, index, keep, group, index)
    for name in obs.column_names(source.obs):
        new_name = name
        while new_name in group:
            new_name = f"source_{new_name}"
        obs.copy_rows(source.obs, name, keep, group, new_name)
        columns.append(new_name)
    obs.finish_frame(group, index, columns)
