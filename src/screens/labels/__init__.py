"""Find out which perturbation each cell had, and which measured genes it aims at."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ...errors import dataset_key, listing, setting
from .. import CONTROL, Check
from ..read.genes import Genes, is_ensembl, mostly_ensembl
from ..read.matrix import Array
from ..read.obs import label_codes
from .columns import LabelCandidate, LabelSearch, choose_guide_column, choose_label_column
from .doubts import check_labels
from .reading import Reading, join_genes

ID_COLUMNS = ("gene_id", "target_gene_id", "ensembl_id")


@dataclass(frozen=True)
class Labels:
    """`codes` points each cell into `names`, which starts with the control; −1 is no label.

    `targets` holds for each name the column of each gene that it aims at, −1 if unmeasured.
    `written` lists the labels as the source spells them.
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
        """The number of cells, or of kept cells, for each name."""
        codes = self.codes if keep is None else self.codes[keep]
        return np.bincount(codes[codes >= 0], minlength=len(self.names))

    @property
    def target_column(self) -> Array:
        """For each name the column of its one measured gene, or −1."""
        return np.array([aim[0] if len(aim) == 1 else -1 for aim in self.targets])

    def cells_per_gene(self, width: int, keep: Array | None = None) -> Array:
        """For each gene, the number of cells in which it alone is perturbed."""
        return np.bincount(self.target_column + 1, self.counts(keep), width + 1)[1:].astype(int)


def find_labels(search: LabelSearch) -> Labels:
    genes = search.genes
    chosen = choose_label_column(search)
    reading = chosen.reading
    aims = {join_genes(parts): parts for parts in reading.parts.values() if parts is not None}
    aims[CONTROL] = ()
    columns = {gene: genes.first(gene) for parts in aims.values() for gene in parts}
    by_id = {
        name: genes.first(gene_id)
        for name, gene_id in _read_perturbed_gene_ids(search.obs, chosen, genes).items()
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
    if reading.guides:
        examples = listing((f"{guide} as {gene}" for guide, gene in reading.guides.items()), 3)
        yield f"Guides are read as their genes: {examples} (`rename` overrules)."
    pairs = [
        f"{text} as {join_genes(parts)}"
        for text, parts in reading.parts.items()
        if parts and len(parts) > 1 and sorted(text.split("+")) != list(parts)
    ]
    if pairs:
        yield f"These labels aim at several genes: {listing(pairs, 3)} (`rename` overrules)."
    if names := [name for name, column in by_id.items() if column < 0 and genes.find(name)]:
        yield f"Taken as unmeasured, because obs gives them another id than var: {listing(names)}."


def _read_perturbed_gene_ids(
    obs: pd.DataFrame, chosen: LabelCandidate, genes: Genes
) -> dict[str, str]:
    """The Ensembl id that the file gives for each perturbation. It beats the symbol."""
    column = next((name for name in ID_COLUMNS if name in obs.columns), None)
    if column is None or not mostly_ensembl(genes.ids):
        return {}
    id_codes, ids = label_codes(obs[column])
    known = np.array([*map(is_ensembl, ids), False])[id_codes]
    example = np.full(len(chosen.names) + 1, -1)
    example[chosen.codes[known]] = id_codes[known]
    pairs = zip(chosen.names[1:], example[1:], strict=False)
    return {name: ids[code] for name, code in pairs if code >= 0}
