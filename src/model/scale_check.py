"""Check, without labels, whether new values are on the training scale.

A shift of the predictors is what a model is for, so the scale is judged on other genes: the
reference genes, which are the most expressed ones in training.
"""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress
from typing import NamedTuple

import numpy as np
from scipy.special import bdtr

from ..errors import ModelWarning, listing
from ..screens import LARGEST_LOG
from ..screens.read.genes import Gene, Genes
from ..screens.read.matrix import Array
from .field_types import AboveZero, Probability, SavedFloat
from .recipe import LabelledCells

MAX_REFERENCE_GENES = 100
MANY_REFERENCE_GENES = 20
MIN_REFERENCE_GENES = 5
# Factors by which a file's expression may differ from that in training. docs/model.md has the
# measurements behind these limits, and behind their widening for n cells by RATIO_NOISE / √n.
WRONG_FACTOR = 1.45
WRONG_FACTOR_OF_FEW_GENES = 1.75
DOUBTFUL_FACTOR = 1.2  # for a file whose totals lack some of the training genes
RATIO_NOISE = 3
# Cells with under this share of the training cells' median count have larger errors than printed.
MIN_DEPTH_RATIO = 0.7
# A gene whose mean is fewer standard deviations above zero is too rare, or was centred.
MIN_MEAN_IN_SDS = 0.2
# A gene without any count was filled with zeros, if so many cells should have had a count.
EXPECTED_CELLS = 20
# A knock-down is taken to leave a gene this share of its counts.
KNOCKED_DOWN = 0.1
# Only this share of expected non-zero cells must show, for a deeper knock-down or fewer reads.
SLACK = 0.5
# Zeros that have a smaller probability than this are not put down to chance.
UNLIKELY = 1e-4


class Level(NamedTuple):
    """A gene's mean and standard deviation in training."""

    gene: Gene
    mean: SavedFloat
    spread: AboveZero


