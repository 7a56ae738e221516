"""AnnData and MuData as they are stored, in an HDF5 file or a Zarr folder, and read on demand."""

import io
import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import h5py
import numpy as np
import pandas as pd
from anndata.io import read_elem

from ...errors import InputError, listing
from .features import OTHER_TYPE, RNA
from .matrix import Matrix
from .obs import read_frame, write_frame

Store = Any  # a group of h5py or of zarr


@dataclass(frozen=True)
class CellMatrix:
    """Numbers beside the expression, such as guide calls. `var` describes the columns."""

    values: Matrix
    cells: pd.Index
    var: pd.DataFrame


@dataclass(frozen=True)
class LazyAnnData:
    """The parts of an AnnData, none of them read yet.

    `matrices` are named "X", "raw/X" and "layers/NAME", and `var(name)` describes the columns of
    each. `obs` is laid out as in an .h5ad file, so that it can be read one column at a time.
    `uns` has only the keys of `UNS_KEYS`, and `notes` say how the file was read.
    `prefix` is the path of the modality that was taken from a MuData file, such as "mod/rna/".
    `other_matrices()` gives the tables in `obsm` and the other modalities' matrices, by path.
    """

    obs: h5py.Group
    matrices: Mapping[str, Matrix]
    var: Callable[[str], pd.DataFrame]
    uns: Mapping[str, Any] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    prefix: str = ""
    other_matrices: Callable[[], dict[str, CellMatrix]] = dict


UNS_KEYS = ("log1p", "robid", "simulated")


def in_memory() -> h5py.File:
    """A new, empty HDF5 file in memory."""
    return h5py.File(io.BytesIO(), "w")


def obs_group(frame: pd.DataFrame) -> h5py.Group:
    """The frame as an HDF5 group in memory, laid out as `obs` is in an .h5ad file."""
    file = in_memory()
    write_frame(file, "obs", frame)
    return file["obs"]


def from_store(store: Store) -> LazyAnnData:
    """The parts of an AnnData group."""
    obs = store["obs"] if isinstance(store, h5py.Group) else obs_group(_frame(store["obs"]))
    names = ["X", "raw/X", *(f"layers/{name}" for name in _members(store.get("layers")))]
    raw = "raw/var" if "var" in _members(store.get("raw")) else "var"
    if "X" not in _members(store.get("raw")):
        names.remove("raw/X")
    uns = _members(store.get("uns"))
    return LazyAnnData(
        obs,
        {name: Matrix(store[name]) for name in names if Matrix.is_one(store.get(name))},
        lambda name: _frame(store[raw if name == "raw/X" else "var"]),
        {key: _quietly(read_elem, store[f"uns/{key}"]) for key in UNS_KEYS if key in uns},
        other_matrices=lambda: obsm_tables(_obsm_frames(store)),
    )


def obsm_tables(obsm: Mapping[str, Any]) -> dict[str, CellMatrix]:
    """The entries that are data frames of numbers, by path."""
    return {
        f"obsm/{name}": CellMatrix(
            Matrix(frame.to_numpy(np.float32, na_value=np.nan)),
            frame.index,
            pd.DataFrame(index=frame.columns),
        )
        for name, frame in obsm.items()
        if isinstance(frame, pd.DataFrame)
        and frame.size
        and all(dtype.kind in "biuf" for dtype in frame.dtypes)
    }


def _obsm_frames(store: Store) -> dict[str, pd.DataFrame]:
    entries = {name: store[f"obsm/{name}"] for name in _members(store.get("obsm"))}
    return {name: _frame(entry) for name, entry in entries.items() if "column-order" in entry.attrs}


def is_anndata(store: Store) -> bool:
    """Whether the group has the `obs` and `var` of an AnnData."""
    return all(name in store and not hasattr(store[name], "dtype") for name in ("obs", "var"))


