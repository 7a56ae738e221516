"""X, `raw` and the layers, each cut to its genes, and how they compare."""

import re
from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from ...settings.dataset import ReadOptions
from .features import completed, name_genes, other_features
from .genes import key
from .lazy_anndata import Opened
from .matrix import Array, Matrix
from .obs import row_count
from .values import COUNTS, DESCRIPTIONS, NORMALISED, agreement, look_of, spread

USUAL = ("X", "layers/counts", "raw/X")
COUNTS_LAYER = re.compile(r"layers/(?!.*(splice|ambig|impute)).*(count|raw|umi).*", re.IGNORECASE)
VARIABLE_FLAGS = re.compile(r"highly.?variable|hvg|vst.variable", re.IGNORECASE)
# With fewer than this share of another matrix's genes, a matrix counts as cut.
WHOLE = 0.9


@dataclass(frozen=True)
class Candidate:
    """`matrix` and `var` hold genes alone, without the features that are `left_out`.

    `fault` says why the matrix cannot be used at all.
    """

    name: str
    matrix: Matrix
    var: pd.DataFrame
    fault: str = ""
    left_out: tuple[str, ...] = ()
    evidence: str = ""

    @cached_property
    def sample(self) -> Array:
        return self.matrix.sample()

    @cached_property
    def look(self) -> str:
        return look_of(self.matrix, self.sample)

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


def candidates(opened: Opened, options: ReadOptions) -> list[Candidate]:
    """Every matrix, with the usual ones first."""
    var, cells, found = opened.var("X"), row_count(opened.obs), []
    for name in sorted(opened.matrices, key=lambda name: (*USUAL, name).index(name)):
        matrix = opened.matrices[name]
        own = completed(opened.var(name), var) if name == "raw/X" else var
        if 0 in matrix.shape:
            found.append(Candidate(name, matrix, own, "empty"))
        elif matrix.shape != (cells, len(own)):
            fault = f"does not fit the {cells:,} cells of obs and the {len(own):,} genes of var"
            found.append(Candidate(name, matrix, own, fault))
        else:
            other, evidence = other_features(own, options)
            if other.any():
                matrix = replace(matrix, columns=np.flatnonzero(~other))
            fault = f"no gene expression, by {evidence}" if other.all() else ""
            left_out = tuple(map(str, own.index[other]))
            found.append(Candidate(name, matrix, own[~other], fault, left_out, evidence))
    return found


def ranked(usable: list[Candidate]) -> list[Candidate]:
    """Those with all the genes first, and of those the counts.

    Of matrices that are cut, logs go first: they were scaled when the totals were still known.
    """
    if len(usable) < 2:
        return usable
    widest = max(candidate.matrix.shape[1] for candidate in usable)

    def rank(candidate: Candidate) -> tuple[float, ...]:
        width, sample = candidate.matrix.shape[1], candidate.sample
        cut = width < WHOLE * widest or candidate.only_variable
        counts = candidate.look == COUNTS
        blank = counts and not (sample > 1).any()  # a placeholder or a mask
        size = 0.0 if candidate.is_usual else float(np.nansum(sample))
        return blank, cut, not candidate.is_usual, counts == cut, -width, -size

    return sorted(usable, key=rank)


def compare(candidate: Candidate, x: Candidate, labels: Collection[str]) -> float:
    """How well a matrix agrees with X, cell by cell, in the genes that both have."""
    if candidate.var.index.equals(x.var.index):
        pairs = [(column, column) for column in range(len(x.var))]
    else:
        mine, theirs = (_columns_by_name(each.var, labels) for each in (candidate, x))
        pairs = sorted({(column, theirs[name]) for name, column in mine.items() if name in theirs})
    if not pairs:
        return float("nan")
    shared, patches = np.array(pairs)[spread(len(pairs))], []
    for each, columns in zip((candidate, x), shared.T, strict=True):
        patch = each.matrix.patch(np.append(columns, np.setdiff1d(spread(len(each.var)), columns)))
        linear = each.look == COUNTS or (patch.min() >= 0 and each.look != NORMALISED)
        patches.append(np.log1p(abs(patch)) if linear else patch)
    return agreement(patches[0], patches[1], len(shared))


def _columns_by_name(var: pd.DataFrame, labels: Collection[str]) -> dict[str, int]:
    ids, symbols, _ = name_genes(var, None, labels)
    return {key(name): column for names in (symbols, ids) for column, name in enumerate(names)}