@dataclass(frozen=True)
class ScaleCheck:
    """What a model remembers of its training values, in order to check a new file against them.

    Attributes, which are all empty in a model of format 1:
    - `levels` describes the most expressed genes beside the predictors.
    - `zero_chances` has each predictor's chance to be zero in a cell in which it is knocked down.
    - `response_zeros` has the share of zeros in each of the response's genes.
    """

    levels: tuple[Level, ...]
    zero_chances: tuple[Probability, ...]
    response_zeros: tuple[Probability, ...] = ()

    @classmethod
    def from_training(
        cls,
        genes: Sequence[Gene],
        x: Array,
        predictors: Sequence[Gene],
        cells: LabelledCells,
        response_zeros: Array,
    ) -> "ScaleCheck":
        """Measure the most expressed genes' levels and the predictors' zeros in the training cells.

        `x` has the values of all `genes` in a sample of the cells. `cells` has the values of the
        `predictors` in all of them.
        """
        order = np.argsort(-x.mean(axis=0, dtype=float), kind="stable")
        columns = [
            c for c in order[: MAX_REFERENCE_GENES + len(predictors)] if genes[c] not in predictors
        ]
        levels = [
            Level(genes[c], float(x[:, c].mean(dtype=float)), float(x[:, c].std(dtype=float)))
            for c in columns[:MAX_REFERENCE_GENES]
            if np.ptp(x[:, c]) > 0
        ]
        is_zero = cells.values[:, :-1].T == 0
        zeros = np.array([np.bincount(cells.codes, row, len(cells.labels)) for row in is_zero])
        # A Poisson count is zero with the chance exp(−mean), so a share of the mean is a power.
        knocked_down = ((zeros[:, 0] + 1) / (cells.sizes[0] + 1)) ** KNOCKED_DOWN
        most_seen = (zeros / (cells.sizes + 1)).max(axis=1)
        zero_chances = np.maximum(knocked_down, most_seen)
        return cls(tuple(levels), tuple(zero_chances.tolist()), tuple(response_zeros.tolist()))

    @property
    def reference_genes(self) -> list[Level]:
        """The levels that can be those of logs of counts, as the comparison assumes."""
        return [
            level
            for level in self.levels
            if MIN_MEAN_IN_SDS * level.spread < level.mean <= LARGEST_LOG - level.spread**2 / 2
        ]

    @property
    def can_compare(self) -> bool:
        """Whether training had enough reference genes to check a file's scale."""
        return len(self.reference_genes) >= MIN_REFERENCE_GENES

    def find_reference_genes(self, genes: Genes) -> dict[int, Level]:
        """Return the reference genes that a file has, by their columns in it."""
        found = ((level.gene.columns(genes), level) for level in self.reference_genes)
        return {columns[0]: level for columns, level in found if len(columns) == 1}

    def check_predictor_zeros(self, names: Sequence[str], x: Array) -> list[str]:
        """Return a reason to refuse x if a predictor has more zeros than a knock-down would leave.

        The list has one sentence or none. A predictor that is zero in every cell, where a
        knock-down could just explain that, gets only a warning.
        """
        is_zero = x[~np.isnan(x).any(axis=1)].T == 0
        if not self.zero_chances:
            return []
        chances = np.array(list(map(_compute_zeros_p_value, is_zero, self.zero_chances)))
        remedy = (
            "The zeros may have been filled in where the gene was not measured, as an outer join "
            "of batches does. Or two columns have that name, and this is the empty one. Give the "
            "gene's counts, or remove it from the training data and fit the model again."
        )
        filled = []
        for name, zeros in compress(zip(names, is_zero, strict=True), chances < UNLIKELY):
            some = "all" if zeros.all() else f"{zeros.sum():,} of"
            filled.append(f"{name} is zero in {some} {len(zeros):,} cells")
        if filled:
            return [f"{listing(filled)}, which is more than a knock-down explains. {remedy}"]
        if empty := list(compress(names, is_zero.all(axis=1) & (chances < UNLIKELY**KNOCKED_DOWN))):
            message = f"{listing(empty)} is zero in every cell. A knock-down could just do that."
            warnings.warn(f"{message} {remedy}", ModelWarning, stacklevel=4)
        return []

    def find_unmeasured_genes(self, genes: Sequence[Gene], zeros: Array, n_cells: int) -> list[str]:
        """Return the symbols of the signature's genes that are zero in all `n_cells` cells.

        `zeros` has each gene's share of zeros in those cells. A gene is passed over if it was so
        rare in training that this may be chance.
        """
        chances = np.power(self.response_zeros or 0, KNOCKED_DOWN * n_cells)
        return [gene.symbol for gene in compress(genes, (zeros == 1) & (chances < UNLIKELY))]


def _compute_zeros_p_value(is_zero: Array, chance: float) -> float:
    """Return how likely so many zeros are, if each cell has the given `chance` of one.

    It is the smaller of two probabilities, for their number and for their longest run. A batch that
    lacked the gene stands out as a run, even where it is a small part of the file.
    """
    cells = len(is_zero)
    others = np.flatnonzero(~is_zero)
    run = np.diff(others, prepend=-1, append=cells).max() - 1
    in_a_row = (cells - run + 1) * chance**run
    in_all = bdtr(len(others), cells, SLACK * (1 - chance))
    return float(min(in_a_row, in_all))


@dataclass(frozen=True)
class ScaleComparison:
    """A file's expression over that in training: the median `ratio` of `n_genes` reference genes.

    It is NaN if there are too few. `n_filled` more were left out, since they hold only zeros.
    """

    ratio: float
    n_genes: int
    n_cells: int
    n_filled: int

    def compute_range(self, factor: float) -> tuple[float, float]:
        """Return the ratios that lie within this factor, or within the noise of so few cells."""
        noise = RATIO_NOISE / np.sqrt(self.n_cells)
        return min(1 / factor, 1 - noise), max(factor, 1 + noise)

    def is_beyond(self, factor: float) -> bool:
        """Return whether the ratio is known, and lies outside the range for this factor."""
        if np.isnan(self.ratio):
            return False
        low, high = self.compute_range(factor)
        return not low <= self.ratio <= high

    @property
    def wrong_factor(self) -> float:
        """The factor beyond which a file is refused. A perturbation may move all of a few genes."""
        return WRONG_FACTOR if self.n_genes >= MANY_REFERENCE_GENES else WRONG_FACTOR_OF_FEW_GENES


