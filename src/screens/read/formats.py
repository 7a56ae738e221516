"""One reader for each format. Each returns a `LazyAnnData`, and leaves its input as it is."""

import errno
import zipfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import pandas as pd
from anndata import AnnData

from ...errors import InputError
from ...settings.dataset import ReadOptions
from .. import ENDINGS
from ..changing import unchanged
from .cell_table import CellTable, plain_table, read_parquet, split_table
from .delimited import read_delimited
from .matrix import Matrix
from .obs import plain_frame
from .published_tables import is_light_tunnel, read_light_tunnel
from .stores import (
    UNS_KEYS,
    LazyAnnData,
    from_modalities,
    from_mudata,
    from_store,
    is_anndata,
    load_plugins,
    modalities,
    obsm_tables,
)
from .unsupported_formats import is_cell_ranger_part, unknown_file, unknown_folder, unknown_hdf5

CAUSALBENCH_ARRAYS = ("expression_matrix", "var_names", "interventions")
ZARR_MARKS = ("zarr.json", ".zgroup")
Data = Any  # a Path, an AnnData, a MuData or a DataFrame
# From a path and the options to the opened screen. What must stay open goes on the stack.
Reader = Callable[[Path, ReadOptions, ExitStack], LazyAnnData]


@contextmanager
def open_screen(data: Data, options: ReadOptions) -> Iterator[LazyAnnData]:
    """Yield the parts of a file, an AnnData or a data frame, readable within the block."""
    with ExitStack() as stack:
        if isinstance(data, AnnData):
            yield from_anndata(data)
        elif is_mudata(data):
            parts = {name: from_anndata(cells) for name, cells in data.mod.items()}
            yield from_modalities(parts, data.obs, lambda: data.obsm, options.matrix)
        elif isinstance(data, pd.DataFrame):
            yield _from_table(split_table(plain_table(data), options))
        else:
            read = _reader_for(data)
            with unchanged(data):
                yield read(data, options, stack)


def is_mudata(data: Data) -> bool:
    """Whether it is a MuData in memory. Its package need not be installed otherwise."""
    return isinstance(getattr(data, "mod", None), Mapping)


def from_anndata(cells: AnnData) -> LazyAnnData:
    """The parts of an AnnData, in memory or backed."""
    if cells.isbacked:
        import hdf5plugin  # noqa: F401
    elements = {"X": cells.X, "raw/X": None if cells.raw is None else cells.raw.X}
    elements |= {f"layers/{name}": cells.layers[name] for name in cells.layers if name}
    if not isinstance(cells.obs, pd.DataFrame) or any(map(_is_sparse_dask, elements.values())):
        raise InputError(
            "It is lazy, as `read_lazy` and sparse dask arrays are. Pass the path of its file, "
            "which is streamed, or else what `.to_memory()` returns."
        )
    return LazyAnnData(
        plain_frame(cells.obs),
        {name: Matrix.of(element) for name, element in elements.items() if element is not None},
        lambda name: cells.raw.var if name == "raw/X" else cells.var,
        {key: cells.uns[key] for key in UNS_KEYS if key in cells.uns},
        other_matrices=lambda: obsm_tables(cells.obsm),
    )


def _is_sparse_dask(element: Any) -> bool:
    return hasattr(element, "dask") and hasattr(element[:1, :1].compute(), "tocsr")


def _from_table(table: CellTable) -> LazyAnnData:
    matrices = {"X": Matrix(table.values.to_numpy())}
    var = pd.DataFrame(index=table.values.columns)
    return LazyAnnData(plain_frame(table.obs), matrices, lambda _: var, notes=table.notes)


def _read_hdf5(path: Path, options: ReadOptions, stack: ExitStack) -> LazyAnnData:
    if not h5py.is_hdf5(path):
        raise InputError(
            "It is not an HDF5 file, as an .h5ad file must be; a failed download often leaves a "
            "web page instead. Download it again, or give it the ending of its real format."
        )
    try:
        file = stack.enter_context(h5py.File(path, "r"))
    except OSError as error:
        if error.errno == errno.EAGAIN:
            raise InputError(
                "Another program has it open for writing. Let that finish, or close the file "
                "there, and run again."
            ) from error
        if "unable to lock" in str(error):
            raise InputError(
                "Its file system cannot lock files, as some network drives cannot. The file is "
                "fine. Set the environment variable HDF5_USE_FILE_LOCKING=FALSE and run again."
            ) from error
        raise InputError(
            f"It is truncated, damaged or being written ({error}). Copy or download it again."
        ) from error
    load_plugins(file)
    if modalities(file):
        return from_mudata(file, options.matrix)
    if not is_anndata(file):
        raise unknown_hdf5(file)
    return from_store(file)


def _read_zarr(path: Path, options: ReadOptions, stack: ExitStack) -> LazyAnnData:
    import zarr  # slow to load, and few screens need it

    try:
        store = zarr.open_group(path, mode="r", use_consolidated=False)
        if modalities(store):
            return from_mudata(store, options.matrix)
        if is_anndata(store):
            return from_store(store)
    except InputError:
        raise
    except (OSError, KeyError, ValueError, RuntimeError) as error:
        raise InputError(
            f"It is not a whole Zarr store ({error}). Copy the folder again, with its hidden files."
        ) from error
    raise InputError("It is a Zarr store without obs and var. Save the screen with `write_zarr`.")


def _read_text(path: Path, options: ReadOptions, stack: ExitStack) -> LazyAnnData:
    return _from_table(split_table(read_delimited(path), options))


def _read_parquet(path: Path, options: ReadOptions, stack: ExitStack) -> LazyAnnData:
    return _from_table(split_table(plain_table(read_parquet(path)), options))


def _read_causalbench(path: Path, options: ReadOptions, stack: ExitStack) -> LazyAnnData:
    try:
        with np.load(path, allow_pickle=False) as arrays:
            values, genes, labels = (arrays[name] for name in CAUSALBENCH_ARRAYS)
            obs = pd.DataFrame({"interventions": labels}, index=arrays.get("cell_barcode"))
        return _from_table(CellTable(pd.DataFrame(values, obs.index, genes), obs, ()))
    except (KeyError, ValueError, OSError, zipfile.BadZipFile) as error:
        raise InputError(
            f"It is not a whole CausalBench file ({error}). That holds the plain arrays "
            f"{', '.join(CAUSALBENCH_ARRAYS)}, without pickled objects."
        ) from error


READERS: dict[str, Reader] = {
    "hdf5": _read_hdf5,
    "mudata": _read_hdf5,
    "zarr": _read_zarr,
    "text": _read_text,
    "parquet": _read_parquet,
    "causalbench": _read_causalbench,
}


def _reader_for(path: Path) -> Reader:
    if path.is_dir():
        if path.suffix.lower() == ".zarr" or any((path / mark).exists() for mark in ZARR_MARKS):
            return _read_zarr
        raise unknown_folder(path)
    if not path.is_file():
        raise InputError("There is no such file. Check the path.")
    if path.stat().st_size == 0:
        raise InputError("The file is empty. Copy or download it again.")
    if h5py.is_hdf5(path):
        return _read_hdf5
    if is_light_tunnel(path):
        return lambda *_: from_anndata(read_light_tunnel(path))
    for name, endings in ENDINGS.items():
        if path.name.lower().endswith(endings) and not is_cell_ranger_part(path):
            return READERS[name]
    raise unknown_file(path)
