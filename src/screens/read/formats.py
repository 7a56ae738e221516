"""Read a file or an object of any supported format as a `LazyAnnData`, without changing it."""

import errno
import zipfile
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import h5py
import hdf5plugin  # noqa: F401 (it registers its compression filters)
import numpy as np
import pandas as pd
from anndata import AnnData

from ...errors import InputError
from ...settings.dataset import ReadOptions
from .. import ENDINGS
from ..changing import require_unchanged
from .cell_table import ExpectedColumns, flatten_table, from_table, read_parquet, split_table
from .delimited import read_delimited
from .matrix import Matrix
from .obs import make_storable
from .stores import LazyAnnData, from_container, from_modalities, refuse_nested, to_cell_matrices

CAUSALBENCH_ARRAYS = ("expression_matrix", "var_names", "interventions")
ZARR_MARKS = ("zarr.json", ".zgroup")
Data = Any  # a Path, an AnnData, a MuData or a DataFrame


def read_data(
    data: Data, options: ReadOptions, expected: ExpectedColumns, stack: ExitStack
) -> LazyAnnData:
    """Return a file, an AnnData, a MuData or a data frame as a `LazyAnnData`.

    A file stays open, and its matrices readable, until `stack` is closed. Closing it raises
    `InputError` if the file has changed in the meantime.
    """
    if isinstance(data, AnnData):
        return from_anndata(data)
    if is_mudata(data):
        refuse_nested([name for name, cells in data.mod.items() if is_mudata(cells)])
        parts = {name: from_anndata(cells) for name, cells in data.mod.items()}
        return from_modalities(parts, data.obs, lambda: data.obsm, options.matrix, data.axis)
    if isinstance(data, pd.DataFrame):
        return split_table(flatten_table(data), options, expected)
    if not data.exists():
        raise InputError("There is no such file. Check the path.")
    stack.enter_context(require_unchanged(data))
    stored = _read_path(data, options, expected, stack)
    if stored is None:
        raise InputError(_explain_unreadable(data))
    return stored


def is_mudata(data: Data) -> bool:
    """Return whether the object is a MuData, without importing that optional package."""
    return isinstance(getattr(data, "mod", None), Mapping)


def from_anndata(cells: AnnData) -> LazyAnnData:
    """Return an AnnData, in memory or backed by a file, as a `LazyAnnData`.

    One from `read_lazy`, or with sparse dask arrays, is refused.
    """
    elements = {"X": cells.X, "raw/X": None if cells.raw is None else cells.raw.X}
    elements |= {f"layers/{name}": cells.layers[name] for name in cells.layers if name}
    if not isinstance(cells.obs, pd.DataFrame) or any(map(_is_sparse_dask, elements.values())):
        raise InputError(
            "It is lazy, as `read_lazy` and sparse dask arrays are. Pass the path of its file, "
            "which is streamed, or else what `.to_memory()` returns."
        )
    return LazyAnnData(
        make_storable(cells.obs),
        {name: Matrix.wrap(element) for name, element in elements.items() if element is not None},
        lambda name: cells.raw.var if name == "raw/X" else cells.var,
        cells.uns,
        other_matrices=lambda: to_cell_matrices(cells.obsm),
    )


def _is_sparse_dask(element: Any) -> bool:
    """Return whether a matrix is a dask array whose chunks are sparse."""
    return hasattr(element, "dask") and hasattr(element[:1, :1].compute(), "tocsr")