def compare_levels(levels: Sequence[Level], values: Array) -> ScaleComparison:
    """Return by what factor new `values` differ from the reference genes' training `levels`.

    `values` has a column for each level. The comparison is on the linear scale, where another total
    is an exact factor.
    """
    values = values[np.isfinite(values).all(axis=1)]
    means = np.array([level.mean for level in levels])
    spreads = np.array([level.spread for level in levels])
    # For a rare gene, (mean / spread)² is about the share of cells that have a count.
    is_filled = ~values.any(axis=0) & (len(values) * (means / spreads) ** 2 >= EXPECTED_CELLS)
    kept = ~is_filled
    ratio = np.nan
    if len(values) and kept.sum() >= MIN_REFERENCE_GENES:
        new = _compute_linear_mean(values.mean(axis=0), values.std(axis=0))
        ratio = float(np.median((new / _compute_linear_mean(means, spreads))[kept]))
    return ScaleComparison(ratio, int(kept.sum()), len(values), int(is_filled.sum()))


def _compute_linear_mean(mean: Array, spread: Array) -> Array:
    """Return the mean count of a gene whose log1p is normal, with this mean and spread."""
    with np.errstate(over="ignore"):  # infinity is as wrong a scale as any
        return np.asarray(np.expm1(mean + spread**2 / 2))


def find_wrong_scale(comparison: ScaleComparison) -> list[str]:
    """Return the reason to refuse a file for its scale, in a list that is empty if it has none."""
    if not comparison.is_beyond(comparison.wrong_factor):
        return []
    low, high = comparison.compute_range(comparison.wrong_factor)
    return [
        "The values are not on the training scale. With the logarithm undone, "
        f"{comparison.n_genes} of the most expressed genes have a median of {comparison.ratio:.3g} "
        f"times their training values, where {max(low, 0):.2f} to {high:.2f} is accepted. Perhaps "
        "the cells were normalised to another total or twice, the logarithm has another base, "
        "genes are missing or were filled with zeros, or the cells are of another type. Give "
        "values that have the genes of the training data and were normalised as those were. For "
        "another type of cell, fit a model on that type."
    ]


def check_lacking_genes(comparison: ScaleComparison, n_genes: int, n_in_training: int) -> list[str]:
    """Warn if totals over `n_genes` may be unlike those in training. Return any reason to refuse.

    Files often differ in a few rare genes. That passes if the comparison shows that it is harmless.
    """
    n_genes -= comparison.n_filled
    if n_genes == n_in_training:
        return []
    found = (
        f"Each cell's total count is summed over {n_genes:,} genes, but over {n_in_training:,} in "
        "training. Genes that were filled with zeros count as missing."
    )
    remedy = "Give the same genes as in training, or train on the genes that both files have."
    if np.isnan(comparison.ratio):
        message = f"{found} Too few genes are left to check that the scale is the same. {remedy}"
        is_grave = 2 * n_genes < n_in_training
    elif comparison.is_beyond(DOUBTFUL_FACTOR):
        message = (
            f"{found} The most expressed genes have {comparison.ratio:.2f} times their training "
            f"values, so the predictors may be off by that factor. {remedy}"
        )
        is_grave = comparison.n_filled > 0
    else:
        return []
    if is_grave:
        return [message]
    warnings.warn(message, ModelWarning, stacklevel=4)
    return []


def warn_if_shallow(counts: Array, in_training: float) -> None:
    """Warn if cells with these total `counts` have far fewer than the training cells' median.

    Scaling hides a low depth, but the values are noisier, and so the errors larger.
    """
    counts = counts[counts > 0]
    if not len(counts):
        return
    depth = np.median(counts)
    if depth < in_training * min(MIN_DEPTH_RATIO, 1 - RATIO_NOISE / np.sqrt(len(counts))):
        warnings.warn(
            f"The cells have a median of {depth:,.0f} counts, which is {depth / in_training:.0%} "
            f"of the {in_training:,.0f} in training. Fewer counts are noisier, so expect larger "
            "errors than the model states. `evaluate` measures them, if the cells have labels. For "
            "a model whose stated errors hold, fit on cells with as few counts.",
            ModelWarning,
            stacklevel=4,
        )
