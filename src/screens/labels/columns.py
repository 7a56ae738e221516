"""Which columns of `obs` hold the labels and the guides."""

import re
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from ...errors import InputError, dataset_key, listing, setting
from ...settings.dataset import ReadOptions
from .. import CONTROL, SettingError
from ..read.covariates import require_column
from ..read.features import place_among
from ..read.genes import Genes, mostly_ensembl
from ..read.matrix import Array
from ..read.obs import is_text, label_codes
from .reading import Reading, name_of, read_texts
from .words import BLANK, CONTROL_WORDS, control_word

USUAL_COLUMNS = ("perturbation", "gene", "target_gene", "condition", "interventions")
GUIDE_COLUMNS = re.compile(
    r"(source_)?(guide(.?rna)?|s?grna|sg|protospacer|crispr.?guide)s?"
    r"([-_ .]?(id(entity)?|name|call|assignment|label)s?)?(_ab)?|feature.?call",
    re.I,
)
MANY_LABELS = 1000


class NoLabelColumnError(SettingError):
    """No column of `obs` names perturbed genes. A guide matrix still may."""


@dataclass(frozen=True)
class Column:
    """`codes` points each cell into the distinct `texts`, or is −1 outside the subset."""

    name: str
    codes: Array
    texts: list[str]

    @classmethod
    def read(cls, obs: pd.DataFrame, name: str, within: Array | None) -> "Column":
        codes, texts = label_codes(obs[name])
        texts = [*texts, ""]
        used = np.zeros(len(texts), dtype=bool)
        used[codes if within is None else codes[within]] = True
        new = np.full(len(texts), -1, dtype=np.int32)
        new[used], distinct = pd.factorize(np.array(texts, dtype=object)[used])
        codes = new[codes] if within is None else np.where(within, new[codes], -1)
        return cls(name, codes, list(distinct))

    def spread(self, values: list[int]) -> Array:
        """For each cell the value of its text, and −1 outside the subset."""
        return np.array([*values, -1], dtype=np.int32)[self.codes]


@dataclass(frozen=True)
class LabelCandidate:
    """A column, read as labels. `names` and `codes` are as in `Labels`."""

    column: Column
    reading: Reading
    controls: list[str]
    names: tuple[str, ...]
    codes: Array


def label_column(
    obs: pd.DataFrame, genes: Genes, options: ReadOptions, within: Array | None
) -> LabelCandidate:
    """The column that the user named, or the one that has controls and names measured genes."""
    read = partial(_candidate, obs, genes, options, within)
    if options.label is not None:
        return _choose([read(require_column(obs, options.label, "label"))], options)
    columns = [name for name in obs.columns if is_text(obs[name])]
    columns.sort(key=lambda name: place_among(USUAL_COLUMNS, name))
    with_genes = []
    with_controls = []
    others = []
    for name in columns:
        column = Column.read(obs, name, within)
        if len(column.texts) > max(MANY_LABELS, len(column.codes) / 2):  # such as barcodes
            continue
        if not any(genes.find(part) for text in column.texts for part in text.split("+")):
            others.append(name)
            continue
        with_genes.append(name)
        if any(t in (options.control or ()) or CONTROL_WORDS.fullmatch(t) for t in column.texts):
            with_controls.append(name)
    # Plain genes beside a plain control need no guess, so no other column has a say.
    if candidates := [candidate for candidate in map(read, with_controls) if candidate.controls]:
        return _choose(candidates, options)
    if candidates := [c for c in map(read, with_genes + others) if _names_genes(c.reading, genes)]:
        return _choose(candidates, options)
    raise NoLabelColumnError(
        "No column names the perturbed genes. Each cell needs a label that is a control label, "
        f"a gene or its guide, spelt as the measured genes are ({listing(genes.symbols, 3)}). "
        f"The text columns are: {listing(columns, 20) or 'none'}. Add such a column, or name it "
        f"as {dataset_key('label')}, with a table of guides and their targets as its "
        f"{setting('rename')}. A DataFrame of guide calls in obsm serves too, as its "
        f"{setting('guide_matrix')}."
    )


