"""Make `screen.h5ad` from a user's files, in one pass over the matrix."""

import logging
import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import pandas as pd
from anndata import AnnData

from ..files.writing import atomic, read_size_and_time
from ..settings.dataset import Preprocessing
from .by_gene import choose_chunk_shape, write_rows
from .checks import check_screen, tabulate_labels
from .filters import apply_filters, filter_by_label
from .identity import hash_sample
from .normalise import common_total, sum_without_logs
from .published import convert_source, read_strong_perturbations
from .read.formats import Data
from .read.matrix import Array, Block, Matrix, take_dense
from .read.obs import make_storable, write_elements
from .read.values import COUNTS
from .scan import scan_cells
from .screen import EXPM1_SUM, FORMAT_VERSION, normalise_blocks
from .source import Source, open_source

log = logging.getLogger(__name__)

# A larger normalised screen keeps only its perturbed genes, as raw counts do.
KEEP_ALL_VALUES = 1 << 29
# From a shape and a type to an empty array, in memory or in a file.
Allocate = Callable[[tuple[int, int], np.dtype[Any]], Any]


@dataclass(frozen=True)
class PreprocessingRequest:
    """All that preprocessing needs beside the data.

    `strong` has the symbols of the only perturbations to keep, and `inputs` is the table of input
    files. Without `stores_values` the screen has its cells, labels and checks, but no column of X.
    """

    settings: Preprocessing
    strong: frozenset[str] | None = None
    inputs: pd.DataFrame | None = None
    stores_values: bool = True


def build_request(
    sources: Mapping[str, Data], hashes: Mapping[str, str], settings: Preprocessing, sheet: str
) -> tuple[Data, PreprocessingRequest]:
    """Read a dataset's companion files, and return the data to preprocess with their request.

    `sources` has the `source` and any of `COMPANIONS` by role, and `hashes` each file's SHA-256.
    `sheet` is the one to read in the table of strong perturbations.
    """
    rows = [
        (file.name, read_size_and_time(file)[0], hashes[role])
        if role in hashes
        else (file.name if isinstance(file, Path) else "(in memory)", None, None)
        for role, file in sources.items()
    ]
    data = convert_source(sources, hashes.get("source"), settings.restore_zeros)
    strong = None
    if "strong" in sources:
        strong = read_strong_perturbations(Path(sources["strong"]), sheet)
    return data, PreprocessingRequest(
        settings, strong, pd.DataFrame(rows, columns=["file", "bytes", "sha256"])
    )


def write_screen(data: Data, request: PreprocessingRequest, path: Path) -> None:
    """Preprocess the data and write them to `path` atomically, without holding X in memory."""
    with (
        atomic(path) as scratch,
        open_source(data, request.settings, scratch.parent) as source,
        h5py.File(scratch, "w", locking=False) as spill,
    ):
        scratch.unlink()  # the spill lives on without a name, so not even a kill leaves it behind
        with h5py.File(scratch, "w", locking=False) as file:

            def allocate(shape: tuple[int, int], dtype: np.dtype[Any]) -> h5py.Dataset:
                return file.create_dataset("X", shape, dtype, chunks=choose_chunk_shape(*shape))

            x, parts = _preprocess(source, request, partial(spill.create_dataset, "X"), allocate)
            x.attrs.update({"encoding-type": "array", "encoding-version": "0.2.0"})
            write_elements(file, **parts)


def preprocess_in_memory(data: Data, request: PreprocessingRequest) -> AnnData:
    """Open and preprocess the data, and return what `screen.h5ad` would hold."""
    with open_source(data, request.settings) as source:
        return preprocess_source(source, request)


def preprocess_source(source: Source, request: PreprocessingRequest) -> AnnData:
    """Preprocess a source that is open already, and return what `screen.h5ad` would hold."""
    x, parts = _preprocess(source, request, np.empty, np.empty)
    return AnnData(x, **parts)


