"""Find out which perturbation each cell had, and which measured genes it perturbs.

Start at `find_labels` below. `columns.py` chooses the column of `obs` that holds the labels, and
`reading.py` says what each of its texts means, with the help of `words.py` (controls and blanks)
and `guide_patterns.py` (guides and pairs). `doubts.py` writes the `labels` check.
`guide_matrices.py` is for screens that have a matrix of guide calls and no such column, and
`environments.py` applies `split_by`.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ...errors import dataset_key, listing, setting
from .. import CONTROL, Check
from ..read.genes import Genes, is_ensembl, mostly_ensembl
from ..read.matrix import Array
from ..read.obs import encode_labels
from .columns import LabelCandidate, LabelSearch, choose_guide_column, choose_label_column
from .doubts import check_labels
from .reading import Reading, join_genes

ID_COLUMNS = ("gene_id", "target_gene_id", "ensembl_id")


@dataclass(frozen=True)
class Labels:
    """The perturbation of each cell, and the genes that each perturbation aims at.

    `column` and `guide_column` are headings of `obs`, and `controls` the labels that mean a
    control. `codes` has each cell's position in `names`, which starts with the control, or −1 for a
    cell without a label. `targets` has, for each name, the matrix column of each perturbed gene, or
    −1 for an unmeasured one. `checks` and `notes` tell the user what is doubtful and what was
    guessed.
    """

    column: str
    controls: tuple[str, ...]
    codes: Array
    names: tuple[str, ...]
    targets: tuple[tuple[int, ...], ...]
    guide_column: str | None
    checks: tuple[Check, ...]
    notes: tuple[str, ...]

    def counts(self, keep: Array | None = None) -> Array:
        """Return the number of cells for each name, counting only those in the mask `keep`."""
        codes = self.codes if keep is None else self.codes[keep]
        return np.bincount(codes[codes >= 0], minlength=len(self.names))

    @property
    def target_column(self) -> Array:
        """For each name, the matrix column of its gene; −1 unless that is a single,
        measured gene.
        """
        return np.array([aim[0] if len(aim) == 1 else -1 for aim in self.targets])

    def cells_per_gene(self, width: int, keep: Array | None = None) -> Array:
        """Return, for each of `width` genes, the number of kept cells in which it alone is
        perturbed.
        """
        return np.bincount(self.target_column + 1, self.counts(keep), width + 1)[1:].astype(int)


def find_labels(search: LabelSearch) -> Labels:
    """Return each cell's perturbation, and the genes that each perturbation aims at."""
    genes = search.genes
    chosen = choose_label_column(search)
    reading = chosen.reading
    aims = {join_genes(parts): parts for parts in reading.parts.values() if parts is not None}
    aims[CONTROL] = ()
    columns = {gene: genes.first(gene) for parts in aims.values() for gene in parts}
    by_id = {
        name: genes.first(gene_id)
        for name, gene_id in _read_gene_ids(search.obs, chosen, genes).items()
        if aims[name] == (name,) and not (name in reading.renamed and columns[name] >= 0)
    }
    columns |= by_id
    checks = check_labels(search, chosen, columns, by_id)
    guide = choose_guide_column(search, chosen)
    if (given := search.options.guide) is not None and guide is None:
        message = (
            f"The column {given!r} is not used for the guides, because its values do not "
            f"each belong to one perturbation. Check {dataset_key('guide')} and {setting('label')}."
        )
        checks.insert(0, Check("labels", "warning", message))
    return Labels(
        chosen.column.name,
        tuple(chosen.controls),
        chosen.codes,
        chosen.names,
        tuple(tuple(columns[gene] for gene in aims[name]) for name in chosen.names),
        guide,
        tuple(checks),
        tuple(_describe_guesses(reading, by_id, genes)),
    )


def _describe_guesses(reading: Reading, by_id: dict[str, int], genes: Genes) -> Iterator[str]:
    """Yield notes on the labels that were read as guides, as pairs, or by their Ensembl id."""
    if reading.guides:
        examples = listing((f"{guide} as {gene}" for guide, gene in reading.guides.items()), 3)
        yield f"Guides are read as their genes: {examples}. Set `rename` if that is wrong."
    pairs = [
        f"{text} as {join_genes(parts)}"
        for text, parts in reading.parts.items()
        if parts and len(parts) > 1 and sorted(text.split("+")) != list(parts)
    ]
    if pairs:
        yield (
            f"These labels aim at several genes: {listing(pairs, 3)}. Set `rename` if that is "
            "wrong."
        )
    if names := [name for name, column in by_id.items() if column < 0 and genes.find(name)]:
        yield (
            "These perturbed genes are taken as unmeasured, because their id in obs differs from "
            f"that of the measured gene of the same name in var: {listing(names)}."
        )


def _read_gene_ids(obs: pd.DataFrame, chosen: LabelCandidate, genes: Genes) -> dict[str, str]:
    """Return the Ensembl id that a column of `obs` gives for each perturbation, by its name.

    An id is more reliable than a symbol. The result is empty unless the measured genes have ids
    too.
    """
    column = next((name for name in ID_COLUMNS if name in obs.columns), None)
    if column is None or not mostly_ensembl(genes.ids):
        return {}
    id_codes, ids = encode_labels(obs[column])
    known = np.array([*map(is_ensembl, ids), False])[id_codes]
    example = np.full(len(chosen.names) + 1, -1)
    example[chosen.codes[known]] = id_codes[known]
    pairs = zip(chosen.names[1:], example[1:], strict=False)
    return {name: ids[code] for name, code in pairs if code >= 0}
