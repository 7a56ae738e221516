"""The matrices of a file that could hold its expression, and which of them X was made from."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from .features import VARIABLE_FLAGS, name_genes, place_among
from .genes import key
from .matrix import Array, Matrix
from .values import (
    COUNTS,
    DESCRIPTIONS,
    LOG_BASES,
    NORMALISED,
    agreement,
    are_scaled_counts,
    look_of,
    measure_disorder,
    measure_log_error,
    spread,
)

USUAL = ("X", "layers/counts", "raw/X")
# With fewer than this share of another matrix's genes, a matrix counts as cut.
WHOLE = 0.9
ROUNDING = 0.005  # the mean error of logs that were made from the counts, and then rounded
CLOSE_SECOND = 1.05  # times the best matrix's disorder, up to which X does not decide


@dataclass(frozen=True, eq=False)
class MatrixCandidate:
    """`matrix` and `var` hold genes alone, without the features that are `left_out`.

    `fault` says why the matrix cannot be used at all. Its look is that of the `judged` part, if
    there is one.
    """

    name: str
    matrix: Matrix
    var: pd.DataFrame
    fault: str = ""
    left_out: tuple[str, ...] = ()
    judged: Matrix | None = None

    @cached_property
    def sample(self) -> Array:
        return (self.judged or self.matrix).sample()

    @cached_property
    def look(self) -> str:
        return look_of(self.judged or self.matrix, self.sample)

    @property
    def is_usable(self) -> bool:
        return not self.fault and self.look in (COUNTS, NORMALISED)

    @property
    def is_blank(self) -> bool:
        """Whether it holds only 0 and 1, as a placeholder or a mask does."""
        return self.look == COUNTS and not (self.sample > 1).any()

    def is_cut(self, widest: int) -> bool:
        """Return whether it has fewer genes than the `widest`, or only highly variable ones."""
        flags = (self.var[name] for name in self.var if VARIABLE_FLAGS.fullmatch(str(name)))
        only_variable = any(flag.dtype.kind in "biu" and flag.all() for flag in flags)
        return only_variable or self.matrix.shape[1] < WHOLE * widest

    def __str__(self) -> str:
        cells, genes = self.matrix.shape
        return f"{self.name} ({cells:,} × {genes:,}, {self.fault or DESCRIPTIONS[self.look]})"


class Ranking(NamedTuple):
    """The matrices, the best first, and the `rivals` that would do as well as the best."""

    order: list[MatrixCandidate]
    rivals: Sequence[MatrixCandidate] = ()


def rank_matrices(
    usable: list[MatrixCandidate], matrices: list[MatrixCandidate], labels: Collection[str]
) -> Ranking:
    """Rank the `usable` ones of the file's `matrices`.

    Those with all the genes go first, and of those the counts that X was made from. Of matrices
    that are cut, logs go first: they were scaled when the totals were still known.
    """
    widest = max(candidate.matrix.shape[1] for candidate in usable)

    def tier(candidate: MatrixCandidate) -> tuple[bool, ...]:
        is_cut = candidate.is_cut(widest)
        return candidate.is_blank, is_cut, is_cut and candidate.look == COUNTS

    def rank(candidate: MatrixCandidate) -> tuple[float, ...]:
        usual = place_among(USUAL, candidate.name)
        return *tier(candidate), candidate.look != COUNTS, usual, -np.nansum(candidate.sample)

    order = sorted(usable, key=rank)
    peers = [candidate for candidate in order if tier(candidate) == tier(order[0])]
    if len(peers) == 1:
        return Ranking(order)
    best, *rivals = _find_origin(peers, [c for c in matrices if not c.fault], labels)
    return Ranking([best, *(c for c in order if c is not best)], rivals)


def _find_origin(
    peers: list[MatrixCandidate], matrices: list[MatrixCandidate], labels: Collection[str]
) -> list[MatrixCandidate]:
    """Return the one of `peers` that X was made from, followed by any that fit X as well.

    Logs that were made from counts which the file lacks are their own origin. Where X was imputed
    or corrected beyond that, the origin is the counts that are closest to it.
    """
    x = next((c for c in matrices if c.name == "X" and not c.is_blank), None)
    counts = [candidate for candidate in peers if candidate.look == COUNTS]
    if x is not None and x.is_usable:
        closest = [x]
    else:  # X is scaled or absent, but the logs from which it was made may be there
        closest = _find_closest(sorted(peers, key=lambda c: c.look == COUNTS), x, labels)
    logs = closest[0]
    if counts and logs.look == NORMALISED:
        errors = {candidate: compute_log_error(candidate, logs, labels) for candidate in counts}
        best = min(counts, key=errors.__getitem__)
        if errors[best] <= ROUNDING:
            return [best]
        if not (logs in peers and _are_logs_of_other_counts(logs, matrices, labels)):
            return _find_closest(counts, x, labels)
    return closest if logs in peers else _find_closest(peers, x, labels)


def _find_closest(
    candidates: list[MatrixCandidate], x: MatrixCandidate | None, labels: Collection[str]
) -> list[MatrixCandidate]:
    """Return the matrix that orders the cells most as X does, and others of its kind that tie.

    Without an X to compare with, the first is taken, and all tie unless it has a usual name.
    """
    disorder = dict.fromkeys(candidates, 1.0)
    if x is not None and len(candidates) > 1:
        disorder = {candidate: _compute_disorder(candidate, x, labels) for candidate in candidates}
    best = min(candidates, key=disorder.__getitem__)
    if x is None and best.name in USUAL:
        return [best]
    rivals = [
        candidate
        for candidate in candidates
        if candidate.look == best.look
        and disorder[candidate] < CLOSE_SECOND * disorder[best]
        and not np.array_equal(candidate.sample, best.sample)
    ]
    return [best, *rivals]


def _compute_disorder(
    candidate: MatrixCandidate, x: MatrixCandidate, labels: Collection[str]
) -> float:
    """Return how differently a matrix and X order the cells. Counts are scaled for depth first."""
    values, of_x, shared = _read_side_by_side(candidate, x, labels)
    if candidate.look == COUNTS:
        values = values / np.maximum(values.sum(axis=1, keepdims=True), 1)
    return measure_disorder(values[:, :shared], of_x[:, :shared])


def _are_logs_of_other_counts(
    logs: MatrixCandidate, matrices: list[MatrixCandidate], labels: Collection[str]
) -> bool:
    """Return whether undoing the logs gives scaled counts, or a matrix of fractional counts."""
    values = np.nan_to_num(logs.matrix.patch(spread(len(logs.var))))
    if any(are_scaled_counts(base**values - 1) for base in LOG_BASES):
        return True
    others = (candidate for candidate in matrices if candidate is not logs)
    return any(compute_log_error(other, logs, labels) <= ROUNDING for other in others)


def compute_log_error(
    counts: MatrixCandidate, made: MatrixCandidate, labels: Collection[str]
) -> float:
    """Return how far a matrix is from these counts scaled for depth, on the scale of log1p.

    The matrix `made` may hold logs or not.
    """
    values, of_made, shared = _read_side_by_side(counts, made, labels)
    logs = of_made if made.look == NORMALISED else np.log1p(abs(of_made))
    return measure_log_error(values[:, :shared], logs[:, :shared])


def correlate_with_x(
    candidate: MatrixCandidate, x: MatrixCandidate, labels: Collection[str]
) -> float:
    """Return how well a matrix agrees with X, cell by cell. NaN if they share too few genes."""
    *patches, shared = _read_side_by_side(candidate, x, labels)
    first, second = (
        np.log1p(abs(patch))
        if compared.look == COUNTS or (patch.min() >= 0 and compared.look != NORMALISED)
        else patch
        for compared, patch in zip((candidate, x), patches, strict=True)
    )
    return agreement(first, second, shared)


def _read_side_by_side(
    first: MatrixCandidate, second: MatrixCandidate, labels: Collection[str]
) -> tuple[Array, Array, int]:
    """Return the same cells of both matrices, and how many first columns are the same genes.

    The other columns are spread over each matrix's own genes, and show the cells' depth.
    """
    if first.var.index.equals(second.var.index):
        pairs = [(column, column) for column in range(len(first.var))]
    else:
        in_first, in_second = (_index_columns(c.var, labels) for c in (first, second))
        pairs = sorted({(in_first[name], in_second[name]) for name in in_first.keys() & in_second})
    shared = np.array(pairs, int).reshape(-1, 2)[spread(len(pairs))]

    def read(candidate: MatrixCandidate, columns: Array) -> Array:
        others = np.setdiff1d(spread(len(candidate.var)), columns)
        patch = candidate.matrix.patch(np.append(columns, others))
        return np.where(np.isfinite(patch), patch, 0)

    return read(first, shared[:, 0]), read(second, shared[:, 1]), len(shared)


def _index_columns(var: pd.DataFrame, labels: Collection[str]) -> dict[str, int]:
    """Return the column of each gene, by the keys of its id and its symbol."""
    ids, symbols, _ = name_genes(var, None, labels)
    return {key(name): column for names in (symbols, ids) for column, name in enumerate(names)}
