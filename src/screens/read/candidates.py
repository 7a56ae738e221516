"""The matrices of a file that could hold its expression, and measures of how two of them agree."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from .features import VARIABLE_FLAGS, find_gene_names
from .genes import to_key
from .matrix import Array, Matrix
from .values import COUNTS, LOG_BASES, NORMALISED, VALUE_KINDS, detect_kind, pick_columns

# A matrix with less than this share of another's genes counts as cut down to a selection.
MIN_SHARE_OF_GENES = 0.9


@dataclass(frozen=True, eq=False)
class MatrixCandidate:
    """One of a file's matrices (X, `raw` or a layer), which may be chosen as its expression.

    `matrix` and `var` hold genes alone, and `left_out` names the other features, such as
    antibodies. `labels` are the recurring texts of `obs`, which help to find the gene symbols in
    `var`. `fault` says why the matrix cannot be used at all, and is empty if it can. If `judged` is
    given, only that part of the matrix decides what kind of values it holds.
    """

    name: str
    matrix: Matrix
    var: pd.DataFrame
    labels: Collection[str]
    fault: str = ""
    left_out: tuple[str, ...] = ()
    judged: Matrix | None = None

    @cached_property
    def sample(self) -> Array:
        """Some of its stored values, from all over the matrix."""
        return (self.judged or self.matrix).sample()

    @cached_property
    def kind(self) -> str:
        """The kind of values that it seems to hold, as a key of `VALUE_KINDS`."""
        return detect_kind(self.judged or self.matrix, self.sample)

    @cached_property
    def column_of_gene(self) -> dict[str, int]:
        """The column of each gene, under its id and under its symbol as `to_key` spells them."""
        ids, symbols, _ = find_gene_names(self.var, None, self.labels)
        return {to_key(name): i for names in (symbols, ids) for i, name in enumerate(names)}

    @property
    def description(self) -> str:
        """What it holds, or why it cannot be used, in words for a message."""
        return self.fault or VALUE_KINDS[self.kind]

    @property
    def is_usable(self) -> bool:
        """Whether it has no fault, and holds counts or log-normalised values."""
        return not self.fault and self.kind in (COUNTS, NORMALISED)

    @property
    def is_blank(self) -> bool:
        """Whether it holds only 0 and 1, as a placeholder or a mask does."""
        return self.kind == COUNTS and not (self.sample > 1).any()

    def is_cut(self, widest: int) -> bool:
        """Return whether the matrix was cut down to a selection of genes.

        That is so if all its genes are marked as highly variable, or if it has clearly fewer than
        `widest`, the number of genes in the file's widest matrix.
        """
        flags = (self.var[name] for name in self.var if VARIABLE_FLAGS.fullmatch(str(name)))
        only_variable = any(flag.dtype.kind in "biu" and flag.all() for flag in flags)
        return only_variable or self.matrix.shape[1] < MIN_SHARE_OF_GENES * widest

    def __str__(self) -> str:
        cells, genes = self.matrix.shape
        return f"{self.name} ({cells:,} × {genes:,}, {self.description})"


def compute_log_error(counts: MatrixCandidate, derived: MatrixCandidate) -> float:
    """Return how far `derived` is from `counts` after scaling each cell and taking log1p.

    This is the mean absolute difference on a sample of cells and genes, in the base of the
    logarithm that fits best. It is near 0 if `derived` was made from these counts, whatever factor
    scaled each cell. If `derived` holds no logs, they are taken first. Entries that are zero in
    both do not count, and the result is infinite if there are no others or if a count or log is
    negative.
    """
    values, of_derived, shared = _read_side_by_side(counts, derived)
    values, of_derived = values[:, :shared], of_derived[:, :shared]
    logs = of_derived if derived.kind == NORMALISED else np.log1p(abs(of_derived))
    filled = (values != 0) | (logs != 0)
    if not filled.any() or values.min() < 0 or logs.min() < 0:
        return np.inf
    totals = values.sum(axis=1, keepdims=True)
    shares = values / np.where(totals > 0, totals, 1)
    errors = []
    for base in LOG_BASES:
        scaled = shares * (base**logs - 1).sum(axis=1, keepdims=True)
        errors.append(abs(np.log1p(scaled) / np.log(base) - logs)[filled].mean())
    return float(min(errors))


def compute_disorder(candidate: MatrixCandidate, x: MatrixCandidate) -> float:
    """Return how differently a matrix and X rank the cells: 0 if alike, and about 1 if unrelated.

    This is one minus the size of the genes' mean rank correlation, so scaling and centring a gene
    do not change it. Counts are divided by each cell's total first.
    """
    values, of_x, shared = _read_side_by_side(candidate, x)
    if candidate.kind == COUNTS:
        values = values / np.maximum(values.sum(axis=1, keepdims=True), 1)
    ranks = (pd.DataFrame(patch[:, :shared]).rank().to_numpy() for patch in (values, of_x))
    a, b = map(_standardise, ranks)
    varies = b.any(axis=0)
    return float(1 - abs((a * b)[:, varies].mean())) if varies.any() else 1.0


def correlate_with_x(candidate: MatrixCandidate, x: MatrixCandidate) -> float:
    """Return the median over genes of the correlation between a matrix and X, on a log scale.

    A low value means that their cells or genes are in different orders. Either may have been scaled
    for depth, so the correlation is also computed with each cell's mean regressed out, and the
    higher result counts. The sign is dropped, since Mixscape stores the controls minus the cell.
    The result is NaN with fewer than 3 shared genes that vary, or fewer than 30 cells.
    """
    *patches, shared = _read_side_by_side(candidate, x)
    logs = [
        np.log1p(abs(patch))
        if compared.kind == COUNTS or (patch.min() >= 0 and compared.kind != NORMALISED)
        else patch
        for compared, patch in zip((candidate, x), patches, strict=True)
    ]
    medians = []
    for without_depth in (False, True):
        a, b = (_standardise(patch, without_depth)[:, :shared] for patch in logs)
        correlations = (a * b).mean(axis=0)[a.any(axis=0) & b.any(axis=0)]
        if len(correlations) < 3 or len(a) < 30:
            return float("nan")
        medians.append(abs(float(np.median(correlations))))
    return max(medians)


def _read_side_by_side(first: MatrixCandidate, second: MatrixCandidate) -> tuple[Array, Array, int]:
    """Return the values of the same sample of cells in both matrices, and a number of shared genes.

    That many leading columns are the same genes in both arrays. The further columns are spread over
    each matrix's own genes, and serve to estimate the cells' depth. What is not finite becomes 0.
    """
    if first.var.index.equals(second.var.index):
        pairs = [(column, column) for column in range(len(first.var))]
    else:
        in_first, in_second = first.column_of_gene, second.column_of_gene
        pairs = sorted({(in_first[name], in_second[name]) for name in in_first.keys() & in_second})
    shared = np.array(pairs, int).reshape(-1, 2)[pick_columns(len(pairs))]

    def read(candidate: MatrixCandidate, columns: Array) -> Array:
        """Return the sampled cells at `columns`, followed by evenly spaced other columns."""
        others = np.setdiff1d(pick_columns(len(candidate.var)), columns)
        patch = candidate.matrix.sample_cells(np.append(columns, others))
        return np.where(np.isfinite(patch), patch, 0)

    return read(first, shared[:, 0]), read(second, shared[:, 1]), len(shared)


def _standardise(patch: Array, without_depth: bool = False) -> Array:
    """Return the columns with mean 0 and variance 1, or as zeros if they are constant.

    With `without_depth`, each cell's mean over the columns is regressed out first.
    """
    values = patch - patch.mean(axis=0)
    depth = values.mean(axis=1)
    if without_depth and depth.any():
        values = values - np.outer(depth, depth @ values / (depth @ depth))
    deviation = values.std(axis=0)
    return np.asarray(values / np.where(deviation > 1e-9, deviation, np.inf))
