"""Which perturbations a task is trained on, and the cells that each draw takes from them."""

import difflib
import hashlib
import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from ..errors import InputError, listing
from ..settings.study import Design
from ..shifts.linalg import Array
from ..shifts.moments import Moments
from ..shifts.training import Training
from .cells import Cells
from .variants import DesignVariant

MIN_TRAINING_CELLS = 2  # of one perturbation


def rng_for(*names: str | int) -> np.random.Generator:
    """Return a random generator whose seed depends on these names and on nothing else."""
    return np.random.default_rng(_hash_names(*names))


def pick_targets(targets: Iterable[str], size: int, seed: int) -> set[str]:
    """Choose up to `size` of the targets at random.

    They are ordered by a hash of their names, so adding a target displaces at most one other.
    """
    return set(sorted(targets, key=lambda target: _hash_names(seed, "sample", target))[:size])


def _hash_names(*names: str | int) -> int:
    """Return a 128-bit integer hash of these names, which is the same in every process."""
    return int.from_bytes(hashlib.sha256(json.dumps(names).encode()).digest()[:16], "big")


def min_training_cells(design: Design) -> int:
    """Return the number of cells that a perturbation needs to be trained on."""
    return MIN_TRAINING_CELLS if design.training_cells == "all" else int(design.training_cells)


def wanted_labels(cells: Cells, genes: Sequence[str], train_on: str | Sequence[str]) -> list[int]:
    """Return the labels that `train_on` asks to train on, however few cells they have.

    `genes` are the predictors, then the target. A string asks for the perturbations of single
    predictors, and a list names perturbations. No label in the result perturbs the target.
    """
    perturbations = cells.perturbations
    if isinstance(train_on, str):
        return sorted(e for gene in genes[:-1] for e in perturbations.alone[gene])
    named = {e for name in train_on for e in _find_labels(name, cells)}
    return sorted(named - set(perturbations.labels_by_gene[genes[-1]]))


def plan_draws(
    cells: Cells, genes: Sequence[str], variant: DesignVariant
) -> list[tuple[int, list[int]]]:
    """Plan a task's draws: return each one's repeat number and the labels that it trains on.

    The list is empty if too few perturbations have enough cells.
    """
    design = variant.design
    k = variant.perturbations
    wanted = wanted_labels(cells, genes, "each" if k else design.train_on)
    labels = [e for e in wanted if cells.perturbations.sizes[e] >= min_training_cells(design)]
    pooled = cells.perturbations.pooled
    if len({pooled[e] for e in labels}) < max(k, 1):
        return []
    repeats = range(design.repeats)
    if k:  # within a repeat the sets are nested, so that a larger k only adds perturbations
        shuffled = (rng_for(design.seed, genes[-1], r).permutation(labels) for r in repeats)
        plan = [(r, _drop_later_siblings(order, pooled)[:k]) for r, order in enumerate(shuffled)]
    else:
        sets = [[e] for e in labels] if design.train_on == "each" else [labels]
        plan = [(repeat, trained_on) for trained_on in sets for repeat in repeats]
    if design.training_cells == "all":  # then repeats of one set would be the same draw
        distinct = dict.fromkeys(tuple(sorted(trained_on)) for _, trained_on in plan)
        return [(0, list(trained_on)) for trained_on in distinct]
    return plan


def _drop_later_siblings(labels: Array, pooled: list[str]) -> list[int]:
    """Return the labels in their order, keeping only the first of each set of siblings."""
    first: dict[str, int] = {}
    for e in labels.tolist():
        first.setdefault(pooled[e], e)
    return list(first.values())


def _find_labels(name: str, cells: Cells) -> list[int]:
    """Return the labels that one name in `train_on` stands for, or raise if there are none.

    The name may be one label. It may also be a perturbation's name without `split_by`, or a gene's
    symbol or id, which stand for all siblings. Upper and lower case count as the same.
    """
    perturbations = cells.perturbations
    spelt = cells.panel.label_symbols
    if name in perturbations.labels[1:]:
        return [perturbations.labels.index(name)]
    names = {_name_key(gene): labels for gene, labels in perturbations.alone.items() if gene}
    names |= {
        _name_key(symbol): perturbations.alone[gene]
        for gene, symbol in cells.panel.symbols.items()
        if gene in perturbations.alone
    }
    names |= {_name_key(pooled): es for pooled, es in perturbations.siblings.items() if es != [0]}
    for e, label in enumerate(perturbations.labels[1:], 1):
        names[_name_key(label)] = names[_name_key(spelt.get(label, label))] = [e]
    if (labels := names.get(_name_key(name))) is None:
        close = difflib.get_close_matches(_name_key(name), names)
        raise InputError(
            f"`train_on` names {name!r}, which is no perturbation of this screen. "
            f"Name one that is, such as {listing(close or perturbations.labels[1:])}."
        )
    return labels


