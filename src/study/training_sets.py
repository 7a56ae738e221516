"""Which perturbations a task is trained on."""

import difflib
from collections.abc import Sequence

from ..errors import InputError
from ..files.text import listing
from ..settings.study import Design
from .cells import Cells
from .seeds import rng_for
from .variants import Variant


def fewest_cells(design: Design) -> int:
    """What a perturbation needs to be trained on."""
    return 2 if design.training_cells == "all" else design.training_cells


def wanted_labels(cells: Cells, genes: Sequence[str], train_on: str | Sequence[str]) -> list[int]:
    """Those for the predictors and the target in `genes`, of any size. None aims at the target."""
    known = cells.perturbations
    if isinstance(train_on, str):
        return sorted(known.own[gene] for gene in genes[:-1])
    return sorted({_label(name, cells) for name in train_on} - set(known.hitting[genes[-1]]))


def training_sets(
    cells: Cells, genes: Sequence[str], variant: Variant
) -> list[tuple[int, list[int]]]:
    """The repeat and the labels of each draw."""
    design, k = variant.design, variant.perturbations
    wanted = wanted_labels(cells, genes, "each" if k else design.train_on)
    labels = [e for e in wanted if cells.perturbations.sizes[e] >= fewest_cells(design)]
    if len(labels) < max(k, 1):
        return []
    repeats = range(design.repeats)
    if k:  # within a repeat the sets are nested, so that a larger k only adds perturbations
        plan = [
            (r, rng_for(design.seed, genes[-1], r).permutation(labels)[:k].tolist())
            for r in repeats
        ]
    else:
        sets = [[e] for e in labels] if design.train_on == "each" else [labels]
        plan = [(repeat, own) for own in sets for repeat in repeats]
    if design.training_cells == "all":  # then repeats of one set would be the same draw
        return [(0, list(own)) for own in dict.fromkeys(tuple(sorted(own)) for _, own in plan)]
    return plan


def _label(name: str, cells: Cells) -> int:
    """A perturbation by its label, or by the symbol or id of its gene, in any letter case."""
    known, spelt = cells.perturbations, cells.panel.label_symbols
    if name in known.labels[1:]:
        return known.labels.index(name)
    names = {_key(gene): e for gene, e in known.own.items() if gene}
    for e, label in enumerate(known.labels[1:], 1):
        names[_key(label)] = names[_key(spelt.get(label, label))] = e
    if (found := names.get(_key(name))) is None:
        close = difflib.get_close_matches(_key(name), names)
        raise InputError(
            f"`train_on` names {name!r}, which is no perturbation of this screen"
            f"{f' (close matches: {listing(close)})' if close else ''}. labels.tsv lists them."
        )
    return found


def _key(name: str) -> str:
    """The genes of a pair may come in any order."""
    return "+".join(sorted(name.upper().split("+")))
