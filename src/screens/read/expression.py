"""Of X, `raw` and the layers, the matrix that the study reads, with its genes."""

import math
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
import pandas as pd

from ...errors import InputError, dataset_key, listing, setting
from ...settings.dataset import ReadOptions
from .. import Check, SettingError
from .candidates import (
    ROUNDING,
    USUAL,
    MatrixCandidate,
    Ranking,
    compute_log_error,
    correlate_with_x,
    rank_matrices,
)
from .features import completed, distinct_genes, name_genes, place_among
from .genes import Gene, Genes, key, label_words, mask_of
from .matrix import Matrix
from .obs import list_recurring_texts
from .other_features import mask_other_features
from .stores import LazyAnnData
from .values import (
    COUNTS,
    DESCRIPTIONS,
    NORMALISED,
    SCALED,
    SIGNED,
    UNCLEAR,
    refuse_unless_declared,
)

# The layers that `values: counts` may mean.
COUNTS_LAYER = re.compile(r"layers/(?!.*(splice|ambig|impute)).*(count|raw|umi).*", re.IGNORECASE)
# Median correlations with X: below the first the cells are others, below the second it is doubtful.
UNRELATED, ALIKE = 0.3, 0.7


@dataclass(frozen=True)
class Expression:
    """`matrix` has one column for each of `genes`, and holds counts or natural logs (`values`).

    `alternatives` are the file's other usable matrices, by name.
    """

    name: str
    matrix: Matrix
    values: str
    genes: Genes
    alternatives: dict[str, Matrix]
    checks: tuple[Check, ...] = ()
    notes: tuple[str, ...] = ()


def find_expression(
    stored: LazyAnnData, options: ReadOptions, ignored: Sequence[Gene] = ()
) -> Expression:
    """The best matrix that `options` allow, with its genes and any doubts about it.

    The `ignored` genes have no say in whether it holds counts or logs.
    """
    texts = list_recurring_texts(stored.obs)
    labels = set().union(*texts.values())
    matrices = _list_candidates(stored, texts, options)
    if ignored:
        matrices = [c if c.fault else _ignoring(c, ignored, options, labels) for c in matrices]
    ranking = _rank_acceptable(matrices, stored, options, labels)
    chosen, doubts = _choose_agreeing(ranking, matrices, labels, stored.prefix)
    name = stored.prefix + chosen.name
    matrix = chosen.matrix
    notes = []
    values = options.values or (COUNTS if chosen.look == COUNTS else NORMALISED)
    doubts += _doubt_totals(chosen, matrices, values)
    if len(matrices) > 1:
        notes.append(
            f"{_inventory(matrices)} {chosen.name} is used. The counts that X was made from go "
            "first, if the file has them for all genes (`matrix` overrules)."
        )
    if chosen.left_out:
        notes.append(
            f"Left out as no gene expression, by type or name: {listing(chosen.left_out)}. "
            "List any that are genes under `gene_columns`."
        )
    if values == NORMALISED and chosen.look == NORMALISED and (base := _log_base(stored)):
        matrix = replace(matrix, factor=math.log(base))
        notes.append(f"The file records logs to the base {base:g}, which are read as natural logs.")

    ids, symbols, column = name_genes(chosen.var, options.symbols, labels)
    if column is not None:
        notes.append(f"The gene symbols are in the var column {column!r} (`symbols` overrules).")
    empty = _empty_twins(matrix, symbols, labels)
    if empty:
        notes.append(
            f"Of the columns for {listing(sorted({symbols[c] for c in empty}))}, "
            "those without any expression in a sample of cells are passed over."
        )
    genes = distinct_genes(ids, symbols, empty)
    checks = [Check("matrix", "warning", doubt) for doubt in doubts]
    if not doubts:
        kind = "raw counts" if values == COUNTS else "normalised values"
        checks.append(Check("matrix", "ok", f"{name} holds {kind} of {len(ids):,} genes."))
    if chosen.look in (SIGNED, SCALED) and options.values:
        remark = f"{chosen.name} looks {DESCRIPTIONS[chosen.look]}, and is taken as `values` says."
        checks.append(Check("matrix", "note", remark))
    checks += [Check("matrix", "note", f"{c} is not used.") for c in matrices if c.fault]
    alternatives = {
        stored.prefix + c.name: c.matrix for c in matrices if c is not chosen and c.is_usable
    }
    return Expression(name, matrix, values, genes, alternatives, tuple(checks), tuple(notes))


