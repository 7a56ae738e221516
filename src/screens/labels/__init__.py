"""Find out which perturbation each cell had, and which measured genes it aims at."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ...errors import listing
from ...settings.dataset import ReadOptions
from .. import CONTROL, Check
from ..read.genes import Genes, is_ensembl, mostly_ensembl
from ..read.matrix import Array
from ..read.obs import label_codes
from .columns import LabelCandidate, guide_column, label_column, tally
from .doubts import check_labels
from .reading import name_of

ID_COLUMNS = ("gene_id", "target_gene_id", "ensembl_id")


@dataclass(frozen=True)
class Labels:
    """`codes` points each cell into `names`, which starts with the control; −1 is no label.

    `targets` holds for each name the column of each gene that it aims at, −1 if unmeasured.
    `written` lists the source's labels as (text, code, cells). A blank one occurs twice if only
    some of its cells have a control's guide.
    """

    column: str
    controls: tuple[str, ...]
    codes: Array
    names: tuple[str, ...]
    targets: tuple[tuple[int, ...], ...]
    guide_column: str | None = None
    written: tuple[tuple[str, int, int], ...] = ()
    checks: tuple[Check, ...] = ()
    notes: tuple[str, ...] = ()

    def counts(self, keep: Array | None = None) -> Array:
        """The number of cells, or of kept cells, for each name."""
        return tally(self.codes if keep is None else self.codes[keep], len(self.names))


def find_labels(
    obs: pd.DataFrame, genes: Genes, options: ReadOptions, within: Array | None = None
) -> Labels:
    """Each cell's perturbation, and the genes that each perturbation aims at.

    Cells outside the mask `within` get no label, and count for nothing.
    """
    chosen = label_column(obs, genes, options, within)
    reading = chosen.reading
    names = chosen.names
    codes = chosen.codes()
    aims = {name_of(parts): parts for parts in reading.parts.values() if parts is not None}
    aims[CONTROL] = ()
    columns = {gene: genes.first(gene) for parts in aims.values() for gene in parts}
    by_id = {
        name: genes.first(gene_id)
        for name, gene_id in _target_ids(obs, codes, names, genes).items()
        if aims[name] == (name,) and not (name in reading.renamed and columns[name] >= 0)
    }
    columns |= by_id
    written = tuple(sorted(_written(chosen)))
    checks = check_labels(reading, written, columns, by_id, genes, options)
    guide = guide_column(obs, chosen, codes, options, within)
    if options.guide is not None and guide is None:
        message = (
            f"The column {options.guide!r} is not used for the guides, because its values do not "
            "each belong to one perturbation. Check the dataset's `guide` and `label`."
        )
        checks = [Check("labels", "warning", message), *(c for c in checks if c.level != "ok")]
    return Labels(
        chosen.column.name,
        tuple(chosen.controls),
        codes,
        names,
        tuple(tuple(columns[gene] for gene in aims[name]) for name in names),
        guide,
        written,
        tuple(checks),
        tuple(_notes(chosen, by_id, genes)),
    )


def _written(chosen: LabelCandidate) -> Iterator[tuple[str, int, int]]:
    column = chosen.column
    cells = tally(column.codes, len(column.texts))
    if chosen.blank_controls is not None:
        controls = tally(column.codes[chosen.blank_controls], len(column.texts))
        cells -= controls
        yield from (
            (t, 0, int(count)) for t, count in zip(column.texts, controls, strict=True) if count
        )
    rows = zip(column.texts, chosen.text_codes, cells, strict=True)
    yield from ((text, code, int(count)) for text, code, count in rows if count)


def _notes(chosen: LabelCandidate, by_id: dict[str, int], genes: Genes) -> Iterator[str]:
    reading = chosen.reading
    if reading.guides:
        examples = listing((f"{guide} as {gene}" for guide, gene in reading.guides.items()), 3)
        yield f"Guides are read as their genes: {examples} (`rename` overrules)."
    pairs = [
        f"{text} as {name_of(parts)}"
        for text, parts in reading.parts.items()
        if parts and len(parts) > 1 and sorted(text.split("+")) != list(parts)
    ]
    if pairs:
        yield f"These labels aim at several genes: {listing(pairs, 3)} (`rename` overrules)."
    if names := [name for name, column in by_id.items() if column < 0 and genes.find(name)]:
        yield f"Taken as unmeasured, because obs gives them another id than var: {listing(names)}."


def _target_ids(
    obs: pd.DataFrame, codes: Array, names: tuple[str, ...], genes: Genes
) -> dict[str, str]:
    """The Ensembl id that the file gives for each perturbation. It beats the symbol."""
    column = next((name for name in ID_COLUMNS if name in obs.columns), None)
    if column is None or not mostly_ensembl(genes.ids):
        return {}
    id_codes, ids = label_codes(obs[column])
    known = np.array([*map(is_ensembl, ids), False])[id_codes]
    example = np.full(len(names) + 1, -1)
    example[codes[known]] = id_codes[known]
    pairs = zip(names[1:], example[1:], strict=False)
    return {name: ids[code] for name, code in pairs if code >= 0}