def _name_key(name: str) -> str:
    """Return a perturbation's name in upper case, with the genes of a combination sorted.

    So "b+a" matches "A+B".
    """
    return "+".join(sorted(name.upper().split("+")))


@dataclass(frozen=True)
class Draws:
    """The D training draws of a task. Each has the controls and some cells of K perturbations.

    `repeat` (D) has the number of the repeat that each belongs to, and `training` holds what the
    methods are fitted on.

    `trained_on` (D, K) holds their labels, and `rows[draw][k]` the cells within each label.
    """

    trained_on: Array
    repeat: Array
    rows: Sequence[Sequence[Array]]
    training: Training

    def __len__(self) -> int:
        return len(self.repeat)

    def held_out(self, label: int, size: int) -> Array:
        """Return the mask (D, size) of a label's cells that each draw did not train on."""
        mask = np.ones((len(self), size), dtype=bool)
        for draw, slot in np.argwhere(self.trained_on == label).tolist():
            mask[draw, self.rows[draw][slot]] = False
        return mask


def make_draws(cells: Cells, genes: Sequence[str], variant: DesignVariant) -> Draws | None:
    """Draw a task's training cells at random, and compute each draw's moments and span.

    `genes` are the predictors, then the target. Return None if too few perturbations have enough
    cells to train on.
    """
    design = variant.design
    perturbations = cells.perturbations
    target = genes[-1]
    if not (plan := plan_draws(cells, genes, variant)):
        return None
    repeat = np.array([number for number, _ in plan])
    trained_on = np.array([labels for _, labels in plan])
    label_moments = cells.moments(genes)
    if design.training_cells == "all":
        whole = [[np.arange(perturbations.sizes[e]) for e in labels] for labels in trained_on]
        training = on_all_cells(cells, genes, label_moments, trained_on, design)
        return Draws(trained_on, repeat, whole, training)

    def pick(label: int, repeat: int) -> Array:
        """Return the positions of the label's cells that this repeat trains on."""
        seeds = (design.seed, target, perturbations.labels[label], repeat)
        return _pick(perturbations.sizes[label], int(design.training_cells), *seeds)

    rows = np.array([[pick(label, number) for label in labels] for number, labels in plan])
    values = np.empty((*rows.shape, len(genes)))
    for label in np.unique(trained_on):
        values[trained_on == label] = cells.of(genes, label)[rows[trained_on == label]]
    reference = label_moments[np.zeros((len(plan), 1), dtype=int)]
    moments = Moments.concatenate([reference, Moments.of(values)], axis=1)
    return Draws(trained_on, repeat, list(rows), training_of(moments, cells, genes, design))


@lru_cache(1 << 13)  # the side studies draw the same cells again and again
def _pick(cells: int, count: int, *names: str | int) -> Array:
    """Return the positions of `count` random cells among `cells`, seeded by `names`."""
    return rng_for(*names).permutation(cells)[:count].copy()


def on_all_cells(
    cells: Cells, genes: Sequence[str], label_moments: Moments, trained_on: Array, design: Design
) -> Training:
    """Return a `Training` on the controls and all cells of each row of labels in `trained_on`.

    `trained_on` is (D, K), and `label_moments` has the moments of `genes` under every label.
    """
    sets, which = np.unique(trained_on, axis=0, return_inverse=True)
    with_controls = np.insert(sets, 0, values=0, axis=1)
    return training_of(label_moments[with_controls], cells, genes, design)[which.ravel()]


def training_of(moments: Moments, cells: Cells, genes: Sequence[str], design: Design) -> Training:
    """Return the `Training` for draws with these moments (D, 1 + K).

    The design says how to weigh the environments and how to estimate the span.
    """
    # Resampling for `second_moment` needs the same sizes throughout a batch.
    if design.span == "second_moment" and (moments.n != moments.n[0]).any():
        singles = (moments[draw, None] for draw in range(len(moments.n)))
        return Training.concatenate([training_of(one, cells, genes, design) for one in singles])
    resamples = design.span == "second_moment"
    return Training.of(
        moments,
        weights=design.weights,
        span=design.span,
        alpha=design.span_alpha,
        reference_x=cells.of(genes[:-1], 0) if resamples else None,
        rng=rng_for(design.seed, genes[-1], "resampling") if resamples else None,
    )
