"""Find a screen's expression values among X, `raw` and the layers, and name their genes."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ...errors import listing
from ...settings.dataset import ReadOptions
from .. import Check
from .candidates import MatrixCandidate
from .choosing import USUAL_MATRICES, choose_matrix, describe_matrices
from .features import complete_raw_var, find_gene_names, find_position, make_genes_unique
from .genes import Gene, Genes, find_gene_keys, mask_genes, to_key
from .matrix import Matrix
from .obs import list_recurring_texts
from .other_features import mask_other_features
from .stores import LazyAnnData
from .values import COUNTS, NORMALISED, SCALED, SIGNED


@dataclass(frozen=True)
class Expression:
    """The matrix that was chosen as a screen's expression, with its genes.

    `name` is its path in the file. `matrix` has one column for each of `genes`, and `values` says
    whether it holds counts or normalised values (natural logs). `alternatives` are the file's other
    usable matrices, by name. `checks` hold any warnings about the choice, and `notes` tell the user
    what was detected and how to overrule it.
    """

    name: str
    matrix: Matrix
    values: str
    genes: Genes
    alternatives: dict[str, Matrix]
    checks: tuple[Check, ...]
    notes: tuple[str, ...]


def find_expression(
    stored: LazyAnnData, options: ReadOptions, ignored: Sequence[Gene] = ()
) -> Expression:
    """Return the best matrix that `options` allow, with its genes and any warnings about it.

    The `ignored` genes stay in the matrix, but have no say in whether it holds counts or logs.
    """
    matrices = _list_candidates(stored, options)
    if ignored:
        matrices = [c if c.fault else _ignore_genes(c, ignored, options) for c in matrices]
    chosen, doubts = choose_matrix(matrices, stored, options)
    name = stored.prefix + chosen.name
    matrix = chosen.matrix
    notes = []
    values = options.values or (COUNTS if chosen.kind == COUNTS else NORMALISED)
    if values == COUNTS and chosen.is_cut(max(c.matrix.shape[1] for c in matrices)):
        doubts.append(
            f"{chosen.name} is cut to {chosen.matrix.shape[1]:,} selected genes, so each cell is "
            "scaled by the total of those alone. Use a file with the counts of all genes."
        )
    if len(matrices) > 1:
        notes.append(
            f"{describe_matrices(matrices)} {chosen.name} is used. robid prefers the counts that X "
            "was made from, if the file has them for all genes. Set `matrix` to use another."
        )
    if chosen.left_out:
        notes.append(
            "These features are left out, because their type or name says that they are not "
            f"genes: {listing(chosen.left_out)}. List any that are genes under `gene_columns`."
        )
    if values == NORMALISED and chosen.kind == NORMALISED and (base := _read_log_base(stored)):
        matrix = replace(matrix, factor=math.log(base))
        notes.append(
            f"The file records logs to the base {base:g}, which are converted to natural logs."
        )

    ids, symbols, column = find_gene_names(chosen.var, options.symbols, chosen.labels)
    if column is not None:
        notes.append(
            f"The gene symbols are in the var column {column!r}. Set `symbols` to use another."
        )
    if empty := _find_empty_repeats(matrix, symbols, chosen.labels):
        notes.append(
            f"These genes have several columns: {listing(sorted({symbols[c] for c in empty}))}. "
            "The columns without any expression in a sample of cells are passed over."
        )
    genes = make_genes_unique(ids, symbols, empty)
    checks = [Check("matrix", "warning", doubt) for doubt in doubts]
    if not doubts:
        kind = "raw counts" if values == COUNTS else "normalised values"
        checks.append(Check("matrix", "ok", f"{name} holds {kind} of {len(ids):,} genes."))
    if chosen.kind in (SIGNED, SCALED) and options.values:
        remark = f"{chosen.name} looks {chosen.description}, and is taken as `values` says."
        checks.append(Check("matrix", "note", remark))
    checks += [Check("matrix", "note", f"{c} is not used.") for c in matrices if c.fault]
    alternatives = {
        stored.prefix + c.name: c.matrix for c in matrices if c is not chosen and c.is_usable
    }
    return Expression(name, matrix, values, genes, alternatives, tuple(checks), tuple(notes))


def _list_candidates(stored: LazyAnnData, options: ReadOptions) -> list[MatrixCandidate]:
    """Return a candidate for each matrix of the file, with those of the usual names first.

    Features that are no genes are left out of each. A matrix that is empty, or does not fit `obs`
    and `var`, is listed with that fault.
    """
    texts = list_recurring_texts(stored.obs)
    labels = set().union(*texts.values())
    frames = {"X": stored.var("X")}
    if "raw/X" in stored.matrices:
        frames["raw/X"] = complete_raw_var(stored.var("raw/X"), frames["X"])
    masks = {name: mask_other_features(var, texts, options) for name, var in frames.items()}
    cells = len(stored.obs)
    matrices = []
    for name in sorted(stored.matrices, key=lambda name: find_position(USUAL_MATRICES, name)):
        matrix = stored.matrices[name]
        owner = name if name in frames else "X"  # a layer has the genes of X
        var, other = frames[owner], masks[owner]
        if 0 in matrix.shape or matrix.shape != (cells, len(var)):
            fault = f"empty or unlike the {cells:,} cells of obs × {len(var):,} genes of var"
            matrices.append(MatrixCandidate(name, matrix, var, labels, fault))
            continue
        if other.any():
            matrix = matrix.select(np.flatnonzero(~other))
        fault = "no gene expression, by the types or names in var" if other.all() else ""
        left_out = tuple(map(str, var.index[other]))
        matrices.append(MatrixCandidate(name, matrix, var[~other], labels, fault, left_out))
    return matrices


def _ignore_genes(
    candidate: MatrixCandidate, genes: Sequence[Gene], options: ReadOptions
) -> MatrixCandidate:
    """Return the candidate with its kind of values judged without these genes, if it has others."""
    ids, symbols, _ = find_gene_names(candidate.var, options.symbols, candidate.labels)
    others = np.flatnonzero(~np.array(mask_genes(genes, Genes(tuple(ids), tuple(symbols)))))
    return replace(candidate, judged=candidate.matrix.select(others)) if len(others) else candidate


def _read_log_base(stored: LazyAnnData) -> float | None:
    """Return the base of the logarithm that scanpy recorded, or None if it is e or absent."""
    record = stored.uns.get("log1p")
    base = np.ravel(record.get("base", []) if isinstance(record, dict) else [])
    if base.size != 1 or base.dtype.kind not in "iuf" or not base[0] > 1:
        return None
    return None if math.isclose(base[0], math.e, rel_tol=1e-6) else float(base[0])


def _find_empty_repeats(matrix: Matrix, symbols: list[str], labels: Collection[str]) -> list[int]:
    """Return the columns that are zero in a sample of cells, and repeat another column's symbol.

    Only symbols that a label names are examined, and only if one of their columns is not empty. The
    label should then mean that one.
    """
    names = pd.Series(symbols, dtype=object)
    columns = names.groupby(names).indices
    words = find_gene_keys(labels)
    groups = [group for name, group in columns.items() if len(group) > 1 and to_key(name) in words]
    if not groups:
        return []
    repeats = np.concatenate(groups)
    filled = set(repeats[matrix.sample_cells(repeats, each=512).any(axis=0)].tolist())
    return [c for group in groups if filled & set(group) for c in group if c not in filled]
