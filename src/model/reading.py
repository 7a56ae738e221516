"""From a user's data to a model's predictors and response, by name."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache

import numpy as np
import pandas as pd

from ..errors import InputError, listing
from ..files.paths import builtin_panels
from ..files.text import read_rows
from ..screens.labels.columns import USUAL_COLUMNS, NoLabelColumnError
from ..screens.read.expression import Expression, find_expression
from ..screens.read.formats import Data
from ..screens.read.genes import Genes
from ..screens.read.matrix import Array
from ..screens.read.obs import is_text
from ..screens.read.stores import LazyAnnData
from ..screens.screen import Screen
from ..screens.source import Source, open_data, understand
from ..settings.dataset import ReadOptions
from .normalisation import Gene


@dataclass(frozen=True)
class OpenedCells:
    """A file's cells, with or without labels. Nothing of its matrix is read yet."""

    stored: LazyAnnData
    expression: Expression

    @property
    def names(self) -> pd.Index:
        """The cells' names."""
        return self.stored.obs.index.str.strip().rename("cell")

    @property
    def genes(self) -> Genes:
        """The genes. Where the file has only an id, a built-in panel may know the symbol."""
        ids = self.expression.genes.ids
        symbols = self.expression.genes.symbols
        known = _symbols()
        return Genes(ids, tuple(known.get(symbol, symbol) for symbol in symbols))

    def columns(self, wanted: Sequence[Gene]) -> Array:
        """The one column of each gene."""
        genes = self.genes
        columns = {gene: gene.columns(genes) for gene in wanted}
        if missing := [gene.symbol for gene in wanted if not columns[gene]]:
            raise InputError(
                f"It lacks {listing(missing)}, which the model needs, by id and by symbol. Its "
                f"genes are named like {listing(genes.symbols, 3)}. Rename them, or fit a model on "
                "`predictors` that it has."
            )
        if repeated := [gene.symbol for gene in wanted if len(columns[gene]) > 1]:
            raise InputError(f"It has several columns for {listing(repeated)}. Keep one of each.")
        return np.array([columns[gene][0] for gene in wanted])

    def labelled(self, options: ReadOptions) -> Source:
        """The cells with their labels. A test screen may perturb none of its measured genes."""
        try:
            return understand(self.stored, options)
        except NoLabelColumnError:
            if not (usual := [name for name in USUAL_COLUMNS if name in self.stored.obs]):
                raise
        return understand(self.stored, options.model_copy(update={"label": usual[0]}))

    def score(self, name: str) -> Array | None:
        """A numeric column of `obs`, with NaN for what is missing. None if there is none."""
        if name not in self.stored.obs or is_text(self.stored.obs[name]):
            return None
        values = self.stored.obs[name].to_numpy(float, na_value=np.nan)
        return np.where(np.isfinite(values), values, np.nan)


@contextmanager
def open_cells(data: Data, options: ReadOptions) -> Iterator[OpenedCells]:
    with open_data(data, options) as stored:
        yield OpenedCells(stored, find_expression(stored, options))


@cache
def _symbols() -> dict[str, str]:
    return {row[0]: row[-1] for path in builtin_panels().values() for row in read_rows(path)[1:]}


def labels_of_screen(screen: Screen) -> pd.DataFrame:
    """The table of labels that `LabelledCells` takes."""
    return pd.DataFrame({"name": screen.labels, "pooled": screen.pooled, "aims": screen.aims})


def labels_of_source(source: Source) -> pd.DataFrame:
    """The same table, for the environments of a source."""
    labels = source.labels
    pooled = source.environments.pooled
    ids = (*source.genes.ids, "")
    return pd.DataFrame(
        {
            "name": source.environments.names,
            "pooled": [labels.names[label] for label in pooled],
            "aims": [tuple(ids[column] for column in labels.targets[label]) for label in pooled],
        }
    )
