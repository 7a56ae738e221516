"""Choose the columns of `obs` that hold the perturbation labels and the guides."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from ...errors import dataset_key, listing, setting
from ...settings.dataset import ReadOptions
from .. import CONTROL, SettingError
from ..read.covariates import NO_VALUE, require_column
from ..read.features import find_position
from ..read.genes import Genes, find_gene_keys, mostly_ensembl, to_key
from ..read.matrix import Array
from ..read.obs import encode_labels, is_text
from .reading import Reading, join_genes, read_labels
from .words import BLANK, CONTROL_FLAG, CONTROL_WORDS, LIKE_CONTROL, TRUE, find_control_word

USUAL_COLUMNS = ("perturbation", "gene", "target_gene", "condition", "interventions")
GUIDE_COLUMNS = re.compile(
    r"(source_)?(guide(.?rna)?|s?grna|sg|protospacer|crispr.?guide)s?"
    r"([-_ .]?(id(entity)?|name|call|assignment|label)s?)?(_ab)?|feature.?call",
    re.I,
)
ALWAYS_ALLOWED_LABELS = 1000  # a column with more values needs two cells for each, on average
MAX_SUGGESTED_CONTROLS = 20  # labels that a message suggests


class NoLabelColumnError(SettingError):
    """No column of `obs` names perturbed genes. A guide matrix still may."""


@dataclass(frozen=True, eq=False)
class Column:
    """A column of `obs` as text. `codes` has each cell's position in `texts`, or −1 for none."""

    name: str
    codes: Array
    texts: list[str]

    @classmethod
    def read(cls, obs: pd.DataFrame, name: str, within: Array | None) -> "Column":
        """Return a column with the distinct texts of the cells in the mask `within`.

        A missing value is the empty text, and a cell outside the mask has the code −1.
        """
        codes, texts = encode_labels(obs[name])
        texts = [*texts, ""]
        used = np.zeros(len(texts), dtype=bool)
        used[codes if within is None else codes[within]] = True
        new = np.full(len(texts), -1, dtype=np.int32)
        new[used], distinct = pd.factorize(np.array(texts, dtype=object)[used])
        codes = new[codes] if within is None else np.where(within, new[codes], -1)
        return cls(name, codes, list(distinct))

    def spread(self, values: Sequence[int]) -> Array:
        """Return for each cell the entry of `values` that belongs to its text, or −1 if it has
        none.
        """
        return np.array([*values, -1], dtype=np.int32)[self.codes]

    def mask(self, pattern: re.Pattern[str]) -> Array:
        """Return the mask of the cells whose whole text matches the pattern."""
        return np.asarray(self.spread([bool(pattern.fullmatch(text)) for text in self.texts]) == 1)

    def sort_texts_by_cells(self) -> list[str]:
        """Return the texts, the one with the most cells first."""
        cells = np.bincount(self.codes[self.codes >= 0], minlength=len(self.texts))
        return [self.texts[code] for code in np.argsort(-cells, kind="stable")]


@dataclass(frozen=True)
class LabelCandidate:
    """A column of `obs`, interpreted as if it held the perturbation labels.

    `controls` is empty if no controls were found. `names` and `codes` are as in `Labels`.
    """

    column: Column
    reading: Reading
    controls: list[str]
    names: tuple[str, ...]
    codes: Array


@dataclass(frozen=True, eq=False)
class LabelSearch:
    """Where to look for labels: the cells' table, the measured genes and the user's options.

    Cells outside the mask `within` get no label, and have no say in which column is chosen.
    """

    obs: pd.DataFrame
    genes: Genes
    options: ReadOptions
    within: Array | None

    def read(self, name: str) -> Column:
        """Return the column of `obs` with this heading, for the cells of the subset."""
        return Column.read(self.obs, name, self.within)

    @cached_property
    def text_columns(self) -> list[Column]:
        """The columns of text, the usual headings of labels first, without barcodes and
        the like.
        """
        names = [name for name in self.obs.columns if is_text(self.obs[name])]
        names.sort(key=lambda name: find_position(USUAL_COLUMNS, name))
        limit = max(ALWAYS_ALLOWED_LABELS, len(self.obs) / 2)
        return [column for column in map(self.read, names) if len(column.texts) <= limit]

    @property
    def guide_headings(self) -> list[str]:
        """The heading that the user gave as `guide`, or else those that look like one of guides."""
        if self.options.guide is None:
            return list(filter(GUIDE_COLUMNS.fullmatch, self.obs.columns))
        return [require_column(self.obs, self.options.guide, "guide")]