def _read_path(
    path: Path, options: ReadOptions, expected: ExpectedColumns, stack: ExitStack
) -> LazyAnnData | None:
    """Read a file or folder with the reader for its format. Return None if it is no known format.

    A file that must stay open is put on the `stack`.
    """
    name = path.name.lower()
    if path.is_dir():
        marked = any((path / mark).exists() for mark in ZARR_MARKS)
        return _read_zarr(path, options) if marked or name.endswith(ENDINGS["zarr"]) else None
    if path.stat().st_size == 0:
        raise InputError("The file is empty. Copy or download it again.")
    if h5py.is_hdf5(path):
        return from_container(stack.enter_context(_open_hdf5(path)), options.matrix)
    if name.endswith(ENDINGS["text"]):
        table, written = read_delimited(path)
        return split_table(table, options, expected, written)
    if name.endswith(ENDINGS["parquet"]):
        return split_table(flatten_table(read_parquet(path)), options, expected)
    return _read_causalbench(path) if name.endswith(ENDINGS["causalbench"]) else None


def _explain_unreadable(path: Path) -> str:
    """Return the error message, with remedies, for a path that no reader recognised."""
    if path.name.lower().endswith(ENDINGS["hdf5"] + ENDINGS["mudata"]) and not h5py.is_hdf5(path):
        return (
            "It is not an HDF5 file, as an .h5ad file must be; a failed download often leaves a "
            "web page instead. Download it again, or give it the ending of its real format."
        )
    usual = ", ".join(endings[0] for endings in ENDINGS.values())
    return (
        f"It is {'a folder, and ' if path.is_dir() else ''}not a known format. Give the path of "
        f"one screen ({usual}). Unpack an archive first. If anndata wrote it before version 0.7, "
        "read and save it with a newer one. Export a Seurat object with the lines under "
        '"From Seurat" in docs/data.md. A count matrix of Cell Ranger has no perturbation '
        "labels: read it with `scanpy.read_10x_mtx` or `read_10x_h5`, add each cell's guide as a "
        "column of `obs` (`feature_call` in crispr_analysis/protospacer_calls_per_cell.csv), and "
        "save it with `write_h5ad`."
    )


def _open_hdf5(path: Path, locking: bool | None = None) -> h5py.File:
    """Open an HDF5 file for reading, or raise `InputError` if it is locked or damaged.

    Where the file system cannot lock files, as some network drives cannot, it is opened without a
    lock. `require_unchanged` still notices a program that writes it.
    """
    try:
        return h5py.File(path, "r", locking=locking)
    except OSError as error:
        if error.errno == errno.EAGAIN:
            raise InputError(
                "Another program has it open for writing. Let that finish, or close the file "
                "there, and run again."
            ) from error
        if "unable to lock" in str(error) and locking is None:
            return _open_hdf5(path, locking=False)
        raise InputError(
            f"It is truncated, damaged or being written ({error}). Copy or download it again."
        ) from error


def _read_zarr(path: Path, options: ReadOptions) -> LazyAnnData | None:
    """Return the AnnData or MuData in a Zarr folder, or None if it holds neither."""
    import zarr  # slow to load, and few screens need it

    try:
        store = zarr.open_group(path, mode="r", use_consolidated=False)
        return from_container(store, options.matrix)
    except InputError:
        raise
    except (OSError, KeyError, ValueError, RuntimeError) as error:
        raise InputError(
            f"It is not a whole Zarr store ({error}). Copy the folder again, with its hidden files."
        ) from error


def _read_causalbench(path: Path) -> LazyAnnData:
    """Return the cells in an .npz file as CausalBench saves it, with labels in `interventions`."""
    try:
        # NumPy would leave a damaged file open.
        with path.open("rb") as file, np.load(file, allow_pickle=False) as arrays:
            values, genes, labels = (arrays[name] for name in CAUSALBENCH_ARRAYS)
            obs = pd.DataFrame({"interventions": labels}, index=arrays.get("cell_barcode"))
        return from_table(pd.DataFrame(values, obs.index, genes), obs)
    except (KeyError, ValueError, TypeError, OSError, zipfile.BadZipFile) as error:
        raise InputError(
            f"It is not a whole CausalBench file ({error}). If it was cut short, copy it again. "
            f"Otherwise save the arrays {', '.join(CAUSALBENCH_ARRAYS)} with `numpy.savez`. "
            "Pickled objects are not read, so convert names with `.astype(str)` first."
        ) from error
