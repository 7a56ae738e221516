"""The scale on which a model was trained: which genes make up a cell's total, and how large."""

import warnings
from dataclasses import dataclass, replace
from itertools import compress
from typing import Any

import numpy as np

from ..errors import InputError, ModelWarning, argument, listing
from ..screens import LARGEST_LOG
from ..screens.normalise import SAME_TOTAL, common_total, leaks_through_total
from ..screens.read.genes import Gene, Genes, mask_genes
from ..screens.read.matrix import Array, Matrix
from ..screens.screen import Screen
from .field_types import AboveZero, IntFromOne
from .reading import GIVE_THE_SOURCE, OpenedCells
from .response import Response
from .scaling import Scaling, sum_counts

# Totals are judged on a sample that consists of runs of so many neighbouring cells.
CELLS_PER_RUN = 32
# Genes that training lacked may make up this share of a recorded total without a warning.
MAX_SHARE_OF_NEW_GENES = 0.01


@dataclass(frozen=True)
class Totals:
    """What is known about the totals of a file's cells.

    Attributes:
    - `genes` are those that the totals are over.
    - `common` is the total to which every cell was scaled before taking logs, if that is known.
    - `recorded` says that `load_screen` noted this total. The file then lacks some of `genes`.
    - `unconfirmed` marks such a screen whose counts were fractions, so that a later scaling would
      not show.
    - `size_factors` turn each cell's sum of values into its number of counts, where that is known.
    - `are_logs` says whether the values can be log1p of counts.
    """

    genes: Genes
    common: float | None = None
    recorded: bool = False
    unconfirmed: bool = False
    size_factors: Array | None = None
    are_logs: bool = True

    @classmethod
    def from_file(cls, opened: OpenedCells) -> "Totals":
        """Return what a sample of a file's cells shows about their totals."""
        matrix = opened.expression.matrix
        values = np.nan_to_num(matrix.sample_cells(np.arange(matrix.shape[1]), each=CELLS_PER_RUN))
        if opened.are_counts or values.min() < 0 or values.max() > LARGEST_LOG:
            # Fractions that are declared to be counts may have been scaled for depth already.
            are_raw = opened.are_counts and _are_whole_numbers(values)
            factors = np.ones(matrix.shape[0]) if are_raw else None
            return cls(opened.genes, size_factors=factors, are_logs=False)
        about = opened.stored.uns.get("robid", {})
        if "target_sum" in about:
            total = float(about["target_sum"])
            is_as_loaded = _is_as_loaded(opened, np.expm1(values), total)
            if is_as_loaded is None:
                return cls(opened.measured, total, recorded=True, unconfirmed=True)
            if is_as_loaded:
                factors = _read_size_factors(opened, total)
                return cls(opened.measured, total, recorded=True, size_factors=factors)
        return cls(opened.genes, common_total(values))


def _read_size_factors(opened: OpenedCells, target_sum: float) -> Array | None:
    """Return each cell's total count over `target_sum`, as a screen from `load_screen` has it."""
    if (factors := opened.read_obs_column("size_factor")) is not None:
        return factors
    totals = opened.read_obs_column("total_counts")
    return None if totals is None else totals / target_sum


def _is_as_loaded(opened: OpenedCells, values: Array, target_sum: float) -> bool | None:
    """Return whether a screen from `load_screen` still has the values that it was given.

    It has if the `values`, whose logs are undone, give back whole counts with the size factors. The
    answer is None if the counts were fractions from the start, since nothing can then be told.
    """
    factors = _read_size_factors(opened, target_sum)
    if factors is None or values.sum(axis=1).max() > (1 + SAME_TOTAL) * target_sum:
        return False
    totals = Matrix(target_sum * factors[:, None]).sample_cells(np.array([0]), each=CELLS_PER_RUN)
    if _are_whole_numbers(values * totals / target_sum):
        return True
    # scanpy writes a `total_counts` of its own, so fractions there prove nothing.
    has_size_factors = opened.read_obs_column("size_factor") is not None
    return None if has_size_factors and not _are_whole_numbers(totals) else False


def _are_whole_numbers(values: Array) -> bool:
    """Return whether over 80 % of the positive values, if any, lie close to 1, 2, 3 and so on."""
    values = values[values > 0]
    beyond_rounding = abs(values - np.rint(values).clip(1)) - 1e-5 * values
    return not len(values) or bool(np.mean(beyond_rounding < 0.1) > 0.8)


