"""AnnData and MuData as they are stored, in an HDF5 file or a Zarr folder, and read on demand."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from ...errors import dataset_key, listing
from .. import SettingError
from .features import OTHER_TYPE, RNA
from .matrix import Matrix
from .obs import plain_frame, read_element, read_frame

Store = Any  # a group of h5py or of zarr


@dataclass(frozen=True)
class CellMatrix:
    """Numbers beside the expression, such as guide calls. `var` describes the columns."""

    values: Matrix
    cells: pd.Index
    var: pd.DataFrame


@dataclass(frozen=True)
class LazyAnnData:
    """The parts of an AnnData, of which no matrix is read yet.

    `matrices` are named "X", "raw/X" and "layers/NAME", and `var(name)` describes the columns of
    each. `obs` is as `plain_frame` gives it.
    `uns` has only the keys of `UNS_KEYS`, and `notes` say how the file was read.
    `prefix` is the path of the modality that was taken from a MuData file, such as "mod/rna/".
    `other_matrices()` gives the tables in `obsm` and the other modalities' matrices, by path.
    """

    obs: pd.DataFrame
    matrices: Mapping[str, Matrix]
    var: Callable[[str], pd.DataFrame]
    uns: Mapping[str, Any] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    prefix: str = ""
    other_matrices: Callable[[], dict[str, CellMatrix]] = dict


UNS_KEYS = ("log1p", "robid", "simulated")


def from_store(store: Store, obs: pd.DataFrame | None = None) -> LazyAnnData:
    """The parts of an AnnData group. Its `obs` is read unless one is given."""
    if obs is None:
        frame = read_frame(store["obs"])
        obs = plain_frame(frame)
        obs.index.name = frame.index.name
    raw = ["raw/X"] if "X" in _members(store.get("raw")) else []
    names = ["X", *raw, *(f"layers/{name}" for name in _members(store.get("layers")))]
    raw_var = "raw/var" if "var" in _members(store.get("raw")) else "var"
    uns = _members(store.get("uns"))
    return LazyAnnData(
        obs,
        {name: Matrix(store[name]) for name in names if Matrix.is_one(store.get(name))},
        lambda name: read_frame(store[raw_var if name == "raw/X" else "var"]),
        {key: read_element(store[f"uns/{key}"]) for key in UNS_KEYS if key in uns},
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
    return {
        name: read_frame(entry) for name, entry in entries.items() if "column-order" in entry.attrs
    }


def from_container(store: Store, matrix: str | None) -> LazyAnnData | None:
    """The AnnData in a file or folder, or its MuData's gene expression. None if it has neither."""
    groups = {name: store[f"mod/{name}"] for name in _members(store.get("mod"))}
    parts = {name: from_store(group) for name, group in groups.items() if _is_anndata(group)}
    if not parts:
        return from_store(store) if _is_anndata(store) else None
    shared = read_frame(store["obs"]) if "obs" in store else pd.DataFrame()
    return from_modalities(parts, shared, lambda: _obsm_frames(store), matrix)


def _is_anndata(store: Store) -> bool:
    return all(name in store and not hasattr(store[name], "dtype") for name in ("obs", "var"))


def from_modalities(
    parts: Mapping[str, LazyAnnData],
    shared_obs: pd.DataFrame,
    shared_obsm: Callable[[], Mapping[str, Any]],
    matrix: str | None,
) -> LazyAnnData:
    """The modality that holds gene expression, with all that the others know of its cells."""
    name = _expression_modality(parts, matrix)
    frames = {modality: part.obs for modality, part in parts.items()}
    copies = [f"{modality}:{column}" for modality, frame in frames.items() for column in frame]
    obs = frames.pop(name).copy(deep=False)
    others = {"mudata": shared_obs.drop(columns=copies, errors="ignore")} | frames
    for origin, frame in others.items():
        for heading, column in for_cells(frame, obs.index).items():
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
        obs=plain_frame(obs),
        notes=(note,),
        prefix=f"mod/{name}/",
        other_matrices=other_matrices,
    )


def for_cells(table: pd.DataFrame, cells: pd.Index) -> pd.DataFrame:
    """The table's rows for these cells. A modality may have other cells, or another order."""
    if table.index.equals(cells):
        return table
    return table[~table.index.duplicated(keep=False)].reindex(cells)


def _expression_modality(parts: Mapping[str, LazyAnnData], matrix: str | None) -> str:
    names = list(parts)
    if matrix is not None and matrix.startswith("mod/"):
        candidates = [name for name in names if name == matrix.split("/")[1]]
    else:
        candidates = [name for name in names if RNA.fullmatch(name)]
        candidates = candidates or [name for name in names if not OTHER_TYPE.fullmatch(name)]
    if not candidates:
        raise SettingError(
            "It is not clear which modality holds the gene expression. Set "
            f"{dataset_key('matrix')} to one of: {listing(f'mod/{name}' for name in names)}."
        )
    return max(candidates, key=lambda name: len(parts[name].var("X")))


def _members(group: Store | None) -> list[str]:
    """The names in a group. One that is absent or null has none."""
    return [] if group is None or hasattr(group, "dtype") else sorted(group)
