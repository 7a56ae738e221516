"""Choose which of a file's matrices holds its expression.

The rule is to take the counts that X was made from, if the file has them for all genes. The
settings `matrix` and `values` narrow the choice.
"""

import math
import re
from functools import cache

import numpy as np

from ...errors import InputError, dataset_key, listing, setting
from ...settings.dataset import ReadOptions
from .. import LARGEST_LOG, SettingError
from .candidates import MatrixCandidate, compute_disorder, compute_log_error, correlate_with_x
from .features import find_position
from .stores import LazyAnnData
from .values import COUNTS, NORMALISED, SCALED, SIGNED, UNCLEAR, are_logs_of_scaled_counts

USUAL_MATRICES = ("X", "layers/counts", "raw/X")
# Up to this `compute_log_error`, logs were made from the counts and at most rounded afterwards.
MAX_LOG_ERROR = 0.005
# A matrix ties with the best if its `compute_disorder` is less than this many times the best one's.
MAX_DISORDER_RATIO = 1.05
# The layers that `values: counts` may mean.
COUNTS_LAYER = re.compile(r"layers/(?!.*(splice|ambig|impute)).*(count|raw|umi).*", re.IGNORECASE)
# A matrix whose correlation with X is below the first has other cells, or another order, and is
# passed over. Below the second, it is used with a warning.
MIN_CORRELATION, GOOD_CORRELATION = 0.3, 0.7

# The matrices with the best first, and then the rivals that would do as well as the best.
Ranking = tuple[list[MatrixCandidate], list[MatrixCandidate]]


def choose_matrix(
    matrices: list[MatrixCandidate], stored: LazyAnnData, options: ReadOptions
) -> tuple[MatrixCandidate, list[str]]:
    """Return the matrix to use as the expression, and the texts of any warnings about that choice.

    It is the highest in rank whose cells match those of X, since the labels belong to X. If none
    matches, it is the highest of all.
    """
    order, rivals = _rank_acceptable(matrices, stored, options)
    x = next((c for c in matrices if c.name == "X" and not c.fault), None)

    @cache
    def correlate(candidate: MatrixCandidate) -> float:
        """Return the matrix's correlation with X. It is NaN for X itself, or if there is no X."""
        return math.nan if x is None or candidate is x else correlate_with_x(candidate, x)

    doubts = []
    best = order[0]
    if x in order and correlate(best) >= MIN_CORRELATION and _lacks_correction(best, x, order):
        doubts.append(
            f"X is used. {best.name} has more genes, but other counts than X was made from, as "
            "after a correction for ambient RNA. To use it all the same, set "
            f"{dataset_key('matrix', stored.prefix + best.name)}."
        )
        return x, doubts
    chosen = next((c for c in order if not correlate(c) < MIN_CORRELATION), best)
    # Warn only of these: other layers, such as unspliced counts, are not expected to match X.
    expected = (c for c in order if c is best or c.name in USUAL_MATRICES)
    for odd in (c for c in expected if correlate(c) < MIN_CORRELATION):
        remedy = f"Check how {odd.name} was made."
        if odd is not chosen:
            remedy = f"If that is right, set {dataset_key('matrix', stored.prefix + chosen.name)}."
        doubts.append(
            f"{odd.name} does not match X cell by cell (median correlation "
            f"{correlate(odd):.2f}), so its cells or genes may be in another order than their "
            f"names. {chosen.name} is used. {remedy}"
        )
    use_x = dataset_key("matrix", f"{stored.prefix}X")
    if x is not None and x.is_usable and MIN_CORRELATION <= correlate(chosen) < GOOD_CORRELATION:
        doubts.append(
            f"{chosen.name} is used, but matches X only in part (median correlation "
            f"{correlate(chosen):.2f}). That is expected if X was corrected or imputed. Otherwise "
            f"some cells are out of order, and you should set {use_x}."
        )
    if (
        x is not None
        and (x.kind, chosen.kind) == (UNCLEAR, COUNTS)
        and compute_log_error(chosen, x) > MAX_LOG_ERROR
    ):
        doubts.append(
            f"{chosen.name} is used, but normalising those counts does not give the values in X. "
            f"If X holds corrected counts, set {use_x} and {setting('values', COUNTS)}."
        )
    if rivals and chosen is best:
        doubts.append(
            f"{chosen.name} is used, but {listing(c.name for c in rivals)} would do as "
            "well. Name the one that holds the expression, as in "
            f"{dataset_key('matrix', stored.prefix + chosen.name)}."
        )
    return chosen, doubts