@dataclass(frozen=True)
class Normalisation:
    """The scale of the training values: log1p of counts that are scaled to a common total.

    Attributes:
    - `target_sum` is that total, or None if it is unknown.
    - `genes` make up the total for the predictors, and `n_genes` is their number.
    - `excluded` genes count only in the total for the response. A model of format 1 names neither
      these nor `genes`, and adds up all that a file has.
    - `depth` is the training cells' median number of counts in `genes`, where that is known.
    - `rest_total` is for logs with an unknown total through which the excluded genes leak. The
      predictors alone are then scaled anew, so that `genes` add up to it. Other logs with an
      unknown total are taken as they are.
    """

    target_sum: AboveZero | None
    n_genes: IntFromOne
    genes: tuple[Gene, ...]
    excluded: tuple[Gene, ...]
    # Files and pickles of earlier releases lack these two, and take the defaults.
    depth: AboveZero | None = None
    rest_total: AboveZero | None = None

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Restore a pickle. One of format 1 has neither `genes` nor `excluded`."""
        vars(self).update({"genes": (), "excluded": ()} | state)

    def plan_scaling(self, opened: OpenedCells, rescale: bool = True) -> Scaling:
        """Return how to bring a file to this scale, or raise if that cannot be done."""
        if self.target_sum is None or not rescale:
            return replace(self._trust_scale(opened), on_trust=rescale)
        totals = Totals.from_file(opened)
        excluded = np.array(mask_genes(self.excluded, opened.genes))
        lacking = opened.find_absent(self.excluded)
        if totals.recorded and totals.common:
            if hidden := [gene.symbol for gene in lacking if gene.columns(totals.genes)]:
                raise InputError(
                    f"The cells' totals include {listing(hidden)}, which the model must subtract "
                    f"from them, but which `load_screen` did not keep. {GIVE_THE_SOURCE}"
                )
            self._warn_of_further_genes(opened)
            scaling = Scaling.from_total(opened, self.target_sum, totals.common, excluded)
        elif opened.are_counts or totals.common:
            counted = self._find_counted(opened.genes)
            scaling = Scaling.from_genes(opened, self.target_sum, counted, excluded)
        else:
            such_as = f", such as {listing(gene.symbol for gene in lacking)}," if lacking else ""
            raise InputError(
                "The values cannot be brought to the training scale. With the logarithm undone, "
                f"they do not add up to the same total in every cell. Perhaps genes{such_as} were "
                "removed, the logarithm has another base, the values were scaled afterwards, or "
                "the column `size_factor` from `load_screen` was lost. Give the original file, "
                "with the raw counts of all genes. If the values are already normalised as the "
                f"training data were, pass {argument('rescale', False)}."
            )
        return replace(
            scaling,
            n_genes=int(self._find_counted(totals.genes).sum()),
            size_factors=totals.size_factors,
            on_trust=totals.unconfirmed,
        )

    def _find_counted(self, genes: Genes) -> Array:
        """Return the mask of a file's genes that belong in the predictors' total."""
        counted = ~np.array(mask_genes(self.excluded, genes))
        return counted & mask_genes(self.genes, genes) if self.genes else counted

    def _trust_scale(self, opened: OpenedCells) -> Scaling:
        """Return the scaling for logs that are taken to be scaled as the training data were.

        Their totals then hold the excluded genes, which are still taken out where that is possible.
        Raw counts are refused.
        """
        if opened.are_counts and self.target_sum:
            raise InputError(
                "The data are raw counts, which must be rescaled to reach the training scale. "
                f"Leave out {argument('rescale', False)}."
            )
        if opened.are_counts:
            raise InputError(
                "The data are raw counts, which cannot be brought to the training scale because "
                "the training cells' totals are unknown. Normalise them as the training data "
                "were, or train on raw counts."
            )
        if self.rest_total:
            counted = self._find_counted(opened.genes)
            scaling = Scaling.from_genes(opened, self.rest_total, counted, counted)
            return replace(scaling, scales_response=False, n_genes=int(counted.sum()))
        if self.target_sum is None or not self.excluded:
            return Scaling(opened)
        if lacking := opened.find_absent(self.excluded):
            warnings.warn(
                f"The data lack {listing(gene.symbol for gene in lacking)}. If that was removed "
                "only after normalising, the values are not on the training scale. In that case, "
                f"give raw counts and leave out {argument('rescale', False)}.",
                ModelWarning,
                stacklevel=4,
            )
        excluded = np.array(mask_genes(self.excluded, opened.genes))
        return Scaling.from_total(opened, self.target_sum, self.target_sum, excluded)

    def _warn_of_further_genes(self, opened: OpenedCells) -> None:
        """Warn if a screen's recorded totals hold many counts of genes that training lacked.

        `load_screen` has dropped those genes, so they cannot be taken out.
        """
        genes = opened.measured
        means = opened.stored.uns["robid"]["measured"]["control_mean"].to_numpy()
        means = means * ~np.array(mask_genes(self.excluded, genes))
        shares = means / means.sum() * ~self._find_counted(genes)
        if self.genes and shares.sum() > MAX_SHARE_OF_NEW_GENES:
            largest = np.argsort(-shares)[: np.count_nonzero(shares)]
            warnings.warn(
                f"Genes that training lacked make up {shares.sum():.0%} of the cells' total "
                f"counts ({listing((genes.symbols[i] for i in largest), 3)}), so the predictors "
                f"are too low by about that share. {GIVE_THE_SOURCE}",
                ModelWarning,
                stacklevel=5,
            )


def choose_normalisation(
    opened: OpenedCells, screen: Screen, response: Response, controls: Array
) -> Normalisation:
    """Return the scale to train on, in which no predictor depends on the excluded genes."""
    totals = Totals.from_file(opened)
    target_sum = screen.about["target_sum"] if opened.are_counts else totals.common
    genes = tuple(compress(totals.genes, ~np.array(mask_genes(response.excluded, totals.genes))))
    may_leak = target_sum is None and totals.are_logs and response.excluded and len(controls)
    rest_total = _find_rest_total(opened, controls, response) if may_leak else None
    return Normalisation(target_sum, len(genes), genes, response.excluded, rest_total=rest_total)


def _find_rest_total(opened: OpenedCells, controls: Array, response: Response) -> float | None:
    """Return the controls' median sum of the genes that are not excluded, or None without a leak.

    This is for logs whose total is unknown, and the sums are with the logs undone. Genes leak if
    they show in the other genes' values through the total. That is tested for the response's genes
    together, and for all excluded genes together.
    """
    is_excluded = np.array(mask_genes(response.excluded, opened.genes))
    weights = np.array([~is_excluded, mask_genes(response.genes, opened.genes), is_excluded], float)
    blocks = opened.expression.matrix.blocks()
    rest, *suspects = np.hstack([sum_counts(opened, b, weights) for _, b in blocks])[:, controls]
    if any(leaks_through_total(counts, rest) for counts in suspects):
        return float(np.median(rest[rest > 0]))
    return None
