"""What a model predicts: a gene, the mean of a signature's genes, or a column of `obs`."""

import warnings
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..errors import InputError, ModelWarning, argument, listing
from ..screens.read.genes import Gene, to_key
from ..screens.read.matrix import Array
from .reading import OpenedCells


@dataclass(frozen=True)
class Response:
    """What a model predicts: the mean of `genes`, or without any the column of `obs` in `name`.

    The `excluded` genes, which include `genes`, are neither predictors nor in the predictors'
    total.
    """

    name: Gene
    genes: tuple[Gene, ...]
    excluded: tuple[Gene, ...]

    @classmethod
    def from_names(cls, opened: OpenedCells, targets: list[str], exclude: list[str]) -> "Response":
        """Return the response that the arguments of `fit_model` name.

        A published gene set seldom is measured whole, so `exclude` may name other genes too.
        """
        if unmeasured := [name for name in exclude if not opened.measured.find(name)]:
            warnings.warn(
                f"These genes of {argument('exclude')} are not measured, and are ignored: "
                f"{listing(unmeasured, len(unmeasured))}. If one is measured under another name, "
                "give that name, since it could otherwise become a predictor.",
                ModelWarning,
                stacklevel=3,
            )
        measured = [name for name in exclude if name not in unmeasured]
        excluded = tuple(opened.find_genes(measured, "exclude"))
        name = targets[0]
        if len(targets) == 1 and opened.read_obs_column(name) is not None:
            if name in opened.genes.symbols:
                raise InputError(f"{name} is both a gene and a column of obs. Rename that column.")
            return cls(Gene(name, name), (), excluded)
        try:
            genes = tuple(opened.find_genes(targets, "target"))
        except InputError as error:
            if len(targets) > 1 or opened.measured.find(name):
                raise
            raise InputError(f"{error} Nor is it a numeric column of obs.") from None
        name = "+".join(gene.symbol for gene in genes)
        excluded = tuple(dict.fromkeys(genes + excluded))
        return cls(Gene(name, name) if len(genes) > 1 else genes[0], genes, excluded)

    @property
    def is_score(self) -> bool:
        """Whether it is a column of `obs`."""
        return not self.genes

    def find_usable_cells(self, opened: OpenedCells, codes: Array, labels: pd.DataFrame) -> Array:
        """Return the mask of the cells that have a label which perturbs no gene of the response.

        For a column of `obs`, the excluded genes count as its genes. A gene that the file lacks is
        looked for in the labels' names.
        """
        own = self.genes or self.excluded
        ids = {opened.measured.ids[c] for gene in own for c in gene.columns(opened.measured)}
        names = {to_key(name) for gene in opened.find_absent(own) for name in gene}
        usable = [
            ids.isdisjoint(aims) and names.isdisjoint(map(to_key, pooled.split("+")))
            for aims, pooled in zip(labels["aims"], labels["pooled"], strict=True)
        ]
        return np.asarray(np.array([*usable, False])[codes])

    def read_column(self, opened: OpenedCells) -> Array | None:
        """Return the response's column of `obs`, or None if it is none or the file lacks it."""
        return opened.read_obs_column(self.name.symbol) if self.is_score else None

    def find_columns(self, opened: OpenedCells) -> list[int]:
        """Return the columns of its genes, or none at all if the file lacks one of them."""
        return [] if opened.find_absent(self.genes) else list(opened.find_columns(self.genes))

    def read_values(self, opened: OpenedCells, rows: Array, gene_means: Array) -> Array:
        """Return the response in these rows: its column of `obs`, or else the mean of its genes."""
        score = self.read_column(opened)
        return gene_means if score is None else np.asarray(score[rows])