def choose_label_column(search: LabelSearch) -> LabelCandidate:
    """Return the column that the user named, or else the one with controls and measured genes.

    Raise a `SettingError` if there is none, or if several qualify and disagree.
    """
    genes, options = search.genes, search.options
    if options.label is not None:
        column = search.read(require_column(search.obs, options.label, "label"))
        return _choose([_read_as_labels(search, column)], [column], options)
    columns = search.text_columns
    with_genes = [
        column
        for column in columns
        if any(genes.find(part) for text in column.texts for part in text.split("+"))
    ]
    # Plain genes beside a plain control go first, since no pattern of guides must be learnt.
    plain = [
        _read_as_labels(search, column)
        for column in with_genes
        if any(t in (options.control or ()) or CONTROL_WORDS.fullmatch(t) for t in column.texts)
    ]
    if not (candidates := [candidate for candidate in plain if candidate.controls]):
        genes_first = sorted(columns, key=lambda column: column not in with_genes)
        readings = (_read_as_labels(search, column) for column in genes_first)
        candidates = [c for c in readings if _has_measured_gene(c.reading, genes)]
    if not candidates:
        raise _explain_no_labels(search)
    chosen = _choose(candidates, columns, options)
    for column in _find_columns_with_other_genes(search, chosen.column):
        rival = _read_as_labels(search, column)
        is_usual = column.name in USUAL_COLUMNS or GUIDE_COLUMNS.fullmatch(column.name)
        if rival.reading.controls or is_usual:
            raise _explain_disagreement([rival, chosen])
    return chosen


def find_column_without_genes(search: LabelSearch) -> str | None:
    """Return the column that has controls, in a screen whose labels name no measured gene.

    That is a screen of drugs, or of genes that were not measured. The result is None where the
    labels may well mean measured genes: if the genes have no symbols, or the guides no targets.
    """
    if mostly_ensembl(search.genes.symbols):
        return None
    columns = search.text_columns
    guides = [column for column in columns if column.name in search.guide_headings]
    others = (_read_as_labels(search, column) for column in columns if column not in guides)
    candidates = [other for other in others if other.controls and len(other.names) > 1]
    if guides:
        candidates = [c for c in candidates if any(determines(g.codes, c.codes) for g in guides)]
    return _choose(candidates, columns, search.options).column.name if candidates else None


def _find_columns_with_other_genes(search: LabelSearch, chosen: Column) -> Iterator[Column]:
    """Yield the columns that mostly name other genes than the chosen one, and half as many.

    The chosen one may then be a treatment with a cytokine, and the other hold the guides.
    """
    measured = set(map(to_key, (*search.genes.ids, *search.genes.symbols)))

    def find_named(column: Column) -> set[int]:
        return set(map(search.genes.first, find_gene_keys(column.texts) & measured))

    of_chosen = find_named(chosen)
    for column in search.text_columns:
        named = of_chosen if column is chosen else find_named(column)
        if 2 * len(named - of_chosen) > max(len(named), len(of_chosen) - 1):
            yield column


def choose_guide_column(search: LabelSearch, chosen: LabelCandidate) -> str | None:
    """Return the heading of the column that holds each cell's guide, or None if there is none.

    No guide may belong to two perturbations. Of several such columns, the one with the most values
    is taken. The column of labels qualifies itself if its labels are guides.
    """
    names = search.guide_headings
    reading = chosen.reading
    numbered = any(
        find_control_word(t) and not CONTROL_WORDS.fullmatch(t) for t in reading.controls
    )
    merged = reading.renamed and len(reading.parts) >= 2 * len(chosen.names)
    if search.options.guide is None and (reading.guides or numbered or merged):
        names.append(chosen.column.name)
    levels = {}
    for column in map(search.read, names):
        guides = np.where(column.mask(BLANK), -1, column.codes)
        if determines(guides, chosen.codes):
            levels[column.name] = len(column.texts)
    return max(levels, key=levels.__getitem__, default=None)


def _has_measured_gene(reading: Reading, genes: Genes) -> bool:
    """Return whether any label names a measured gene."""
    return any(genes.find(gene) for parts in reading.parts.values() for gene in parts or ())


def _read_as_labels(search: LabelSearch, column: Column) -> LabelCandidate:
    """Interpret a column as perturbation labels, and find its controls if it has any."""
    reading = read_labels(column.texts, search.genes, search.options)
    names = CONTROL, *sorted(set(map(join_genes, reading.parts.values())) - {CONTROL, ""})
    position = {name: i for i, name in enumerate(names)}
    codes = column.spread([position.get(join_genes(reading.parts[t]), -1) for t in column.texts])
    if reading.controls and not reading.unused:
        return LabelCandidate(column, reading, reading.controls, names, codes)
    # A column of targets may be blank for controls, which another column then marks.
    blank = column.mask(BLANK)
    is_named = search.options.label == column.name
    if blank.any() and (is_named or _has_measured_gene(reading, search.genes)):
        for controls, marks in _find_marked_controls(search):
            if controls.any() and blank[controls].all():
                codes[controls] = 0
                return LabelCandidate(column, reading, marks, names, codes)
    return LabelCandidate(column, reading, [], names, codes)