def _list_candidates(
    stored: LazyAnnData, labels: Mapping[str, Collection[str]], options: ReadOptions
) -> list[MatrixCandidate]:
    """Return every matrix with its genes alone, the usual ones first."""
    frames = {"X": stored.var("X")}
    if "raw/X" in stored.matrices:
        frames["raw/X"] = completed(stored.var("raw/X"), frames["X"])
    masks = {name: mask_other_features(var, labels, options) for name, var in frames.items()}
    cells = len(stored.obs)
    matrices = []
    for name in sorted(stored.matrices, key=lambda name: place_among(USUAL, name)):
        matrix = stored.matrices[name]
        owner = name if name in frames else "X"  # a layer has the genes of X
        var, other = frames[owner], masks[owner]
        if 0 in matrix.shape or matrix.shape != (cells, len(var)):
            fault = f"empty or unlike the {cells:,} cells of obs × {len(var):,} genes of var"
            matrices.append(MatrixCandidate(name, matrix, var, fault))
            continue
        if other.any():
            matrix = replace(matrix, columns=np.flatnonzero(~other))
        fault = "no gene expression, by the types or names in var" if other.all() else ""
        left_out = tuple(map(str, var.index[other]))
        matrices.append(MatrixCandidate(name, matrix, var[~other], fault, left_out))
    return matrices


def _ignoring(
    candidate: MatrixCandidate, genes: Sequence[Gene], options: ReadOptions, labels: Collection[str]
) -> MatrixCandidate:
    ids, symbols, _ = name_genes(candidate.var, options.symbols, labels)
    others = np.flatnonzero(~np.array(mask_of(genes, Genes(tuple(ids), tuple(symbols)))))
    matrix = candidate.matrix
    columns = others if matrix.columns is None else matrix.columns[others]
    return replace(candidate, judged=replace(matrix, columns=columns)) if len(others) else candidate


def _rank_acceptable(
    matrices: list[MatrixCandidate],
    stored: LazyAnnData,
    options: ReadOptions,
    labels: Collection[str],
) -> Ranking:
    """Return the matrices that the settings allow, the best first."""
    wanted = f"{options.matrix or ''}/".removeprefix(stored.prefix).strip("/")
    allowed = [c for c in matrices if not wanted or c.name in (wanted, f"{wanted}/X")]
    allowed = allowed or [c for c in matrices if c.name == f"layers/{wanted}"]
    sound = [c for c in allowed if not c.fault]
    if not sound and (others := [stored.prefix + c.name for c in matrices if not c.fault]):
        problem = f"{allowed[0]} cannot be used" if allowed else f"There is no matrix {wanted!r}"
        raise SettingError(f"{problem}. Set {dataset_key('matrix')} to one of: {listing(others)}.")
    if not sound:
        raise InputError(
            f"It holds no expression values that can be used. {_inventory(matrices)} "
            "Save the screen with its counts as the matrix X."
        )
    first = sound[0]
    if first.name == "X" and "robid" in stored.uns and first.look == SCALED and not options.values:
        return Ranking([first])
    usable = [c for c in sound if c.is_usable and options.values in (None, c.look)]
    # A declaration is about X unless a usual matrix fits it, not about any layer that happens to.
    contradicted = options.values == COUNTS and first.look in (SIGNED, NORMALISED)
    fits = any(c.name in USUAL or COUNTS_LAYER.fullmatch(c.name) for c in usable)
    if usable and (not options.values or wanted or contradicted or fits):
        return rank_matrices(usable, matrices, labels)
    logged = first.name == "X" and bool({"log1p", "robid"} & set(stored.uns))
    unlogged = [stored.prefix + c.name for c in matrices if not c.fault and c.look == UNCLEAR]
    refuse_unless_declared(first.look, options.values, logged, _inventory(matrices), unlogged)
    return Ranking([first])


