"""From a user's files to `screen.h5ad`, in one pass over the matrix."""

import logging
import math
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import pandas as pd
from anndata.io import write_elem

from ..files.writing import atomic, size_and_time
from ..settings.dataset import Preprocessing
from .by_gene import chunks_by_gene, write_rows
from .checks import check_screen, label_table
from .filters import Selection, cells_per_gene, label_tests, select
from .read import obs
from .read.formats import Data
from .read.matrix import Array, Matrix
from .read.published_tables import read_rpe1_small, strong_perturbations
from .read.stores import in_memory
from .read.values import COUNTS
from .scan import Shortlist, scan
from .screen import FORMAT_VERSION, normalised_blocks
from .source import Source, open_source

log = logging.getLogger(__name__)

# A larger normalised screen keeps only its perturbed genes, as raw counts do.
KEEP_ALL_VALUES = 1 << 29


@dataclass(frozen=True)
class PreprocessingRequest:
    """The settings, the symbols of the `strong` perturbations, and the table of input files.

    Without `stores_values` the screen has its cells, labels and checks, but no column of X.
    """

    settings: Preprocessing
    strong: frozenset[str] | None = None
    inputs: pd.DataFrame | None = None
    stores_values: bool = True


def prepare(
    sources: Mapping[str, Data], hashes: Mapping[str, str], settings: Preprocessing, sheet: str
) -> tuple[Data, PreprocessingRequest]:
    """The data to preprocess, and the request that goes with them.

    `sources` has the `source` and any of `COMPANIONS` by role, and `hashes` each file's.
    """
    rows = [
        (file.name, size_and_time(file)[0], hashes[role])
        if role in hashes
        else (file.name if isinstance(file, Path) else "(in memory)", None, None)
        for role, file in sources.items()
    ]
    data, strong = sources["source"], None
    if "test_cells" in sources:
        data = read_rpe1_small(data, sources["test_cells"], settings.restore_zeros)
    if "strong" in sources:
        strong = strong_perturbations(Path(sources["strong"]), sheet)
    return data, PreprocessingRequest(
        settings, strong, pd.DataFrame(rows, columns=["file", "bytes", "sha256"])
    )


def write_screen(data: Data, request: PreprocessingRequest, path: Path) -> None:
    with (
        atomic(path) as scratch,
        open_source(data, request.settings, scratch.parent) as source,
        h5py.File(scratch, "w", locking=False) as spill,
    ):
        scratch.unlink()  # the spill lives on without a name, so not even a kill leaves it behind
        with h5py.File(scratch, "w", locking=False) as file:
            _preprocess(source, request, file, spill, by_gene=True)


def screen_in_memory(data: Data, request: PreprocessingRequest) -> h5py.File:
    """The preprocessed screen, as an open HDF5 file in memory."""
    file = in_memory()
    with open_source(data, request.settings) as source, in_memory() as spill:
        _preprocess(source, request, file, spill, by_gene=False)
    return file


def _preprocess(
    source: Source, request: PreprocessingRequest, file: h5py.File, spill: h5py.File, by_gene: bool
) -> None:
    for note in source.notes:
        log.info(note)
    shortlist = _shortlist(source, request, spill)
    scanned = scan(source, request.settings.knockdown_percentile, shortlist)
    selection = select(source, scanned, request.settings, request.strong)
    _write(file, source, request, shortlist, selection, scanned.totals[selection.keep], by_gene)
    history = file["uns/robid"].create_group("history")
    obs.encode(history, "dict", "0.1.0")
    obs.write_frame(history, "steps", selection.steps)
    obs.write_frame(history, "checks", check_screen(source, scanned.sample))
    obs.write_frame(history, "labels", label_table(source, scanned.sample))
    if request.inputs is not None:
        obs.write_frame(history, "inputs", request.inputs)
    if request.strong is not None:
        write_elem(history, "strong_perturbations", len(request.strong))


