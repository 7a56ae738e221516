"""Of X, `raw` and the layers, the matrix that the study reads, with its genes."""

import math
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from ...errors import InputError, dataset_key, listing, setting
from ...settings.dataset import ReadOptions
from .. import Check, SettingError
from .features import completed, distinct_genes, name_genes, other_features, place_among
from .genes import Gene, Genes, key, label_words, mask_of
from .matrix import Array, Matrix
from .obs import some_labels
from .stores import LazyAnnData
from .values import (
    COUNTS,
    DESCRIPTIONS,
    NORMALISED,
    SCALED,
    SIGNED,
    UNCLEAR,
    agreement,
    look_of,
    refuse_unless_declared,
    spread,
)

USUAL = ("X", "layers/counts", "raw/X")
COUNTS_LAYER = re.compile(r"layers/(?!.*(splice|ambig|impute)).*(count|raw|umi).*", re.IGNORECASE)
VARIABLE_FLAGS = re.compile(r"highly.?variable|hvg|vst.variable", re.IGNORECASE)
# With fewer than this share of another matrix's genes, a matrix counts as cut.
WHOLE = 0.9
# Median correlations with X: below the first the cells are others, below the second it is doubtful.
UNRELATED, ALIKE = 0.3, 0.7


@dataclass(frozen=True)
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
    def is_usual(self) -> bool:
        return self.name in USUAL or COUNTS_LAYER.fullmatch(self.name) is not None

    @property
    def only_variable(self) -> bool:
        """Whether `var` marks every gene as highly variable."""
        flags = (self.var[name] for name in self.var if VARIABLE_FLAGS.fullmatch(str(name)))
        return any(flag.dtype.kind in "biu" and flag.all() for flag in flags)

    def __str__(self) -> str:
        cells, genes = self.matrix.shape
        return f"{self.name} ({cells:,} × {genes:,}, {self.fault or DESCRIPTIONS[self.look]})"


def candidates(stored: LazyAnnData, options: ReadOptions) -> list[MatrixCandidate]:
    """Every matrix, with the usual ones first."""
    var = stored.var("X")
    cells = len(stored.obs)
    matrices = []
    for name in sorted(stored.matrices, key=lambda name: place_among(USUAL, name)):
        matrix = stored.matrices[name]
        matrix_var = completed(stored.var(name), var) if name == "raw/X" else var
        if 0 in matrix.shape or matrix.shape != (cells, len(matrix_var)):
            fault = f"empty or unlike the {cells:,} cells of obs × {len(matrix_var):,} genes of var"
            matrices.append(MatrixCandidate(name, matrix, matrix_var, fault))
            continue
        other = other_features(matrix_var, options)
        if other.any():
            matrix = replace(matrix, columns=np.flatnonzero(~other))
        fault = "no gene expression, by the types or names in var" if other.all() else ""
        left_out = tuple(map(str, matrix_var.index[other]))
        matrices.append(MatrixCandidate(name, matrix, matrix_var[~other], fault, left_out))
    return matrices


def ranked(usable: list[MatrixCandidate]) -> list[MatrixCandidate]:
    """Those with all the genes first, and of those the counts.

    Of matrices that are cut, logs go first: they were scaled when the totals were still known.
    """
    widest = max(candidate.matrix.shape[1] for candidate in usable)

    def rank(candidate: MatrixCandidate) -> tuple[float, ...]:
        width = candidate.matrix.shape[1]
        sample = candidate.sample
        cut = width < WHOLE * widest or candidate.only_variable
        counts = candidate.look == COUNTS
        blank = counts and not (sample > 1).any()  # a placeholder or a mask
        size = 0.0 if candidate.is_usual else float(np.nansum(sample))
        worse_kind = counts if cut else not counts
        return blank, cut, not candidate.is_usual, worse_kind, -width, -size

    return sorted(usable, key=rank)


def compare(candidate: MatrixCandidate, x: MatrixCandidate, labels: Collection[str]) -> float:
    """How well a matrix agrees with X, cell by cell, in the genes that both have."""
    if candidate.var.index.equals(x.var.index):
        pairs = [(column, column) for column in range(len(x.var))]
    else:
        own = _columns_by_name(candidate.var, labels)
        in_x = _columns_by_name(x.var, labels)
        pairs = sorted({(own[name], in_x[name]) for name in own.keys() & in_x.keys()})
    if not pairs:
        return float("nan")
    shared = np.array(pairs)[spread(len(pairs))]
    patches = []
    for compared, columns in zip((candidate, x), shared.T, strict=True):
        patch = compared.matrix.patch(
            np.append(columns, np.setdiff1d(spread(len(compared.var)), columns))
        )
        linear = compared.look == COUNTS or (patch.min() >= 0 and compared.look != NORMALISED)
        patches.append(np.log1p(abs(patch)) if linear else patch)
    return agreement(patches[0], patches[1], len(shared))


