"""Take the labels from a matrix of guide calls: a table in `obsm`, or a modality of a MuData."""

import re
from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from ...errors import InputError, dataset_key, listing
from ...files.text import filter_by_patterns
from ...settings.dataset import ReadOptions
from .. import SettingError
from ..read.genes import Genes
from ..read.matrix import Array
from ..read.stores import CellMatrix, LazyAnnData, align_to_cells
from ..renames import NEW_HEADINGS
from . import Labels, find_labels
from .columns import LabelSearch, NoLabelColumnError, find_column_without_genes
from .words import BLANK

GUIDES, TARGETS = "called_guides", "called_targets"  # the columns that `obs` gains
LIKE_GUIDES = re.compile(r"guide|grna|crispr|gdo|protospacer", re.I)
OTHER_ASSAY = re.compile(r"mod/(adt|ab|prot(ein)?|cite|atac|peak|hto|cmo)s?/", re.I)
TARGET_HEADINGS = (r"intended.?target(.?name)?", *NEW_HEADINGS)


def label_cells(
    stored: LazyAnnData, genes: Genes, options: ReadOptions, within: Array | None
) -> tuple[pd.DataFrame, Labels]:
    """Return `obs` and each cell's labels, from a column of `obs` or from a matrix of guide calls.

    Unless the user names a `guide_matrix`, the first of these is used: a column that names measured
    genes, a guide matrix, and a column that only has controls, as in a screen of drugs. With a
    guide matrix, `obs` gains a column of guides and one of their genes.
    """
    search = LabelSearch(stored.obs, genes, options, within)
    if options.guide_matrix is not None:
        matrices = _find_named_matrices(stored, options.guide_matrix)
    else:
        try:
            return stored.obs, find_labels(search)
        except NoLabelColumnError:
            if not (matrices := _detect_matrices(stored, genes)):
                if not (column := find_column_without_genes(search)):
                    raise
                named = options.model_copy(update={"label": column})
                return stored.obs, find_labels(replace(search, options=named))
    name, calls = _choose_calls(matrices)
    obs = stored.obs.copy(deep=False)
    for heading, column in align_to_cells(calls.rename(index=str), obs.index).items():
        obs[heading] = column.array
    columns = {"label": options.label or TARGETS, "guide": options.guide or GUIDES}
    labels = find_labels(LabelSearch(obs, genes, options.model_copy(update=columns), within))
    note = (
        f"The guide calls in {name} were turned into the columns {GUIDES!r} and {TARGETS!r}. Set "
        "`guide_matrix` to use other calls."
    )
    return obs, replace(labels, notes=(note, *labels.notes))


def _find_named_matrices(stored: LazyAnnData, wanted: str) -> dict[str, CellMatrix]:
    """Return the matrices that `guide_matrix` names, by their whole path or by a part of it."""
    matrices = stored.other_matrices()
    matches = {name: m for name, m in matrices.items() if f"/{wanted.strip('/')}/" in f"/{name}/"}
    if not matches:
        otherwise = f", or set it to one of: {listing(matrices)}" if matrices else ""
        raise SettingError(
            f"There is no guide matrix {wanted!r}. One in obsm must be a DataFrame of numbers, "
            f"with a column for each guide. Store the calls in that form. Or else remove "
            f"{dataset_key('guide_matrix')}{otherwise}."
        )
    return matches


def _detect_matrices(stored: LazyAnnData, genes: Genes) -> dict[str, CellMatrix]:
    """Return the matrices whose name speaks of guides, or whose columns are named after genes."""

    def names_genes(var: pd.DataFrame) -> bool:
        words = (word for guide in _list_genes(var) for word in re.split(r"^sg|[\W_]", guide))
        return any(genes.find(word) for word in words if len(word) > 1)

    return {
        name: matrix
        for name, matrix in stored.other_matrices().items()
        if LIKE_GUIDES.search(name) or (not OTHER_ASSAY.match(name) and names_genes(matrix.var))
    }


def _choose_calls(matrices: Mapping[str, CellMatrix]) -> tuple[str, pd.DataFrame]:
    """Return the name of the one matrix that holds calls of 0 and 1, and its calls as a table.

    Several may hold calls if they agree. Raise if they do not, or if none holds calls.
    """
    calls = {name: found for name, m in matrices.items() if (found := _read_calls(m)) is not None}
    if not calls:
        values = np.concatenate([matrix.values.sample() for matrix in matrices.values()])
        if (values > 0).any() and not ((values < 0) | (values > 1)).any():
            raise InputError(
                f"{listing(matrices)} holds probabilities or shares between 0 and 1, and no calls "
                "of 0 and 1. Choose a threshold, such as 0.9, and store whether each exceeds it."
            )
        raise InputError(
            f"{listing(matrices)} holds guide counts, and no calls of 0 and 1. Stray reads make "
            "counts a poor label. Call the guides first, with crispat, sceptre or pertpy's "
            "`GuideAssignment`, and store the calls in obsm, as a DataFrame with a column for "
            "each guide, or as a layer of the guides' modality."
        )
    first, *others = calls
    if not all(calls[name][TARGETS].equals(calls[first][TARGETS]) for name in others):
        raise SettingError(
            f"Several matrices could hold the guide calls, and they disagree: {listing(calls)}. "
            f"Name one of them, as in {dataset_key('guide_matrix', first)}."
        )
    return first, calls[first]


def _read_calls(matrix: CellMatrix) -> pd.DataFrame | None:
    """Return a table of each cell's guides and their genes, joined by +, and blank without a guide.

    The result is None unless every value of the matrix is 0, 1 or missing, and some are 1.
    """
    from scipy.sparse import csr_array

    called: list[tuple[int, ...]] = []
    for _, block in matrix.values.blocks():
        rows = csr_array(block, dtype=np.float32)
        rows.data = np.nan_to_num(rows.data)
        rows.eliminate_zeros()
        rows.sort_indices()
        if (rows.data != 1).any():
            return None
        called += (tuple(row.tolist()) for row in np.split(rows.indices, rows.indptr[1:-1]))
    if not any(called):
        return None

    def join_names(names: list[str]) -> pd.Categorical:
        """Return for each cell the names of its called guides, joined by +."""
        texts = {row: "+".join(sorted({names[guide] for guide in row})) for row in set(called)}
        return pd.Categorical([texts[row] for row in called])

    names = {GUIDES: list(map(str, matrix.var.index)), TARGETS: _list_genes(matrix.var)}
    return pd.DataFrame({heading: join_names(names[heading]) for heading in names}, matrix.cells)


def _list_genes(var: pd.DataFrame) -> list[str]:
    """Return the gene that each guide perturbs according to `var`, or else the guide's own name."""
    guides = list(map(str, var.index))
    if not (headings := filter_by_patterns(var.columns.map(str), TARGET_HEADINGS)):
        return guides
    pairs = zip(guides, map(str, var[headings[0]]), strict=True)
    return [guide if BLANK.fullmatch(target) else target for guide, target in pairs]