def _lacks_correction(
    best: MatrixCandidate, x: MatrixCandidate, usable: list[MatrixCandidate]
) -> bool:
    """Return whether `best` has clearly more genes than X, but not the counts that X was made from.

    That happens if the counts were corrected after `raw` was stored. It can only be told if X's
    own counts are among the `usable` matrices, as X itself or as a layer.
    """
    if x.matrix.shape[1] >= best.matrix.shape[1] or not x.is_cut(best.matrix.shape[1]):
        return False
    counts = (c for c in usable if c.kind == COUNTS and not c.is_blank)
    source = next((c for c in counts if compute_log_error(c, x) <= MAX_LOG_ERROR), None)
    return source is not None and compute_log_error(source, best) > MAX_LOG_ERROR


def _rank_acceptable(
    matrices: list[MatrixCandidate], stored: LazyAnnData, options: ReadOptions
) -> Ranking:
    """Return the matrices that `matrix` and `values` allow, best first, and the best one's rivals.

    Rivals are as good as the best. Raise if no matrix is acceptable. One that looks like neither
    counts nor logs is taken only if `values` says what it holds, or if robid wrote it.
    """
    wanted = f"{options.matrix or ''}/".removeprefix(stored.prefix).strip("/")
    allowed = [c for c in matrices if not wanted or c.name in (wanted, f"{wanted}/X")]
    allowed = allowed or [c for c in matrices if c.name == f"layers/{wanted}"]
    sound = [c for c in allowed if not c.fault]
    others = [c for c in matrices if c.is_usable] or [c for c in matrices if not c.fault]
    if not sound and others:
        names = listing(stored.prefix + c.name for c in others)
        problem = f"{allowed[0]} cannot be used" if allowed else f"There is no matrix {wanted!r}"
        raise SettingError(f"{problem}. Set {dataset_key('matrix')} to one of: {names}.")
    if not sound:
        raise InputError(
            f"It holds no expression values that can be used. {describe_matrices(matrices)} "
            "Save the screen with its counts as the matrix X."
        )
    first = sound[0]
    if first.name == "X" and "robid" in stored.uns and first.kind == SCALED and not options.values:
        return [first], []
    usable = [c for c in sound if c.is_usable and options.values in (None, c.kind)]
    # The setting `values` describes X, unless X cannot be that or a matrix with a usual name is.
    # It must not select some other layer that happens to hold such values.
    contradicted = options.values == COUNTS and first.kind in (SIGNED, NORMALISED)
    fits = any(c.name in USUAL_MATRICES or COUNTS_LAYER.fullmatch(c.name) for c in usable)
    if usable and (not options.values or wanted or contradicted or fits):
        return _rank_usable(usable, matrices)
    _refuse_unless_declared(first, options.values, matrices, stored)
    return [first], []


def _refuse_unless_declared(
    x: MatrixCandidate, declared: str | None, matrices: list[MatrixCandidate], stored: LazyAnnData
) -> None:
    """Raise an error with the remedy, unless the setting `values` may overrule how `x` looks.

    `declared` is that setting. It cannot make counts of negative values, nor of values that the
    file records as logs. The other `matrices` are only named in the message.
    """
    kind, inventory = x.kind, describe_matrices(matrices)
    unlogged = [stored.prefix + c.name for c in matrices if not c.fault and c.kind == UNCLEAR]
    logged = x.name == "X" and bool({"log1p", "robid"} & set(stored.uns))
    if (kind == SIGNED and declared != NORMALISED) or (kind == SCALED and declared is None):
        problem = f"Its values are {x.description}, and so neither counts nor logs. {inventory}"
        remedy = "Save the screen with its raw counts, or with their logs before scaling."
        if unlogged:
            raise SettingError(
                f"{problem} If {unlogged[0]} holds counts that were scaled for depth, set "
                f"{dataset_key('matrix', unlogged[0])} and {setting('values', COUNTS)}. If it does "
                f"not, the file must be made again. {remedy}"
            )
        raise InputError(f"{problem} {remedy}")
    if declared is None:
        raise SettingError(
            "Its values are neither whole counts nor on a log scale: some are fractions, yet "
            f"nearly all are whole or some exceed {LARGEST_LOG}. {inventory} "
            f"Remove any row of totals or means. Otherwise, set {dataset_key('values', COUNTS)} "
            f"to scale and log them, or {setting('values', NORMALISED)} to take them as they are."
        )
    # If the values do not look like logs, the file's entry about log1p is out of date.
    if declared == COUNTS and logged and kind != UNCLEAR:
        raise InputError(
            f"The file records that X is already log-normalised, and {setting('values', COUNTS)} "
            f"would normalise it twice. {inventory} "
            "Remove that setting."
        )


