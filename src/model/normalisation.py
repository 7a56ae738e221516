"""Bring a file's values to the scale on which a model was trained, or say why that cannot be."""

import warnings
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from tqdm.auto import tqdm

from ..errors import InputError, ModelWarning
from ..screens import LARGEST_LOG
from ..screens.normalise import log_normalised
from ..screens.read.expression import Expression
from ..screens.read.genes import Genes
from ..screens.read.matrix import Array, take
from ..screens.read.stores import LazyAnnData
from ..screens.read.values import COUNTS

LANDMARKS = 100
SAME_TOTAL = 0.01  # the relative spread up to which cells were scaled to one total
# Factors by which totals, or the numbers of genes, may differ before a warning and before an error.
DOUBTFUL_TOTALS, WRONG_TOTALS, DOUBTFUL_GENES = 1.2, 2, 1.5
AS_THEY_ARE = "If they are on the training scale already, pass `rescale=False`."


class Gene(NamedTuple):
    """Its id, which is Ensembl's where known, and its symbol."""

    id: str
    symbol: str

    def columns(self, genes: Genes) -> list[int]:
        """Where it stands among these genes, by its id or else by its symbol."""
        return genes.find(self.id) or genes.find(self.symbol)


@dataclass(frozen=True)
class Totals:
    """What a file's totals are made of: each of the `genes` has its mean share of them.

    `common` is the total to which logs were scaled, if that is known. It is `recorded` for a screen
    from `load_screen`, whose other genes are gone.
    """

    genes: Genes
    shares: Array
    common: float | None = None
    recorded: bool = False

    @classmethod
    def of(cls, stored: LazyAnnData, expression: Expression) -> "Totals":
        about, matrix = stored.uns.get("robid", {}), expression.matrix
        if "target_sum" in about and expression.values != COUNTS:
            measured = about["measured"]
            genes = Genes(tuple(measured.index), tuple(measured["symbol"]))
            return cls(genes, measured["control_mean"].to_numpy(), float(about["target_sum"]), True)
        values = np.nan_to_num(matrix.patch(np.arange(matrix.shape[1]), each=32))
        is_logged = expression.values != COUNTS and 0 <= values.min() <= values.max() <= LARGEST_LOG
        values = np.expm1(values) if is_logged else values
        values = values[values.sum(axis=1) > 0]
        if not len(values):
            return cls(expression.genes, np.zeros(matrix.shape[1]))
        totals = values.sum(axis=1)
        common = is_logged and totals.std() <= SAME_TOTAL * totals.mean()
        shares = (values / totals[:, None]).mean(axis=0)
        return cls(expression.genes, shares, float(np.median(totals)) if common else None)


@dataclass(frozen=True)
class Normalisation:
    """Values are log1p of counts, scaled to `target_sum` over `n_genes` genes. None is unknown.

    The `landmarks` are the most expressed genes with their shares of the total. They show whether
    another file's totals are over like genes.
    """

    target_sum: float | None
    n_genes: int
    landmarks: dict[Gene, float]

    @classmethod
    def of(cls, totals: Totals, target_sum: float | None) -> "Normalisation":
        largest = np.argsort(-totals.shares, kind="stable")[: LANDMARKS if target_sum else 0]
        ids, symbols = totals.genes.ids, totals.genes.symbols
        landmarks = {Gene(ids[c], symbols[c]): round(float(totals.shares[c]), 8) for c in largest}
        return cls(target_sum, len(ids), landmarks)

    def read(
        self, stored: LazyAnnData, expression: Expression, columns: Array, rescale: bool = True
    ) -> Array:
        """These columns of every cell, on this scale. A cell without any count gets NaN."""
        if self.target_sum is None or not rescale:
            if expression.values == COUNTS:
                raise InputError(
                    "It holds raw counts, which cannot be brought to the training scale "
                    + (
                        "with `rescale=False`."
                        if self.target_sum
                        else "since its totals are unknown."
                    )
                    + " Normalise them as the training data were, or train on raw counts."
                )
            return read_columns(expression, columns)[0]
        totals = Totals.of(stored, expression)
        if expression.values != COUNTS and totals.common is None:
            raise InputError(
                "Its logs cannot be brought to the training scale: undone, they do not add up to "
                "one total in every cell. Genes may have been removed, or the logs have another "
                f"base. Give the raw counts of all genes. {AS_THEY_ARE}"
            )
        self._check_genes(totals)
        values, sums = read_columns(expression, columns, with_totals=not totals.recorded)
        if totals.recorded:
            sums[:] = totals.common
        counts = values if expression.values == COUNTS else np.expm1(values)
        return log_normalised(counts, sums, self.target_sum)

    def _check_genes(self, totals: Totals) -> None:
        columns = {
            gene: found[0] for gene in self.landmarks if (found := gene.columns(totals.genes))
        }
        count = len(totals.genes.ids)
        if count == self.n_genes and len(columns) == len(self.landmarks):
            return
        here = totals.shares[list(columns.values())].sum()
        in_training = sum(self.landmarks[gene] for gene in columns)
        message = (
            f"The totals are over {count:,} genes, and were over {self.n_genes:,} in training. The "
            f"most expressed genes that both have make up {here:.0%} of them here, and "
            f"{in_training:.0%} there, so values may be off by that factor. Give counts of the "
            "same genes as in training, or train on the genes that both have."
        )
        if _differ(here, in_training, WRONG_TOTALS):
            raise InputError(message)
        if _differ(here, in_training, DOUBTFUL_TOTALS) or _differ(
            count, self.n_genes, DOUBTFUL_GENES
        ):
            warnings.warn(message, ModelWarning, stacklevel=2)


def _differ(first: float, second: float, factor: float) -> bool:
    return max(first, second) >= factor * min(first, second)


def read_columns(
    expression: Expression, columns: Array, with_totals: bool = False
) -> tuple[Array, Array]:
    """One pass, for these columns as stored, and for each cell's total with any logs undone."""
    matrix, are_counts = expression.matrix, expression.values == COUNTS
    values, totals = np.empty((matrix.shape[0], len(columns))), np.zeros(matrix.shape[0])
    ones = np.ones(matrix.shape[1], np.result_type(matrix.dtype, np.float32))
    with tqdm(desc="Reading genes", total=len(values), unit="cell", delay=3, mininterval=3) as bar:
        for rows, block in matrix.blocks():
            values[rows] = take(block, np.arange(block.shape[0]), columns)
            if with_totals:
                totals[rows] = (block if are_counts else np.expm1(block)) @ ones
            bar.update(block.shape[0])
    bad = ~np.isfinite(values.sum(axis=1) + totals) | (are_counts & (values < 0).any(axis=1))
    if bad.any():
        raise InputError(
            f"Cell {np.argmax(bad) + 1:,} has a NaN, an infinite value or a negative count. "
            "Correct or remove such cells."
        )
    return values, totals
