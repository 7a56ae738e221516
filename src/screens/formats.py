"""Open any supported file in the layout of an .h5ad file, so that one reader serves them all."""

import errno
import io
import zipfile
from pathlib import Path

import h5py
import numpy as np
import pandas as pd

from ..errors import InputError
from .cell_table import CellTable, split_table
from .delimited import read_delimited
from .obs import write_frame
from .options import ReadOptions

TEXT_ENDINGS = (".csv", ".tsv", ".txt", ".tab")
CAUSALBENCH_ARRAYS = ("expression_matrix", "var_names", "interventions")


def open_as_h5ad(
    path: Path, options: ReadOptions, cells: pd.DataFrame | None = None
) -> tuple[h5py.File, tuple[str, ...]]:
    """The open file and notes on how it was read. Tables are converted in memory."""
    if not path.is_file():
        raise InputError("There is no such file. Check the path.")
    if path.stat().st_size == 0:
        raise InputError("The file is empty. Copy or download it again.")
    ending = path.suffix.lower()
    if ending in (".h5ad", ".h5") or h5py.is_hdf5(path):
        return _open_hdf5(path), ()
    if cells is not None:
        table = split_table(cells, options)
    elif ending == ".npz":
        table = _read_causalbench(path)
    elif ending in (".parquet", ".pq"):
        table = split_table(_read_parquet(path), options)
    elif ending in TEXT_ENDINGS:
        table = split_table(read_delimited(path), options)
    else:
        raise InputError(
            f"The ending {ending!r} is not a known format. Give an uncompressed .h5ad, .csv, "
            ".tsv, .parquet or CausalBench .npz file."
        )
    file = h5py.File(io.BytesIO(), "w")
    file["X"] = table.values.to_numpy()
    write_frame(file, "obs", table.obs)
    write_frame(file, "var", pd.DataFrame(index=table.values.columns))
    return file, table.notes


def _open_hdf5(path: Path) -> h5py.File:
    if not h5py.is_hdf5(path):
        raise InputError(
            "It is not an HDF5 file, as an .h5ad file must be; a failed download often leaves a "
            "web page instead. Download it again, or give it the ending of its real format."
        )
    try:
        file = h5py.File(path, "r")
    except OSError as error:
        if "unable to lock" in str(error) and error.errno != errno.EAGAIN:
            raise InputError(
                "Its file system cannot lock files, as some network drives cannot. The file is "
                "fine. Set the environment variable HDF5_USE_FILE_LOCKING=FALSE and run again."
            ) from error
        raise InputError(
            f"It is truncated, damaged or being written ({error}). Copy or download it again."
        ) from error
    if not all(isinstance(file.get(name), h5py.Group) for name in ("obs", "var")):
        file.close()
        raise InputError(
            "It is HDF5, but not an .h5ad file of anndata 0.7 or later. "
            "Load it with scanpy and save it with `write_h5ad`."
        )
    return file


def _read_parquet(path: Path) -> pd.DataFrame:
    try:
        table = pd.read_parquet(path)
    except (OSError, ValueError) as error:
        raise InputError(f"It is truncated or not Parquet ({error}). Copy it again.") from error
    return table if isinstance(table.index, pd.RangeIndex) else table.reset_index()


def _read_causalbench(path: Path) -> CellTable:
    try:
        with np.load(path, allow_pickle=False) as arrays:
            values, genes, labels = (arrays[name] for name in CAUSALBENCH_ARRAYS)
            obs = pd.DataFrame({"interventions": labels}, index=arrays.get("cell_barcode"))
        return CellTable(pd.DataFrame(values, obs.index, genes), obs, ())
    except (KeyError, ValueError, OSError, zipfile.BadZipFile) as error:
        raise InputError(
            f"It is not a whole CausalBench file ({error}). That holds the plain arrays "
            f"{', '.join(CAUSALBENCH_ARRAYS)}, without pickled objects."
        ) from error