def modalities(store: Store) -> list[str]:
    """The names of the modalities of a MuData store. Any other store has none."""
    return [name for name in _members(store.get("mod")) if is_anndata(store[f"mod/{name}"])]


def from_mudata(store: Store, matrix: str | None) -> LazyAnnData:
    """The gene expression in a MuData group, as `from_modalities` gives it."""
    parts = {name: from_store(store[f"mod/{name}"]) for name in modalities(store)}
    shared = _frame(store["obs"]) if "obs" in store else pd.DataFrame()
    return from_modalities(parts, shared, lambda: _obsm_frames(store), matrix)


def from_modalities(
    parts: Mapping[str, LazyAnnData],
    shared_obs: pd.DataFrame,
    shared_obsm: Callable[[], Mapping[str, Any]],
    matrix: str | None,
) -> LazyAnnData:
    """The modality that holds gene expression, with all that the others know of its cells."""
    name = _expression_modality(parts, matrix)
    frames = {modality: _frame(part.obs) for modality, part in parts.items()}
    copies = [f"{modality}:{column}" for modality, frame in frames.items() for column in frame]
    obs = frames.pop(name)
    others = {"mudata": shared_obs.drop(columns=copies, errors="ignore")} | frames
    for origin, frame in others.items():
        if not frame.index.equals(obs.index):
            frame = frame[~frame.index.duplicated(keep=False)].reindex(obs.index)
        for heading, column in frame.items():
            if heading not in obs:
                obs[heading] = column.array
            elif not column.astype(object).equals(obs[heading].astype(object)):
                obs[f"{origin}:{heading}"] = column.array

    def other_matrices() -> dict[str, CellMatrix]:
        matrices = obsm_tables(shared_obsm())
        for modality, part in parts.items():
            tables = part.other_matrices()
            if modality != name:
                for path, values in part.matrices.items():
                    tables[path] = CellMatrix(values, frames[modality].index, part.var(path))
            matrices |= {f"mod/{modality}/{path}": table for path, table in tables.items()}
        return matrices

    note = f"Of the modalities {listing(parts)}, {name} is read (`matrix: mod/NAME` overrules)."
    return replace(
        parts[name],
        obs=obs_group(obs),
        notes=(note,),
        prefix=f"mod/{name}/",
        other_matrices=other_matrices,
    )


def load_plugins(file: h5py.Group) -> None:
    """Make the filters of hdf5plugin known, if any dataset needs one that HDF5 lacks."""

    def lacks_filter(_: str, element: Any) -> bool | None:
        if not isinstance(element, h5py.Dataset):
            return None
        options = element.id.get_create_plist()
        codes = (options.get_filter(i)[0] for i in range(options.get_nfilters()))
        return None if all(map(h5py.h5z.filter_avail, codes)) else True

    if file.visititems(lacks_filter):
        import hdf5plugin  # noqa: F401


def _expression_modality(parts: Mapping[str, LazyAnnData], matrix: str | None) -> str:
    names = list(parts)
    if matrix is not None and matrix.startswith("mod/"):
        candidates = [name for name in names if name == matrix.split("/")[1]]
    else:
        candidates = [name for name in names if RNA.fullmatch(name)]
        candidates = candidates or [name for name in names if not OTHER_TYPE.fullmatch(name)]
    if not candidates:
        raise InputError(
            "It is not clear which modality holds the gene expression. Set the dataset's "
            f"`matrix` to one of: {listing(f'mod/{name}' for name in names)}."
        )
    return max(candidates, key=lambda name: len(parts[name].var("X")))


def _members(group: Store | None) -> list[str]:
    """The names in a group. One that is absent or null has none."""
    return [] if group is None or hasattr(group, "dtype") else sorted(group)


def _frame(group: Store) -> pd.DataFrame:
    return _quietly(read_frame, group)


def _quietly(read: Any, element: Any) -> Any:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Element .* was written without encoding metadata")
        return read(element)