def _stored_columns(source: Source, request: PreprocessingRequest, perturbed: Array) -> Array:
    """All columns of a small normalised screen, and otherwise those in the mask `perturbed`."""
    if not request.stores_values:
        return np.zeros(0, int)
    if source.values != COUNTS and math.prod(source.matrix.shape) <= KEEP_ALL_VALUES:
        return np.arange(len(perturbed))
    return np.flatnonzero(perturbed)


def _shortlist(source: Source, request: PreprocessingRequest, spill: h5py.File) -> Shortlist:
    cells = np.logical_and.reduce(list(label_tests(source, request.strong).values()))
    enough = (
        cells_per_gene(source.labels, source.matrix.shape[1], cells) >= request.settings.min_cells
    )
    columns = _stored_columns(source, request, enough)
    values = spill.create_dataset("X", (cells.sum(), len(columns)), source.matrix.dtype)
    return Shortlist(cells, columns, values)


def _write(
    file: h5py.File,
    source: Source,
    request: PreprocessingRequest,
    shortlist: Shortlist,
    selection: Selection,
    totals: Array,
    by_gene: bool,
) -> None:
    rows, counts = np.flatnonzero(selection.keep), source.values == COUNTS
    columns = _stored_columns(source, request, selection.genes["perturbed"].to_numpy())
    shortlisted = Matrix(shortlist.values)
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
        blocks = normalised_blocks(shortlisted, *within, totals, target_sum)
    else:
        blocks = shortlisted.gather(*within)

    obs.encode(file, "anndata", "0.1.0")
    precision = np.float32 if counts else np.result_type(source.matrix.dtype, np.float32)
    shape = len(rows), len(columns)
    x = file.create_dataset(
        "X", shape, precision, chunks=chunks_by_gene(*shape) if by_gene else None
    )
    obs.encode(x, "array")
    if len(columns):
        write_rows(x, blocks)
    obs.write_frame(file, "var", selection.genes.iloc[columns])
    present = np.unique(source.environments.codes[selection.keep])
    copied = _write_obs(file.create_group("obs"), source, selection.keep, present, added)
    column_of_role = {"batch": source.batch, "guide": source.labels.guide_column}
    about["columns"] = {role: copied[name] for role, name in column_of_role.items() if name}
    uns: dict[str, Any] = {"robid": about}
    if source.simulated:
        uns["simulated"] = True
    write_elem(file, "uns", uns)
    obs.write_frame(file["uns/robid"], "measured", selection.genes)
    obs.write_frame(file["uns/robid"], "aims", _aims(source, present))


def _aims(source: Source, present: Array) -> pd.DataFrame:
    """A row for each environment and gene. Under `split_by`, siblings have the same `pooled`."""
    labels, environments = source.labels, source.environments
    rows = [
        (environments.names[code], source.genes.ids[gene] if gene >= 0 else "", labels.names[label])
        for code, label in zip(present, environments.pooled[present], strict=True)
        for gene in labels.targets[label]
    ]
    aims = pd.DataFrame(rows, columns=["perturbation", "gene", "pooled"])
    return aims if source.options.split_by else aims.drop(columns="pooled")


def _write_obs(
    group: h5py.Group, source: Source, keep: Array, present: Array, added: dict[str, Array]
) -> dict[str, str]:
    """Returns the name that each column of the source got."""
    names = np.array(source.environments.names, dtype=object)[present]
    codes = np.searchsorted(present, source.environments.codes[keep]).astype(np.int32)
    write_elem(obs.categorical_group(group, "perturbation", names, False), "codes", codes)
    for name, values in added.items():
        write_elem(group, name, values)
    copied, index = {}, obs.index_name(source.obs)
    obs.copy_rows(source.obs, index, keep, group, "_index" if index in group else index)
    for name in obs.column_names(source.obs):
        copied[name] = name
        while copied[name] in group:
            copied[name] = f"source_{copied[name]}"
        obs.copy_rows(source.obs, name, keep, group, copied[name])
    columns = ["perturbation", *added, *copied.values()]
    obs.finish_frame(group, "_index" if "_index" in group else index, columns)
    return copied
