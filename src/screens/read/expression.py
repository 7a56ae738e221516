"""The matrix that the study reads, with its genes."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace

import numpy as np

from ...errors import InputError
from ...files.text import listing
from ...settings.dataset import ReadOptions
from ..check import Check
from .candidates import WHOLE, Candidate, candidates, compare, ranked
from .features import distinct_genes, name_genes
from .genes import Genes, key, label_words
from .lazy_anndata import Opened
from .matrix import Matrix
from .obs import some_labels
from .values import COUNTS, DESCRIPTIONS, NORMALISED, SCALED, SIGNED, refuse_unless_declared

# Median correlations with X: below the first the cells are others, below the second it is doubtful.
UNRELATED, ALIKE = 0.3, 0.7


@dataclass(frozen=True)
class Expression:
    """`matrix` has one column for each of `genes`, and holds counts or natural logs (`values`)."""

    name: str
    matrix: Matrix
    values: str
    genes: Genes
    checks: tuple[Check, ...] = ()
    notes: tuple[str, ...] = ()


def find_expression(opened: Opened, options: ReadOptions) -> Expression:
    found, labels = candidates(opened, options), some_labels(opened.obs)
    chosen, checks = _agreeing(_acceptable(found, opened, options), found, labels)
    name, matrix, notes = opened.prefix + chosen.name, chosen.matrix, []
    values = options.values or (COUNTS if chosen.look == COUNTS else NORMALISED)
    checks += _doubts(chosen, found, values, options)
    if len(found) > 1:
        notes.append(f"{_there(found)} {chosen.name} is used (`matrix` overrules).")
    if chosen.left_out:
        notes.append(
            f"Left out as no gene expression, by {chosen.evidence}: {listing(chosen.left_out)}. "
            "List any that are genes under `gene_columns`."
        )
    if values == NORMALISED and chosen.look == NORMALISED and (base := _log_base(opened)):
        matrix = replace(matrix, factor=math.log(base))
        notes.append(f"The file records logs to the base {base:g}, which are read as natural logs.")

    ids, symbols, column = name_genes(chosen.var, options.symbols, labels)
    if column is not None:
        origin = "set by `symbols`" if options.symbols else "detected; `symbols` overrules"
        notes.append(f"The gene symbols are in the var column {column!r} ({origin}).")
    empty = _empty_twins(matrix, symbols, labels)
    if empty:
        notes.append(
            f"Of the columns for {listing(sorted({symbols[c] for c in empty}))}, "
            "those without any expression in a sample of cells are passed over."
        )
    genes = distinct_genes(ids, symbols, empty)
    if not any(check.level == "warning" for check in checks):
        kind = "raw counts" if values == COUNTS else "normalised values"
        checks.insert(0, Check("matrix", "ok", f"{name} holds {kind} of {len(ids):,} genes."))
    return Expression(name, matrix, values, genes, tuple(checks), tuple(notes))


def _acceptable(found: list[Candidate], opened: Opened, options: ReadOptions) -> list[Candidate]:
    """The matrices that the settings allow, the best first."""
    wanted = f"{options.matrix or ''}/".removeprefix(opened.prefix).strip("/")
    allowed = [c for c in found if not wanted or c.name in (wanted, f"{wanted}/X")]
    allowed = allowed or [c for c in found if c.name == f"layers/{wanted}"]
    if wanted and not allowed:
        raise InputError(
            f"There is no matrix {options.matrix!r}. Set the dataset's `matrix` to one of: "
            f"{listing(sorted(opened.matrices)) or 'none'}."
        )
    sound = [c for c in allowed if not c.fault]
    if not sound:
        raise InputError(
            f"It holds no expression values that can be used. {_there(found)} "
            "Save the screen with its counts as the matrix X."
        )
    first = sound[0]
    if first.name == "X" and "robid" in opened.uns and first.look == SCALED and not options.values:
        return [first]
    usable = [c for c in sound if c.is_usable and options.values in (None, c.look)]
    # A declaration is about X unless a usual matrix fits it, not about any layer that happens to.
    if usable and (options.values is None or any(c.is_usual or wanted for c in usable)):
        return ranked(usable)
    if usable and (first.look, options.values) in ((SIGNED, COUNTS), (NORMALISED, COUNTS)):
        return ranked(usable)
    logged = first.name == "X" and bool({"log1p", "robid"} & set(opened.uns))
    refuse_unless_declared(first.look, options.values, logged, _there(found))
    return [first]


def _agreeing(
    best: list[Candidate], found: list[Candidate], labels: Collection[str]
) -> tuple[Candidate, list[Check]]:
    """The first matrix whose cells are those of X, to which the labels belong."""
    x = next((c for c in found if c.name == "X" and not c.fault), None)
    unrelated: dict[str, float] = {}
    for chosen in best:
        alike = math.nan if x is None or chosen is x else compare(chosen, x, labels)
        if not alike < UNRELATED:
            break
        unrelated[chosen.name] = alike
    else:
        chosen = best[0]
    messages = [
        f"{name} does not match X cell by cell (median correlation {value:.2f}), so its cells or "
        "genes may be in another order than their names. "
        + (
            "It is used all the same. Check how it was made, or set `matrix` to another one."
            if name == chosen.name
            else f"{chosen.name} is used instead; `matrix` overrules."
        )
        for name, value in unrelated.items()
    ]
    if x is not None and x.is_usable and UNRELATED <= alike < ALIKE:
        messages.append(
            f"{chosen.name} is used, but matches X only in part (median correlation {alike:.2f}). "
            "If X was not corrected or imputed, some cells are out of order: set `matrix: X`."
        )
    return chosen, [Check("matrix", "warning", message) for message in messages]


def _doubts(
    chosen: Candidate, found: list[Candidate], values: str, options: ReadOptions
) -> Iterator[Check]:
    others = [c for c in found if c is not chosen]
    widest = max(c.matrix.shape[1] for c in found)
    if values == COUNTS and (chosen.only_variable or chosen.matrix.shape[1] < WHOLE * widest):
        yield Check(
            "matrix",
            "warning",
            f"{chosen.name} is cut to {chosen.matrix.shape[1]:,} selected genes, so each cell is "
            "scaled by the total of those alone. Use a file with the counts of all genes.",
        )
    rivals = [c.name for c in others if c.is_usable and c.look == chosen.look and not c.is_usual]
    if rivals and not (chosen.is_usual or options.matrix):
        yield Check(
            "matrix",
            "warning",
            f"{chosen.name} is used, but {listing(rivals)} would do as well. "
            "Set `matrix` to the one that holds the expression.",
        )
    if chosen.look in (SIGNED, SCALED) and options.values:
        yield Check(
            "matrix",
            "note",
            f"{chosen.name} looks {DESCRIPTIONS[chosen.look]}, and is taken as `values` says.",
        )
    for other in others:
        if other.fault:
            yield Check("matrix", "note", f"{other} is not used.")


def _there(found: list[Candidate]) -> str:
    return f"The file has {listing(found, 20) or 'no matrix'}."


def _log_base(opened: Opened) -> float | None:
    """The base that scanpy recorded, unless it is e."""
    record = opened.uns.get("log1p")
    base = np.ravel(record.get("base", []) if isinstance(record, dict) else [])
    if base.size != 1 or base.dtype.kind not in "iuf" or not base[0] > 1:
        return None
    return None if math.isclose(base[0], math.e, rel_tol=1e-6) else float(base[0])


def _empty_twins(matrix: Matrix, symbols: list[str], labels: Collection[str]) -> list[int]:
    """Columns that look empty, where a label names their symbol and another column has it too."""
    columns = defaultdict(list)
    for column, symbol in enumerate(symbols):
        columns[symbol].append(column)
    words = label_words(labels)
    groups = [group for name, group in columns.items() if len(group) > 1 and key(name) in words]
    if not groups:
        return []
    twins = np.concatenate(groups)
    filled = set(twins[matrix.patch(twins, each=512).any(axis=0)].tolist())
    return [c for group in groups if filled & set(group) for c in group if c not in filled]
