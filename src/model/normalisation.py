"""The scale on which a model was trained: which genes make up a cell's total, and how large."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np

from ..errors import InputError, ModelWarning, argument, listing
from ..screens import LARGEST_LOG
from ..screens.normalise import SAME_TOTAL, common_total
from ..screens.read.genes import Gene, Genes, mask_of
from ..screens.read.matrix import Array, Matrix
from .reading import GIVE_THE_SOURCE, OpenedCells
from .scaling import Scaling

LANDMARKS = 100
RUN = 32  # cells in each run of the sample
ENOUGH_CELLS = 20  # to take a landmark that is zero in all of them as absent
# Factors by which totals, or the numbers of genes, may differ before a warning and before an error.
DOUBTFUL_TOTALS = 1.2
WRONG_TOTALS = 2
DOUBTFUL_GENES = 1.5
TRACE = 0.01  # of a total, that genes which training lacked may hold without a warning
UNCHECKED = (
    "It has too few of the most expressed training genes to check its scale, and nothing else "
    "confirms that. If it was scaled unlike the training data, the predictions are wrong. Give the "
    "source, with all its genes."
)


@dataclass(frozen=True)
class Totals:
    """What a file's totals are made of: a `sample` of its cells × `genes`, with any logs undone.

    `common` is the total to which logs were scaled, if that is known. It is `recorded` for a screen
    from `load_screen`, whose other genes are gone, and whose sample is the controls' mean. Such a
    screen is `unconfirmed` if its counts were fractions, which cannot show a later scaling.
    """

    genes: Genes
    sample: Array
    common: float | None = None
    recorded: bool = False
    unconfirmed: bool = False

    @classmethod
    def of(cls, opened: OpenedCells) -> "Totals":
        matrix = opened.expression.matrix
        values = np.nan_to_num(matrix.patch(np.arange(matrix.shape[1]), each=RUN))
        if opened.are_counts or values.min() < 0 or values.max() > LARGEST_LOG:
            return cls(opened.genes, values)
        common = common_total(values)
        values = np.expm1(values)
        about = opened.stored.uns.get("robid", {})
        if "target_sum" in about:
            total = float(about["target_sum"])
            if (is_as_loaded := _is_as_loaded(opened, values, total)) is not False:
                means = about["measured"]["control_mean"].to_numpy()[None]
                return cls(
                    opened.measured, means, total, recorded=True, unconfirmed=not is_as_loaded
                )
        return cls(opened.genes, values, common)

    def shares(self, counted: Array) -> Array:
        """Each gene's mean share of a total over the mask `counted`."""
        values = self.sample * counted
        values = values[values.sum(axis=1) > 0]
        shares = values / values.sum(axis=1, keepdims=True)
        return np.asarray(shares.sum(axis=0) / max(len(shares), 1))


def _is_as_loaded(opened: OpenedCells, values: Array, target_sum: float) -> bool | None:
    """Whether a screen's values still give back its counts, and so were not scaled afterwards.

    None if those were fractions.
    """
    factors = opened.score("size_factor")
    totals = opened.score("total_counts") if factors is None else target_sum * factors
    if totals is None or values.sum(axis=1).max() > (1 + SAME_TOTAL) * target_sum:
        return False
    totals = Matrix(totals[:, None]).patch(np.array([0]), each=RUN)
    if _are_whole(values * totals / target_sum):
        return True
    # scanpy writes a `total_counts` of its own, so fractions there prove nothing.
    return False if factors is None or _are_whole(totals) else None


def _are_whole(values: Array) -> bool:
    values = values[values > 0]
    beyond_rounding = abs(values - np.rint(values).clip(1)) - 1e-5 * values
    return not len(values) or bool(np.mean(beyond_rounding < 0.1) > 0.8)