def _find_marked_controls(search: LabelSearch) -> Iterator[tuple[Array, list[str]]]:
    """Yield, for each column that can mark controls, the mask of its controls and their labels.

    It does so by a control's label, or as a flag with a heading such as `is_control`.
    """
    for column in sorted(search.text_columns, key=lambda c: c.name not in search.guide_headings):
        reading = read_labels(column.texts, search.genes, search.options)
        if not reading.unused:
            marks = [reading.parts[text] == () for text in column.texts]
            yield column.spread(marks) == 1, reading.controls
    if search.options.control is None:
        for name in filter(CONTROL_FLAG.fullmatch, search.obs.columns):
            yield search.read(name).mask(TRUE), [f"true in {name}"]


def _choose(
    candidates: list[LabelCandidate], columns: list[Column], options: ReadOptions
) -> LabelCandidate:
    """Return the first candidate with controls. Raise if none has any, or the others disagree."""
    with_controls = [candidate for candidate in candidates if candidate.controls]
    if not with_controls:
        raise _explain_no_controls(candidates[0], columns, options)
    # Symbols before ids: where ids are missing, one id stands for several perturbations.
    with_controls.sort(key=lambda candidate: mostly_ensembl(candidate.names[1:]))
    best = with_controls[0]
    for other in with_controls[1:]:
        finer = mostly_ensembl(other.names[1:]) or determines(other.codes, best.codes)
        if not (finer and determines(best.codes, other.codes)):
            raise _explain_disagreement(with_controls)
    return best


def determines(first: Array, second: Array) -> bool:
    """Return whether cells with the same `first` code always have the same `second` code.

    Only cells with both codes count, and the result is False if there are none.
    """
    both = (first >= 0) & (second >= 0)
    first, second = first[both], second[both]
    follows = np.zeros(int(first.max(initial=0)) + 1, dtype=second.dtype)
    follows[first] = second
    return bool(both.any() and (follows[first] == second).all())


def _explain_disagreement(candidates: list[LabelCandidate]) -> SettingError:
    """Return the error that asks the user to choose between these columns of labels."""
    names = [candidate.column.name for candidate in candidates]
    return SettingError(
        "Several columns could hold the perturbation labels, and they disagree: "
        f"{listing(map(repr, names))}. Name one of them, as in {dataset_key('label', names[0])}."
    )


def _explain_no_labels(search: LabelSearch) -> NoLabelColumnError:
    """Return the error for a screen in which no column names perturbed genes."""
    columns, genes = search.text_columns, search.genes
    as_they_are = f"name its column as {setting('label')} and its controls as {setting('control')}"
    if guess := _guess_controls(columns, search.options):
        as_they_are = f"set {setting('label', guess[0])} and {setting('control', guess[1])}"
    return NoLabelColumnError(
        "No column names the perturbed genes. Each cell needs a label that is a control label, "
        f"a gene or its guide, spelt as the measured genes are ({listing(genes.symbols, 3)}). "
        f"The text columns are: {listing((column.name for column in columns), 20) or 'none'}. "
        "Add such a column, or give a table of guides and their targets as "
        f"{dataset_key('rename')}. A DataFrame of guide calls in obsm serves too, as its "
        f"{setting('guide_matrix')}. To fit or evaluate a model on a screen of drugs or of "
        f"unmeasured genes, {as_they_are}."
    )


def _explain_no_controls(
    candidate: LabelCandidate, columns: list[Column], options: ReadOptions
) -> SettingError:
    """Return the error for a column of labels without controls, with the likeliest remedy."""
    column = candidate.column
    common = [text for text in column.sort_texts_by_cells() if text][:6]
    unused = candidate.reading.unused
    sought = f"labelled {listing(map(repr, unused))}" if unused else "(such as 'non-targeting')"
    remedy = f"Set {dataset_key('control')} to the label of the unperturbed cells"
    blank = column.mask(BLANK).sum()
    if found := candidate.reading.controls:
        remedy += f", as in {setting('control', found)}."
    elif guess := _guess_controls([column], options):
        remedy += f", as in {setting('control', guess[1])}."
    elif blank:
        remedy += (
            f". If those are the {blank:,} cells without a label, set "
            f"{setting('control', NO_VALUE)}. If only some of them are, give those a label."
        )
    elif guess := _guess_controls(columns, options):
        remedy += (
            f". If the labels are in another column, name it, as in {setting('label', guess[0])} "
            f"and {setting('control', guess[1])}."
        )
    else:
        remedy += "."
    return SettingError(
        f"The column {column.name!r} has no control cells {sought}. Its most frequent labels are "
        f"{listing(map(repr, common))}. {remedy}"
    )


def _guess_controls(columns: list[Column], options: ReadOptions) -> tuple[str, list[str]] | None:
    """Return the first column with labels that look like controls, such as DMSO, and those."""
    for column in columns:
        texts = column.sort_texts_by_cells()
        given = [text for text in texts if text in (options.control or ())]
        if len(texts) > 1 and (alike := given or list(filter(LIKE_CONTROL.search, texts))):
            return column.name, alike[:MAX_SUGGESTED_CONTROLS]
    return None