def _preprocess(
    source: Source, request: PreprocessingRequest, allocate_spill: Allocate, allocate_x: Allocate
) -> tuple[Any, dict[str, Any]]:
    """Filter, normalise and check a source. Return the screen's X, and its `obs`, `var` and `uns`.

    The two functions allocate arrays, in memory or in a file: one for X, and one for the "spill",
    which holds the raw values that may pass the filters until the pass is over.
    """
    for note in source.notes:
        log.info(note)
    # The values that may pass the filters are copied on the way, which spares a second pass.
    may_stay = np.logical_and.reduce(list(filter_by_label(source, request.strong).values()))
    perturbed_cells = source.labels.cells_per_gene(source.matrix.shape[1], may_stay)
    shortlist = _choose_columns(source, request, perturbed_cells >= request.settings.min_cells)
    spill = allocate_spill((may_stay.sum(), len(shortlist)), source.matrix.dtype)
    counts = source.values == COUNTS
    total = None if counts else _find_common_total(source)
    # Without a total, a study needs each cell's sum over all genes, also those that are not stored.
    # A stored screen that is read again may have that sum already.
    drops_genes = request.stores_values and not _keeps_all_genes(source)
    needs_sums = drops_genes and not (counts or total or EXPM1_SUM in source.obs)
    sums = np.empty(len(may_stay)) if needs_sums else None
    passing = _read_and_copy(source.matrix, may_stay, shortlist, spill, sums)
    scanned = scan_cells(source, passing, len(may_stay), request.settings.knockdown_percentile)
    keep, genes, steps = apply_filters(source, scanned, request.settings, request.strong)
    rows = np.flatnonzero(keep)
    totals = scanned.totals[rows]
    perturbed = genes["perturbed"].to_numpy()
    columns = _choose_columns(source, request, perturbed)
    blocks = Matrix(spill).gather(np.flatnonzero(keep[may_stay]), shortlist.searchsorted(columns))
    history: dict[str, Any] = {
        "steps": make_storable(steps),
        "checks": make_storable(check_screen(source, scanned.sample, keep, perturbed)),
        "labels": make_storable(tabulate_labels(source, scanned.sample)),
        "source_sample": hash_sample(source.matrix),
    }
    if request.inputs is not None:
        history["inputs"] = make_storable(request.inputs)
    if request.strong is not None:
        history["strong_perturbations"] = len(request.strong)
    about: dict[str, Any] = {
        "format_version": FORMAT_VERSION,
        "values": source.values,
        "matrix": source.matrix_name,
        "notes": np.array(source.notes, dtype=object),
        "measured": make_storable(genes),
        "history": history,
    }
    added: dict[str, Array] = {"source_row": rows}
    if counts:
        about["target_sum"] = target_sum = float(np.median(totals))
        added |= {"total_counts": totals, "size_factor": totals / target_sum}
        blocks = normalise_blocks(blocks, totals, target_sum)
    elif total:
        about["common_total"] = total
    elif sums is not None:
        added[EXPM1_SUM] = sums[rows]

    precision = np.result_type(np.float32 if counts else source.matrix.dtype, np.float32)
    x = allocate_x((len(rows), len(columns)), precision)
    write_rows(x, blocks if len(columns) else ())
    present = np.unique(source.environments.codes[keep])
    about["aims"] = make_storable(_tabulate_aims(source, present))
    obs, copied = _build_obs(source, rows, present, added)
    column_of_role = {"batch": source.batch, "guide": source.labels.guide_column}
    about["columns"] = {role: copied[name] for role, name in column_of_role.items() if name}
    uns: dict[str, Any] = {"robid": about}
    if source.simulated:
        uns["simulated"] = True
    return x, {"obs": obs, "var": make_storable(genes.iloc[columns]), "uns": uns}


def _find_common_total(source: Source) -> float | None:
    """Return the total to which a source of logs was scaled, if its cells or its record show it."""
    some_cells = source.matrix.sample_cells(np.arange(source.matrix.shape[1]), each=32)
    return common_total(some_cells) or source.total


def _keeps_all_genes(source: Source) -> bool:
    """Return whether the source is normalised already, and small enough to be stored whole."""
    return source.values != COUNTS and math.prod(source.matrix.shape) <= KEEP_ALL_VALUES


def _choose_columns(source: Source, request: PreprocessingRequest, perturbed: Array) -> Array:
    """Return the columns to store: all of a small normalised screen, or else the
    `perturbed` ones.
    """
    if not request.stores_values:
        return np.zeros(0, int)
    if _keeps_all_genes(source):
        return np.arange(len(perturbed))
    return np.flatnonzero(perturbed)


def _read_and_copy(
    matrix: Matrix, cells: Array, columns: Array, into: h5py.Dataset | Array, sums: Array | None
) -> Iterator[tuple[slice, Block]]:
    """Yield the matrix's blocks, and copy the `columns` of the masked `cells` to `into` on the way.

    If `sums` is given, it is filled with each cell's sum over all genes, with the logs undone.
    """
    copied = 0
    for rows, block in matrix.blocks():
        values = take_dense(block, np.flatnonzero(cells[rows]), columns)
        into[copied : copied + len(values)] = values
        copied += len(values)
        if sums is not None:
            sums[rows] = sum_without_logs(block)
        yield rows, block


def _tabulate_aims(source: Source, present: Array) -> pd.DataFrame:
    """Return a table with a row for each `present` environment and each gene that it perturbs.

    Under `split_by`, the column `pooled` names the perturbation that the environment is a part of.
    """
    labels = source.labels
    environments = source.environments
    rows = [
        (environments.names[code], source.genes.ids[gene] if gene >= 0 else "", labels.names[label])
        for code, label in zip(present, environments.pooled[present], strict=True)
        for gene in labels.targets[label]
    ]
    aims = pd.DataFrame(rows, columns=["perturbation", "gene", "pooled"])
    return aims if source.options.split_by else aims.drop(columns="pooled")


def _build_obs(
    source: Source, rows: Array, present: Array, added: dict[str, Array]
) -> tuple[pd.DataFrame, dict[str, str]]:
    """Return the screen's `obs`, and the heading that each column of the source has in it.

    A source's column gets the prefix `source_` if one of robid's own has its heading.
    """
    names = np.array(source.environments.names, dtype=object)[present]
    codes = np.searchsorted(present, source.environments.codes[rows])
    columns = {"perturbation": pd.Categorical.from_codes(codes, names), **added}
    index_name = None if source.obs.index.name in columns else source.obs.index.name
    copied = {}
    for name, column in source.obs.items():
        copied[name] = name
        while copied[name] in columns or copied[name] == index_name:
            copied[name] = f"source_{copied[name]}"
        columns[copied[name]] = column.array[rows]
    obs = make_storable(pd.DataFrame(columns, source.obs.index[rows], copy=False))
    obs.index.name = index_name
    return obs, copied
