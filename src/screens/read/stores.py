"""Read an AnnData or a MuData from an HDF5 file or a Zarr folder, leaving its matrices unread."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from ...errors import InputError, dataset_key, listing
from .. import SettingError
from .features import OTHER_TYPE, RNA
from .matrix import Matrix
from .obs import make_storable, read_element, read_frame

Store = Any  # a group of h5py or of zarr
MIN_AGREEMENT = 0.99  # the share of cells in which two copies of a column of labels agree


@dataclass(frozen=True)
class CellMatrix:
    """A matrix other than the expression that has a row for each cell, such as guide calls.

    `cells` names the rows of `values`, and `var` describes its columns.
    """

    values: Matrix
    cells: pd.Index
    var: pd.DataFrame


@dataclass(frozen=True)
class LazyAnnData:
    """The parts of an AnnData, of which no matrix is read yet.

    `matrices` are named "X", "raw/X" and "layers/NAME", and `var(name)` returns the table that
    describes the columns of one. `obs` has gone through `make_storable`. Of a file's `uns`, only
    the `UNS_KEYS` are read. `notes` tell the user how the file was read. `prefix` is the path of
    the modality that was taken from a MuData, such as "mod/rna/". `other_matrices()` returns the
    tables in `obsm` and the other modalities' matrices, by path.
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
    """Return the AnnData in an HDF5 or Zarr group. Its `obs` is read unless one is given."""
    if obs is None:
        frame = read_frame(store["obs"])
        obs = make_storable(frame)
        obs.index.name = frame.index.name
    raw = ["raw/X"] if "X" in _list_members(store.get("raw")) else []
    names = ["X", *raw, *(f"layers/{name}" for name in _list_members(store.get("layers")))]
    raw_var = "raw/var" if "var" in _list_members(store.get("raw")) else "var"
    uns = _list_members(store.get("uns"))
    return LazyAnnData(
        obs,
        {name: Matrix(store[name]) for name in names if Matrix.is_matrix(store.get(name))},
        lambda name: read_frame(store[raw_var if name == "raw/X" else "var"]),
        {key: read_element(store[f"uns/{key}"]) for key in UNS_KEYS if key in uns},
        other_matrices=lambda: to_cell_matrices(_read_obsm_frames(store)),
    )


def to_cell_matrices(obsm: Mapping[str, Any]) -> dict[str, CellMatrix]:
    """Return the entries of `obsm` that are data frames of numbers, under the path "obsm/NAME"."""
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


def _read_obsm_frames(store: Store) -> dict[str, pd.DataFrame]:
    """Return the data frames in a stored `obsm` by name, without reading its arrays."""
    entries = {name: store[f"obsm/{name}"] for name in _list_members(store.get("obsm"))}
    return {
        name: read_frame(entry) for name, entry in entries.items() if "column-order" in entry.attrs
    }


def from_container(store: Store, matrix: str | None) -> LazyAnnData | None:
    """Return the AnnData in a file or folder, or of a MuData the modality with the gene expression.

    Return None if it holds neither. `matrix` is the user's setting, which may name the modality.
    """
    groups = {name: store[f"mod/{name}"] for name in _list_members(store.get("mod"))}
    refuse_nested([name for name, group in groups.items() if "mod" in _list_members(group)])
    parts = {name: from_store(group) for name, group in groups.items() if _is_anndata(group)}
    if not parts:
        return from_store(store) if _is_anndata(store) else None
    shared = read_frame(store["obs"]) if "obs" in store else pd.DataFrame()
    axis = int(store.attrs.get("axis", 0))
    return from_modalities(parts, shared, lambda: _read_obsm_frames(store), matrix, axis)


def refuse_nested(nested: list[str]) -> None:
    """Raise `InputError` if `nested`, the modalities that are MuData themselves, has any."""
    if nested:
        raise InputError(
            f"Its modalities {listing(nested)} are MuData themselves. If they are samples, "
            "concatenate them, and use the result: `mudata.concat(list(mdata.mod.values()), "
            "index_unique='-', merge='first')`. Otherwise use the one with the gene expression."
        )


def _is_anndata(store: Store) -> bool:
    """Return whether a group has `obs` and `var` as groups, as anndata writes them from 0.7 on."""
    return all(name in store and not hasattr(store[name], "dtype") for name in ("obs", "var"))