def _rank_usable(usable: list[MatrixCandidate], matrices: list[MatrixCandidate]) -> Ranking:
    """Rank the `usable` ones of the file's `matrices`, and name any that tie with the best.

    Those with all the genes go first, and of those the counts that X was made from. Of matrices
    that are cut to some genes, logs go first: they were scaled when the cells' totals were still
    known.
    """
    widest = max(candidate.matrix.shape[1] for candidate in usable)

    def tier(candidate: MatrixCandidate) -> tuple[bool, ...]:
        """Return a sort key that puts blank matrices last, after those that lack genes."""
        is_cut = candidate.is_cut(widest)
        return candidate.is_blank, is_cut, is_cut and candidate.kind == COUNTS

    def rank(candidate: MatrixCandidate) -> tuple[float, ...]:
        """Return a sort key: by tier, then counts first, then usual names, then larger sums."""
        usual = find_position(USUAL_MATRICES, candidate.name)
        return *tier(candidate), candidate.kind != COUNTS, usual, -np.nansum(candidate.sample)

    order = sorted(usable, key=rank)
    peers = [candidate for candidate in order if tier(candidate) == tier(order[0])]
    if len(peers) == 1:
        return order, []
    best, *rivals = _find_source_of_x(peers, [c for c in matrices if not c.fault])
    return [best, *(c for c in order if c is not best)], rivals


def _find_source_of_x(
    peers: list[MatrixCandidate], matrices: list[MatrixCandidate]
) -> list[MatrixCandidate]:
    """Return the one of `peers` that X was made from, followed by any that fit X equally well.

    `peers` are the matrices of the best tier, and `matrices` all those without a fault. If logs
    were made from other counts than the peers hold, the logs themselves are returned. If X was
    imputed or corrected so that no counts explain it, the counts that are closest to it are
    returned.
    """
    x = next((c for c in matrices if c.name == "X" and not c.is_blank), None)
    counts = [candidate for candidate in peers if candidate.kind == COUNTS]
    if x is not None and x.is_usable:
        closest = [x]
    else:  # X is scaled or absent, but the logs from which it was made may be there
        closest = _find_closest(sorted(peers, key=lambda c: c.kind == COUNTS), x)
    logs = closest[0]
    if counts and logs.kind == NORMALISED:
        errors = {candidate: compute_log_error(candidate, logs) for candidate in counts}
        best = min(counts, key=errors.__getitem__)
        if errors[best] <= MAX_LOG_ERROR:
            return [best]
        if not (logs in peers and _are_logs_of_other_counts(logs, matrices)):
            return _find_closest(counts, x)
    return closest if logs in peers else _find_closest(peers, x)


def _find_closest(
    candidates: list[MatrixCandidate], x: MatrixCandidate | None
) -> list[MatrixCandidate]:
    """Return the matrix that ranks the cells most as X does, followed by any of its kind that tie.

    Without an X to compare with, the first is taken, and all tie unless it has a usual name. A copy
    of the best matrix is no tie.
    """
    disorder = dict.fromkeys(candidates, 1.0)
    if x is not None and len(candidates) > 1:
        disorder = {candidate: compute_disorder(candidate, x) for candidate in candidates}
    best = min(candidates, key=disorder.__getitem__)
    if x is None and best.name in USUAL_MATRICES:
        return [best]
    rivals = [
        candidate
        for candidate in candidates
        if candidate.kind == best.kind
        and disorder[candidate] < MAX_DISORDER_RATIO * disorder[best]
        and not np.array_equal(candidate.sample, best.sample)
    ]
    return [best, *rivals]


def _are_logs_of_other_counts(logs: MatrixCandidate, matrices: list[MatrixCandidate]) -> bool:
    """Return whether `logs` were made from counts, though none of the likely matrices holds them.

    That is so if undoing the logs gives scaled counts, or if they fit any other of the `matrices`,
    such as one with fractional counts.
    """
    errors = (compute_log_error(other, logs) for other in matrices if other is not logs)
    return are_logs_of_scaled_counts(logs.matrix) or any(error <= MAX_LOG_ERROR for error in errors)


def describe_matrices(matrices: list[MatrixCandidate]) -> str:
    """Return a sentence for messages that lists the file's matrices with their shapes and kinds."""
    return f"The file has {listing(matrices, 20) or 'no matrix'}."