def _columns_by_name(var: pd.DataFrame, labels: Collection[str]) -> dict[str, int]:
    ids, symbols, _ = name_genes(var, None, labels)
    return {key(name): column for names in (symbols, ids) for column, name in enumerate(names)}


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
    matrices = candidates(stored, options)
    labels = some_labels(stored.obs)
    if ignored:
        matrices = [c if c.fault else _ignoring(c, ignored, options, labels) for c in matrices]
    chosen, doubts = _agreeing(_acceptable(matrices, stored, options), matrices, labels)
    name = stored.prefix + chosen.name
    matrix = chosen.matrix
    notes = []
    values = options.values or (COUNTS if chosen.look == COUNTS else NORMALISED)
    doubts += _doubts(chosen, matrices, values, options)
    if len(matrices) > 1:
        notes.append(f"{_inventory(matrices)} {chosen.name} is used (`matrix` overrules).")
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


def _ignoring(
    candidate: MatrixCandidate, genes: Sequence[Gene], options: ReadOptions, labels: Collection[str]
) -> MatrixCandidate:
    ids, symbols, _ = name_genes(candidate.var, options.symbols, labels)
    others = np.flatnonzero(~np.array(mask_of(genes, Genes(tuple(ids), tuple(symbols)))))
    matrix = candidate.matrix
    columns = others if matrix.columns is None else matrix.columns[others]
    return replace(candidate, judged=replace(matrix, columns=columns)) if len(others) else candidate


def _acceptable(
    matrices: list[MatrixCandidate], stored: LazyAnnData, options: ReadOptions
) -> list[MatrixCandidate]:
    """The matrices that the settings allow, the best first."""
    wanted = f"{options.matrix or ''}/".removeprefix(stored.prefix).strip("/")
    allowed = [c for c in matrices if not wanted or c.name in (wanted, f"{wanted}/X")]
    allowed = allowed or [c for c in matrices if c.name == f"layers/{wanted}"]
    if wanted and not allowed:
        raise SettingError(
            f"There is no matrix {options.matrix!r}. Set {dataset_key('matrix')} to one of: "
            f"{listing(sorted(stored.matrices)) or 'none'}."
        )
    sound = [c for c in allowed if not c.fault]
    if not sound:
        raise InputError(
            f"It holds no expression values that can be used. {_inventory(matrices)} "
            "Save the screen with its counts as the matrix X."
        )
    first = sound[0]
    if first.name == "X" and "robid" in stored.uns and first.look == SCALED and not options.values:
        return [first]
    usable = [c for c in sound if c.is_usable and options.values in (None, c.look)]
    # A declaration is about X unless a usual matrix fits it, not about any layer that happens to.
    contradicted = options.values == COUNTS and first.look in (SIGNED, NORMALISED)
    if usable and (not options.values or wanted or contradicted or any(c.is_usual for c in usable)):
        return ranked(usable)
    logged = first.name == "X" and bool({"log1p", "robid"} & set(stored.uns))
    unlogged = [stored.prefix + c.name for c in matrices if not c.fault and c.look == UNCLEAR]
    refuse_unless_declared(first.look, options.values, logged, _inventory(matrices), unlogged)
    return [first]


def _agreeing(
    best: list[MatrixCandidate], matrices: list[MatrixCandidate], labels: Collection[str]
) -> tuple[MatrixCandidate, list[str]]:
    """The first matrix whose cells are those of X, to which the labels belong, and any doubts."""
    x = next((c for c in matrices if c.name == "X" and not c.fault), None)
    unrelated: dict[str, float] = {}
    for chosen in best:
        correlation = math.nan if x is None or chosen is x else compare(chosen, x, labels)
        if math.isnan(correlation) or correlation >= UNRELATED:
            break
        unrelated[chosen.name] = correlation
    else:
        chosen = best[0]
    messages = [
        f"{name} does not match X cell by cell (median correlation {value:.2f}), so its cells or "
        f"genes may be in another order than their names. {chosen.name} is used. "
        f"Check how {name} was made; {setting('matrix')} overrules."
        for name, value in unrelated.items()
    ]
    if x is not None and x.is_usable and UNRELATED <= correlation < ALIKE:
        messages.append(
            f"{chosen.name} is used, but matches X only in part "
            f"(median correlation {correlation:.2f}). "
            "If X was not corrected or imputed, some cells are out of order: "
            f"set {setting('matrix', 'X')}."
        )
    return chosen, messages


def _doubts(
    chosen: MatrixCandidate, matrices: list[MatrixCandidate], values: str, options: ReadOptions
) -> Iterator[str]:
    widest = max(c.matrix.shape[1] for c in matrices)
    if values == COUNTS and (chosen.only_variable or chosen.matrix.shape[1] < WHOLE * widest):
        yield (
            f"{chosen.name} is cut to {chosen.matrix.shape[1]:,} selected genes, so each cell is "
            "scaled by the total of those alone. Use a file with the counts of all genes."
        )
    others = [c for c in matrices if c is not chosen]
    rivals = [c.name for c in others if c.is_usable and c.look == chosen.look and not c.is_usual]
    if rivals and not (chosen.is_usual or options.matrix):
        yield (
            f"{chosen.name} is used, but {listing(rivals)} would do as well. "
            f"Set {setting('matrix')} to the one that holds the expression."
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