def _choose_agreeing(
    ranking: Ranking, matrices: list[MatrixCandidate], labels: Collection[str], prefix: str
) -> tuple[MatrixCandidate, list[str]]:
    """Return the best matrix whose cells are those of X, to which the labels belong, and doubts."""
    x = next((c for c in matrices if c.name == "X" and not c.fault), None)

    @cache
    def correlate(candidate: MatrixCandidate) -> float:
        return math.nan if x is None or candidate is x else correlate_with_x(candidate, x, labels)

    best = ranking.order[0]
    chosen = next((c for c in ranking.order if not correlate(c) < UNRELATED), best)
    doubts = []
    # Of other layers, such as unspliced counts, nobody expects that they match.
    expected = (c for c in ranking.order if c is best or c.name in USUAL)
    for odd in (c for c in expected if correlate(c) < UNRELATED):
        remedy = f"Check how {odd.name} was made."
        if odd is not chosen:
            remedy = f"If that is right, set {dataset_key('matrix', prefix + chosen.name)}."
        doubts.append(
            f"{odd.name} does not match X cell by cell (median correlation "
            f"{correlate(odd):.2f}), so its cells or genes may be in another order than their "
            f"names. {chosen.name} is used. {remedy}"
        )
    use_x = dataset_key("matrix", f"{prefix}X")
    if x is not None and x.is_usable and UNRELATED <= correlate(chosen) < ALIKE:
        doubts.append(
            f"{chosen.name} is used, but matches X only in part "
            f"(median correlation {correlate(chosen):.2f}). "
            f"If X was not corrected or imputed, some cells are out of order: set {use_x}."
        )
    if (
        x is not None
        and (x.look, chosen.look) == (UNCLEAR, COUNTS)
        and compute_log_error(chosen, x, labels) > ROUNDING
    ):
        doubts.append(
            f"{chosen.name} is used, but X holds other values than those counts scaled for depth. "
            f"If X holds corrected counts, set {use_x} and {setting('values', COUNTS)}."
        )
    if ranking.rivals and chosen is best:
        doubts.append(
            f"{chosen.name} is used, but {listing(c.name for c in ranking.rivals)} would do as "
            "well. Name the one that holds the expression, as in "
            f"{dataset_key('matrix', prefix + chosen.name)}."
        )
    return chosen, doubts


def _doubt_totals(
    chosen: MatrixCandidate, matrices: list[MatrixCandidate], values: str
) -> Iterator[str]:
    """Yield a warning if the counts lack genes, which their totals then lack too."""
    if values == COUNTS and chosen.is_cut(max(c.matrix.shape[1] for c in matrices)):
        yield (
            f"{chosen.name} is cut to {chosen.matrix.shape[1]:,} selected genes, so each cell is "
            "scaled by the total of those alone. Use a file with the counts of all genes."
        )


def _inventory(matrices: list[MatrixCandidate]) -> str:
    return f"The file has {listing(matrices, 20) or 'no matrix'}."


def _log_base(stored: LazyAnnData) -> float | None:
    """The base that scanpy recorded, unless it is e."""
    record = stored.uns.get("log1p")
    base = np.ravel(record.get("base", []) if isinstance(record, dict) else [])
    if base.size != 1 or base.dtype.kind not in "iuf" or not base[0] > 1:
        return None
    return None if math.isclose(base[0], math.e, rel_tol=1e-6) else float(base[0])


def _empty_twins(matrix: Matrix, symbols: list[str], labels: Collection[str]) -> list[int]:
    """Columns that look empty, where a label names their symbol and another column has it too."""
    names = pd.Series(symbols, dtype=object)
    columns = names.groupby(names).indices
    words = label_words(labels)
    groups = [group for name, group in columns.items() if len(group) > 1 and key(name) in words]
    if not groups:
        return []
    twins = np.concatenate(groups)
    filled = set(twins[matrix.patch(twins, each=512).any(axis=0)].tolist())
    return [c for group in groups if filled & set(group) for c in group if c not in filled]
