"""Plant causal effects of the predictors into real cells, to see what the methods do with them.

On a real screen the predictors may have next to no true effect on the target, and then any method
that shrinks to zero looks good. Planting keeps the real noise, confounding and perturbations, and
adds effects of a known size.
"""

from collections.abc import Sequence

import numpy as np

from ..settings.study import Design
from ..shifts.linalg import Array
from .cells import Cells, Perturbations
from .draws import rng_for, wanted_labels


def compute_planted_coefficients(cells: Cells, genes: Sequence[str], design: Design) -> Array:
    """Return the effect (d) that is planted for each predictor. `genes` has the target last.

    A rise of a predictor by one standard deviation of the controls moves the target by
    `planted_effect` of its own. The sign is random, and depends only on the seed and the two genes.
    """
    target = genes[-1]
    signs = [rng_for(design.seed, "planted", target, gene).choice([-1, 1]) for gene in genes[:-1]]
    spread = cells.of(genes, 0).std(axis=0)
    units = spread[-1] / np.where(spread[:-1] > 0, spread[:-1], np.inf)
    return np.asarray(design.planted_effect * units * signs)


def plant_effects(cells: Cells, genes: Sequence[str], design: Design) -> Cells:
    """Return the cells of a task's `genes`, with the planted effects added to the target.

    `cells` must be on the design's scale and adjusted already.
    """
    if not design.planted_effect:
        return cells
    values = cells.of(genes)
    values[:, -1] += values[:, :-1] @ compute_planted_coefficients(cells, genes, design)
    return _make_cells(cells, cells.perturbations, genes, values)


def keep_predictor_shifts(cells: Cells, genes: Sequence[str], design: Design) -> Cells:
    """Return the cells of a task's `genes`, without most perturbations of other genes.

    The draws and the errors under predictor shifts stay the same, and take a fraction of the time.
    What perturbs the target stays too, since `train_on` may name it.
    """
    every = cells.perturbations
    of_genes = (label for gene in genes for label in every.labels_by_gene[gene])
    labels = sorted({0, *of_genes, *wanted_labels(cells, genes, design.train_on)})
    values = np.vstack([cells.of(genes, label) for label in labels])
    return _make_cells(cells, every.take(labels), genes, values)


def _make_cells(
    like: Cells, perturbations: Perturbations, genes: Sequence[str], values: Array
) -> Cells:
    """Return `Cells` with just these `values` (cells, genes), which are not transformed again."""
    return Cells(like.panel, perturbations, dict(zip(genes, values.T, strict=True)).__getitem__)