@dataclass(frozen=True)
class Normalisation:
    """Values are log1p of counts that are scaled to `target_sum`, which is None if unknown.

    The predictors' total is over `genes`, of which there are `n_genes`. The response's total also
    has the `excluded` ones. A model of format 1 names neither, and adds up all that a file has.

    The `landmarks` are the most expressed of `genes`, with their shares of the total. They show
    whether another file's totals are over like genes.
    """

    target_sum: float | None
    n_genes: int
    landmarks: dict[Gene, float]
    genes: Sequence[Gene] = ()
    excluded: Sequence[Gene] = ()

    @classmethod
    def of(
        cls, totals: Totals, target_sum: float | None, excluded: Sequence[Gene]
    ) -> "Normalisation":
        counted = ~np.array(mask_of(excluded, totals.genes))
        genes = tuple(compress(totals.genes, counted))
        shares = totals.shares(counted)[counted]
        largest = np.argsort(-shares, kind="stable")[: LANDMARKS if target_sum else 0]
        landmarks = {genes[i]: round(float(shares[i]), 8) for i in largest}
        return cls(target_sum, len(genes), landmarks, genes, tuple(excluded))

    def scaling(
        self, opened: OpenedCells, rescale: bool = True, lacks_judges: bool = False
    ) -> tuple[Scaling, list[str]]:
        """How to bring a file to this scale, and any grave doubt that its totals are like ours.

        If it `lacks_judges` for the check of its scale, a scale that is taken on trust warns.
        """
        if self.target_sum is None or not rescale:
            scaling = self._without_rescaling(opened)
            if rescale and lacks_judges:
                warnings.warn(UNCHECKED, ModelWarning, stacklevel=4)
            return scaling, []
        totals = Totals.of(opened)
        if totals.unconfirmed and lacks_judges:
            warnings.warn(UNCHECKED, ModelWarning, stacklevel=4)
        excluded = np.array(mask_of(self.excluded, opened.genes))
        lacking = opened.lacking(self.excluded)
        if totals.recorded and totals.common:
            if hidden := [gene.symbol for gene in lacking if gene.columns(totals.genes)]:
                raise InputError(
                    f"Its totals include {listing(hidden)}, which `load_screen` did not keep, so "
                    f"the predictors cannot be scaled without that. {GIVE_THE_SOURCE}"
                )
            counted = ~np.array(mask_of(self.excluded, totals.genes))
            self._warn_of_further_genes(totals, counted)
            scaling = Scaling.from_total(opened, self.target_sum, totals.common, excluded)
        elif opened.are_counts or totals.common:
            counted = ~excluded
            if self.genes:
                counted &= mask_of(self.genes, opened.genes)
            scaling = Scaling.from_genes(opened, self.target_sum, counted, excluded)
        else:
            such_as = f", such as {listing(gene.symbol for gene in lacking)}," if lacking else ""
            raise InputError(
                "Its logs cannot be brought to the training scale: undone, they do not add up to "
                f"one total in every cell. Genes{such_as} may have been removed, the logs may have "
                "another base, they were scaled afterwards, or a screen lost its `size_factor`. "
                "Give the source, with the raw counts of all genes. If they are on the training "
                f"scale already, pass {argument('rescale', False)}."
            )
        return scaling, self._doubts(totals, counted)

    def _without_rescaling(self, opened: OpenedCells) -> Scaling:
        """Logs are taken to have the training total, which then holds the excluded genes too."""
        if opened.are_counts:
            why = "since its totals are unknown"
            if self.target_sum:
                why = f"with {argument('rescale', False)}"
            raise InputError(
                f"It holds raw counts, which cannot be brought to the training scale {why}. "
                "Normalise them as the training data were, or train on raw counts."
            )
        if self.target_sum is None or not self.excluded:
            return Scaling(opened)
        if lacking := opened.lacking(self.excluded):
            warnings.warn(
                f"It lacks {listing(gene.symbol for gene in lacking)}. Its logs are on the "
                "training scale only if their totals lacked that too. Otherwise give raw counts.",
                ModelWarning,
                stacklevel=4,
            )
        excluded = np.array(mask_of(self.excluded, opened.genes))
        return Scaling.from_total(opened, self.target_sum, self.target_sum, excluded)

    def _warn_of_further_genes(self, totals: Totals, counted: Array) -> None:
        """A recorded total cannot be rid of the genes that training lacked."""
        shares = totals.shares(counted) * ~np.array(mask_of(self.genes, totals.genes))
        if self.genes and shares.sum() > TRACE:
            largest = np.argsort(-shares)[: np.count_nonzero(shares)]
            warnings.warn(
                f"Genes that training lacked make up {shares.sum():.0%} of its totals "
                f"({listing((totals.genes.symbols[i] for i in largest), 3)}), so the predictors "
                f"are too low by about that share. {GIVE_THE_SOURCE}",
                ModelWarning,
                stacklevel=5,
            )

    def _doubts(self, totals: Totals, counted: Array) -> list[str]:
        shares = totals.shares(counted)
        here = {gene: shares[gene.columns(totals.genes)].sum() for gene in self.landmarks}
        is_telling = len(totals.sample) >= ENOUGH_CELLS
        present = [
            gene
            for gene, share in self.landmarks.items()
            if gene.columns(totals.genes) and (here[gene] or not (share and is_telling))
        ]
        count = int(counted.sum()) - sum(
            len(gene.columns(totals.genes)) for gene in self.landmarks.keys() - present
        )
        if count == self.n_genes and len(present) == len(self.landmarks):
            return []
        share_here = sum(here[gene] for gene in present)
        in_training = sum(self.landmarks[gene] for gene in present)
        message = (
            f"The totals are over {count:,} genes, and were over {self.n_genes:,} in training; "
            "those filled with zeros do not count. The most expressed genes that both have make "
            f"up {share_here:.0%} of them here, and {in_training:.0%} there, so the scale may be "
            "off by that factor. Give counts of the same genes as in training, or train on the "
            "genes that both have."
        )
        factor = _factor(share_here, in_training)
        if factor >= WRONG_TOTALS:
            return [message]
        if factor >= DOUBTFUL_TOTALS or _factor(count, self.n_genes) >= DOUBTFUL_GENES:
            warnings.warn(message, ModelWarning, stacklevel=4)
        return []


def _factor(first: float, second: float) -> float:
    return max(first, second) / min(first, second) if min(first, second) > 0 else np.inf
