"""Check whether cells are pooled that had different treatments, such as doses or days."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from ...errors import advise_rename, dataset_key, listing
from .. import Check
from ..labels.columns import Column
from ..labels.subsets import advise_subset
from ..read.covariates import is_batch_name, respell
from ..read.matrix import Array
from ..source import Source
from .kept import KeptCells
from .level_effects import MIN_SIDE_CELLS, LevelEffect, StandardisedCells, find_mixed
from .populations import read_grouping_columns

ALPHA = 0.01  # for all columns and parts of labels together
WORD = re.compile(r"(?:[^\W_]|(?<=\d)\.(?=\d))+")  # such as day7 or 0.5uM
# Cramér's V between perturbation and column, from which the column is an outcome and no design.
OUTCOME = 0.5


@dataclass(frozen=True)
class Factor:
    """A way to group the cells: by a column of `obs`, or by the words within labels or guides.

    `title` names it in a message, and `key` in `split_by`. `levels` has the mask of the sampled
    cells for each level. `column` has the text of every cell, sampled or not, and `texts_with` the
    codes of the texts that have each level.
    """

    title: str
    key: str
    levels: dict[str, Array]
    column: Column
    texts_with: Mapping[str, list[int]]


def check_pooling(kept: KeptCells) -> list[Check]:
    """Return a finding for each factor that changes the effects or divides the
    controls, or "ok".
    """
    source, rows = kept.source, kept.sample.rows
    labels = source.labels
    if (labels.codes[rows] == 0).sum() < 2 * MIN_SIDE_CELLS:
        return [Check("pooling", "note", "There are too few controls to check.")]
    cells = StandardisedCells(source, kept.sample)
    of_labels = _build_word_factor(source, rows, labels.column, "label")
    factors = [of_labels, *_find_column_factors(source, rows, cells)]
    if labels.guide_column not in (None, labels.column):
        factors.append(_build_word_factor(source, rows, str(labels.guide_column), "guide"))
    effects = [
        {name: effect for name, level in f.levels.items() if (effect := cells.test_level(level))}
        for f in factors
    ]
    limit = ALPHA / max(sum(map(len, effects)), 1)
    checks = list(_check_controls(source, of_labels, cells))
    for factor, by_level in zip(factors, effects, strict=True):
        if clear := {name: effect for name, effect in by_level.items() if effect.p_value < limit}:
            checks.append(_report_effects(kept, factor, clear))
    message = (
        "No sign was found that unlike perturbations, such as two doses, are pooled under one "
        "label."
    )
    return checks or [Check("pooling", "ok", message)]


def _find_column_factors(source: Source, rows: Array, cells: StandardisedCells) -> Iterator[Factor]:
    """Yield a factor for each column with few levels that may be part of the experiment's design.

    Batches and columns that were computed from the expression are left out.
    """
    for name, codes, texts in read_grouping_columns(source):
        if name == source.batch or is_batch_name(name):
            continue
        column = Column(name, codes, [*map(respell, texts), "missing"])
        texts_with = {column.texts[code]: [code] for code in np.unique(codes[rows])}
        levels = {text: codes[rows] == code for text, [code] in texts_with.items()}
        if len(levels) > 1 and not _is_outcome(codes[rows], levels, cells):
            yield Factor(f"The column {name!r}", name, levels, column, texts_with)


def _is_outcome(codes: Array, levels: dict[str, Array], cells: StandardisedCells) -> bool:
    """Return whether a column's levels result from the perturbations, as a cell's cluster does.

    They must depend strongly on the perturbation, unless they also differ among the controls.
    """
    table = pd.crosstab(cells.label, codes).to_numpy()
    divides_controls = any(map(cells.share_of_controls, levels.values()))
    if not divides_controls:  # a design may give the controls, or some genes, only one level
        table = table[1:][np.count_nonzero(table[1:], axis=1) > 1]
    table = table[:, table.any(0)]
    if min(table.shape) < 2:
        return False
    expected = np.outer(table.sum(1), table.sum(0)) / table.sum()
    statistic = (np.square(table - expected) / expected).sum()
    if chdtrc((table.shape[0] - 1) * (table.shape[1] - 1), statistic) > ALPHA:
        return False
    return bool(divides_controls or statistic / table.sum() / (min(table.shape) - 1) > OUTCOME**2)


def _build_word_factor(source: Source, rows: Array, name: str, key: str) -> Factor:
    """Return the factor whose levels are the words beside the gene in a column, such as "day7"."""
    column = Column.read(source.obs, name, source.within)
    labels = source.labels
    codes = column.codes[rows]
    label_of = np.zeros(len(column.texts), int)
    label_of[column.codes[labels.codes >= 0]] = labels.codes[labels.codes >= 0]
    texts_with = defaultdict(list)
    for code in np.unique(column.codes[labels.codes >= 0]):
        for word in _list_words(column.texts[code], labels.names[label_of[code]]):
            texts_with[word].append(code)
    # Of words that always come together in the sample, the longest stands for all.
    sampled = set(codes)
    words = {
        tuple(code for code in texts_with[word] if code in sampled): word
        for word in sorted(texts_with, key=len)
    }
    words.pop((), None)
    sizes = np.bincount(codes)
    levels = {
        word: np.isin(codes, texts)
        for texts, word in words.items()
        if sizes[list(texts)].sum() >= MIN_SIDE_CELLS
        and (len(texts) > 1 or label_of[texts[0]] == 0)
    }
    key = name if key in source.obs.columns else key
    title = f"A part of the texts in {name!r}"
    return Factor(title, key, dict(sorted(levels.items())), column, texts_with)


def _list_words(text: str, gene: str) -> list[str]:
    """Return the words of a text other than the gene, each with and without its numbers."""
    if (start := text.lower().find(gene.lower())) >= 0:
        text = f"{text[:start]} {text[start + len(gene) :]}"
    return list(dict.fromkeys([*WORD.findall(text), *re.findall(r"[^\W\d_]+", text)]))


def _report_effects(kept: KeptCells, factor: Factor, effects: dict[str, LevelEffect]) -> Check:
    """Return the finding that these levels of a factor change the effects, yet are pooled."""
    name = min(effects, key=lambda name: effects[name].p_value)
    effect = effects[name]
    fault = (
        f"{factor.title} ({listing(effects, 8)}) changes the perturbations' effect in the same way "
        f"across {effect.genes:,} sampled genes, yet cells that differ in it are pooled. On "
        f"average the perturbed gene moves by {effect.inside:.1f} standard deviations with {name}, "
        f"and by {effect.outside:.1f} without."
    )
    environments = kept.source.environments
    levels = (np.isin(factor.column.codes, factor.texts_with[name]) for name in effects)
    mixed = np.concatenate([find_mixed(environments.codes, level) for level in levels])
    touched = kept.get_names(np.unique(environments.pooled[mixed]))
    keys = [*kept.source.options.split_by, factor.key]
    remedy = f"Keep these cells apart with {dataset_key('split_by', keys)}."
    return kept.report("pooling", fault, touched, remedy)


def _check_controls(source: Source, parts: Factor, cells: StandardisedCells) -> Iterator[Check]:
    """Yield a warning if a word in the controls' labels divides them into groups that differ.

    The controls stay one reference under `split_by`, so the remedy is to keep only one kind.
    """
    shares = {word: cells.share_of_controls(level) for word, level in parts.levels.items()}
    if not (words := [word for word, share in shares.items() if share]):
        return
    if shared := [word for word in words if parts.levels[word][cells.label != 0].any()]:
        largest = max(shared, key=lambda word: parts.levels[word].sum())
        patterns = _list_wildcards(largest, parts.column.texts)
        subset = advise_subset(
            source.obs, source.labels, source.options, parts.column.name, patterns
        )
        remedy = f"Study one at a time, with {subset}."
    else:
        rarest = min(words, key=lambda word: parts.levels[word].sum())
        dropped = {text: "excluded" for text in source.labels.controls if _find_word(rarest, text)}
        remedy = f"To leave one kind out, {advise_rename(dropped)}."
    message = (
        f"{parts.title} ({listing(words, 8)}) divides the controls, and explains "
        f"{max(shares.values()):.0%} of their variance. {remedy}"
    )
    yield Check("pooling", "warning", message)


def _list_wildcards(word: str, texts: list[str]) -> list[str]:
    """Return the values of `subset`, such as "*_day7", that pick the texts with this word."""
    patterns = set()
    for match in filter(None, (_find_word(word, text) for text in texts)):
        before, after = match.groups()
        patterns.add(f"{'*' if before else ''}{before}{word}{after}{'*' if after else ''}")
    return sorted(patterns)


def _find_word(word: str, text: str) -> re.Match[str] | None:
    """Find the word, whole, in a text. The match's groups are the characters before and
    after it.
    """
    before, after = (r"\D" if end.isdigit() else r"[\W\d_]" for end in (word[0], word[-1]))
    return re.search(rf"(^|{before}){re.escape(word)}($|{after})", text)