def guide_column(
    obs: pd.DataFrame, chosen: LabelCandidate, options: ReadOptions, within: Array | None
) -> str | None:
    """The finest column of guides in which no guide has two perturbations."""
    names = _guide_names(obs, options)
    reading = chosen.reading
    numbered = any(control_word(t) and not CONTROL_WORDS.fullmatch(t) for t in reading.controls)
    merged = reading.renamed and len(reading.parts) >= 2 * len(chosen.names)
    if options.guide is None and (reading.guides or numbered or merged):
        names.append(chosen.column.name)
    levels = {}
    for name in names:
        column = Column.read(obs, name, within)
        guides = column.spread(
            [-1 if BLANK.fullmatch(t) else i for i, t in enumerate(column.texts)]
        )
        if _determines(guides, chosen.codes):
            levels[name] = len(column.texts)
    return max(levels, key=levels.__getitem__, default=None)


def _guide_names(obs: pd.DataFrame, options: ReadOptions) -> list[str]:
    if options.guide is None:
        return list(filter(GUIDE_COLUMNS.fullmatch, obs.columns))
    return [require_column(obs, options.guide, "guide")]


def _names_genes(reading: Reading, genes: Genes) -> bool:
    return any(genes.find(gene) for parts in reading.parts.values() for gene in parts or ())


def _candidate(
    obs: pd.DataFrame, genes: Genes, options: ReadOptions, within: Array | None, name: str
) -> LabelCandidate:
    column = Column.read(obs, name, within)
    reading = read_texts(column.texts, genes, options)
    names = CONTROL, *sorted(set(map(name_of, reading.parts.values())) - {CONTROL, ""})
    position = {name: i for i, name in enumerate(names)}
    codes = column.spread([position.get(name_of(reading.parts[t]), -1) for t in column.texts])
    if reading.controls and not reading.unused:
        return LabelCandidate(column, reading, reading.controls, names, codes)
    # A column of targets may be blank for controls, which another column then calls so.
    blank = column.spread([bool(BLANK.fullmatch(text)) for text in column.texts]) == 1
    if blank.any() and _names_genes(reading, genes):
        usual = [heading for heading in USUAL_COLUMNS if heading in obs.columns]
        for heading in _guide_names(obs, options) + usual:
            other = Column.read(obs, heading, within)
            its = read_texts(other.texts, genes, options)
            controls = other.spread([its.parts[text] == () for text in other.texts]) == 1
            if controls.any() and blank[controls].all() and not its.unused:
                codes[controls] = 0
                return LabelCandidate(column, reading, its.controls, names, codes)
    return LabelCandidate(column, reading, [], names, codes)


def _choose(candidates: list[LabelCandidate], options: ReadOptions) -> LabelCandidate:
    with_controls = [candidate for candidate in candidates if candidate.controls]
    if not with_controls:
        raise _no_controls(candidates[0].column, options)
    # Symbols before ids: where ids are missing, one id stands for several perturbations.
    with_controls.sort(key=lambda candidate: mostly_ensembl(candidate.names[1:]))
    best = with_controls[0]
    for other in with_controls[1:]:
        finer = mostly_ensembl(other.names[1:]) or _determines(other.codes, best.codes)
        if not (finer and _determines(best.codes, other.codes)):
            raise SettingError(
                f"Several columns could hold the perturbation labels, and they disagree: "
                f"{listing(repr(candidate.column.name) for candidate in with_controls)}. "
                f"Set {dataset_key('label')} to one of them."
            )
    return best


def _determines(first: Array, second: Array) -> bool:
    """Whether the second code follows from the first, in the cells that have both."""
    both = (first >= 0) & (second >= 0)
    first, second = first[both], second[both]
    follows = np.zeros(int(first.max(initial=0)) + 1, dtype=second.dtype)
    follows[first] = second
    return bool(both.any() and (follows[first] == second).all())


def subset_without_controls() -> str:
    """The remedy for too few controls in a subset."""
    return (
        f"If {setting('subset')} removed the controls, add their level to it, or use "
        f"{setting('split_by')} instead, which keeps them all. Otherwise check "
        f"{dataset_key('control')}."
    )


def _no_controls(column: Column, options: ReadOptions) -> InputError:
    common = np.argsort(-np.bincount(column.codes[column.codes >= 0]), kind="stable")
    sought = listing(map(repr, options.control)) if options.control else "such as 'non-targeting'"
    remedy = f"Set {dataset_key('control')} to the label of the unperturbed cells."
    return SettingError(
        f"The column {column.name!r} has no control cells ({sought}). Its most frequent labels are "
        f"{listing(repr(column.texts[i]) for i in common[:6] if column.texts[i])}. "
        + (subset_without_controls() if options.subset else remedy)
    )