def from_modalities(
    parts: Mapping[str, LazyAnnData],
    shared_obs: pd.DataFrame,
    shared_obsm: Callable[[], Mapping[str, Any]],
    matrix: str | None,
    axis: int,
) -> LazyAnnData:
    """Return the modality of a MuData that holds gene expression, with what the others add to it.

    Its `obs` gains the columns of the other modalities and of the MuData's own `shared_obs`, and
    their matrices become its `other_matrices`. `axis` is the MuData's attribute. Modalities that
    are further samples of cells are refused, unless the setting `matrix` picks one of them.
    """
    name = _choose_modality(parts, matrix)
    note = (
        f"Of the modalities {listing(parts)}, {name} is read. Set `matrix: mod/NAME` to read "
        "another."
    )
    chosen = parts[name]
    other_samples = [n for n in parts if n != name and _is_other_sample(parts[n], chosen, axis)]
    if other_samples and not (matrix or "").startswith("mod/"):
        samples = [other for other in parts if other == name or other in other_samples]
        raise InputError(
            f"Its modalities {listing(samples)} are samples, with the same genes in different "
            "cells. Concatenate the samples, and use the result: "
            f"`anndata.concat({{name: mdata[name] for name in {samples}}}, label='modality', "
            "index_unique='-', merge='first')`. "
            f"To study one alone, set {dataset_key('matrix', f'mod/{name}')}."
        )
    copies = [f"{modality}:{column}" for modality, part in parts.items() for column in part.obs]
    parts = {modality: part for modality, part in parts.items() if modality not in other_samples}
    frames = {modality: part.obs for modality, part in parts.items()}
    obs = frames.pop(name).copy(deep=False)
    others = {"mudata": shared_obs.drop(columns=copies, errors="ignore")} | frames
    for owner, frame in others.items():
        for heading, column in align_to_cells(frame, obs.index).items():
            if heading not in obs:
                obs[heading] = column.array
            elif not column.astype(object).equals(obs[heading].astype(object)):
                obs[f"{owner}:{heading}"] = column.array

    def other_matrices() -> dict[str, CellMatrix]:
        """Return all tables in any `obsm`, and the other modalities' matrices, by path."""
        matrices = to_cell_matrices(shared_obsm())
        for modality, part in parts.items():
            tables = part.other_matrices()
            if modality != name:
                for path, values in part.matrices.items():
                    tables[path] = CellMatrix(values, frames[modality].index, part.var(path))
            matrices |= {f"mod/{modality}/{path}": table for path, table in tables.items()}
        return matrices

    return replace(
        chosen,
        obs=make_storable(obs),
        notes=(note,),
        prefix=f"mod/{name}/",
        other_matrices=other_matrices,
    )


def _is_other_sample(part: LazyAnnData, chosen: LazyAnnData, axis: int) -> bool:
    """Return whether a modality is another sample: the genes of the chosen one, in other cells.

    A MuData's `axis` of 1 says so, even where the samples have the same barcodes.
    """
    same_genes = _mostly_overlap(part.var("X").index, chosen.var("X").index)
    return axis == 1 or (same_genes and not _have_same_cells(part.obs, chosen.obs))


def _have_same_cells(first: pd.DataFrame, second: pd.DataFrame) -> bool:
    """Return whether two `obs` tables describe the same cells.

    Samples may reuse barcodes or row numbers. So of the varying columns of labels that both have,
    such as the perturbation, at least one must also agree in nearly all cells.
    """
    if not _mostly_overlap(first.index, second.index):
        return False
    first = align_to_cells(first, second.index).select_dtypes(exclude=["number", "bool"])
    agreements = [
        (first[name].astype(str) == second[name].astype(str))[first[name].notna()].mean()
        for name in first.columns.intersection(second.columns)
        if second[name].nunique() > 1
    ]
    return max(agreements, default=1) > MIN_AGREEMENT


def _mostly_overlap(first: pd.Index, second: pd.Index) -> bool:
    """Return whether over half of the shorter index is also in the other."""
    return bool(2 * len(first.intersection(second)) > min(first.nunique(), second.nunique()))


def align_to_cells(table: pd.DataFrame, cells: pd.Index) -> pd.DataFrame:
    """Return the table's rows for these cells, in their order.

    A modality may have other cells, or another order. Unless the names agree exactly, a cell that
    the table lacks or has twice gets missing values.
    """
    if table.index.equals(cells):
        return table
    return table[~table.index.duplicated(keep=False)].reindex(cells)


def _choose_modality(parts: Mapping[str, LazyAnnData], matrix: str | None) -> str:
    """Return the name of the modality that holds the gene expression.

    It is the one that the setting `matrix` names, or else one with a name such as "rna", or else
    one not named after another assay. Of several, that with the most features is taken.
    """
    if matrix is not None and matrix.startswith("mod/"):
        candidates = [name for name in parts if name == matrix.split("/")[1]]
    else:
        candidates = [name for name in parts if RNA.fullmatch(name)]
        candidates = candidates or [name for name in parts if not OTHER_TYPE.fullmatch(name)]
    if not candidates:
        raise SettingError(
            "It is not clear which modality holds the gene expression. Set "
            f"{dataset_key('matrix')} to one of: {listing(f'mod/{name}' for name in parts)}."
        )
    return max(candidates, key=lambda name: (len(parts[name].var("X")), len(parts[name].obs)))


def _list_members(group: Store | None) -> list[str]:
    """Return the sorted names in a group, or none if it is absent or is an array."""
    return [] if group is None or hasattr(group, "dtype") else sorted(group)
