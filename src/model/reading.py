"""Open a user's cells, and find a model's genes, labels and columns of `obs` in them by name."""

import tempfile
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from ..errors import InputError, ScreenWarning, argument, listing
from ..panels.gene_names import find_gene_ids
from ..screens.labels.columns import USUAL_COLUMNS, NoLabelColumnError
from ..screens.read.cell_table import ExpectedColumns, as_numbers
from ..screens.read.expression import Expression, find_expression
from ..screens.read.formats import Data
from ..screens.read.gene_columns import NA_TEXTS
from ..screens.read.genes import Gene, Genes
from ..screens.read.matrix import Array
from ..screens.read.obs import is_text
from ..screens.read.stores import LazyAnnData
from ..screens.read.values import COUNTS
from ..screens.screen import Screen
from ..screens.source import Source, annotate_source, open_data
from ..settings.dataset import ReadOptions

R_MISSING_INTEGER = -(2**31)
GIVE_THE_SOURCE = "Give the original file, in place of the output of `load_screen`."


@dataclass(frozen=True)
class OpenedCells:
    """An open file of cells, with or without labels, whose matrix is not yet in memory.

    `stored` is the whole file, and `expression` the matrix that was chosen in it.
    """

    stored: LazyAnnData
    expression: Expression

    @property
    def names(self) -> pd.Index:
        """The cells' names."""
        return self.stored.obs.index.str.strip().rename("cell")

    @property
    def are_counts(self) -> bool:
        """Whether the matrix holds counts, and not logs."""
        return self.expression.values == COUNTS

    @property
    def genes(self) -> Genes:
        """The matrix's genes."""
        return self.expression.genes

    @cached_property
    def measured(self) -> Genes:
        """All genes that were measured. The output of `load_screen` names more than it holds."""
        table = self.stored.uns.get("robid", {}).get("measured")
        if table is None or self.are_counts:
            return self.genes
        return Genes(tuple(table.index), tuple(table["symbol"]))

    def find_genes(self, names: Sequence[str], parameter: str) -> list[Gene]:
        """Return the genes with these names, each once. Errors name the user's `parameter`."""
        absent = [name for name in names if not self.genes.find(name)]
        _require_kept([name for name in absent if self.measured.find(name)])
        by_id = {gene.id: gene for gene in self.genes}
        ids = find_gene_ids(names, self.genes, argument(parameter))
        return [by_id[gene_id] for gene_id in dict.fromkeys(ids)]

    def find_absent(self, wanted: Sequence[Gene]) -> list[Gene]:
        """Return those of the `wanted` genes that have no column in the matrix."""
        return [gene for gene in wanted if not gene.columns(self.genes)]

    def find_columns(self, wanted: Sequence[Gene]) -> Array:
        """Return the column of each wanted gene. Raise if one has no column, or several."""
        if missing := self.find_absent(wanted):
            _require_kept([gene.symbol for gene in missing if gene.columns(self.measured)])
            raise InputError(
                f"The model needs {listing(gene.symbol for gene in missing)}, which the data lack "
                "under both id and symbol. The genes there are named like "
                f"{listing(self.genes.symbols, 3)}. Rename them, or train on the genes that both "
                "files have."
            )
        columns = {gene: gene.columns(self.genes) for gene in wanted}
        if repeated := [gene.symbol for gene in wanted if len(columns[gene]) > 1]:
            raise InputError(f"Several columns are named {listing(repeated)}. Keep one of each.")
        return np.array([columns[gene][0] for gene in wanted], int)

    def read_labels(self, options: ReadOptions, warns_of_guess: bool = False) -> Source:
        """Return the cells with their labels, which need not name any measured gene.

        Where no column of labels is detected, one with a usual name is taken.
        """
        scratch = self.expression.matrix.scratch
        try:
            return annotate_source(self.stored, options, scratch)
        except NoLabelColumnError:
            if not (usual := [name for name in USUAL_COLUMNS if name in self.stored.obs]):
                raise
        label = usual[0]
        source = annotate_source(self.stored, options.model_copy(update={"label": label}), scratch)
        if warns_of_guess:
            warnings.warn(
                f"No column names a measured gene, so the labels are taken from {label!r}, as for "
                f"a screen of drugs. If that is right, pass {argument('label', label)}. If "
                f"the labels stand for genes, give a table of their genes in {argument('rename')}.",
                ScreenWarning,
                stacklevel=4,
            )
        return source

    def read_obs_column(self, name: str) -> Array | None:
        """Return a column of `obs` as floats, with NaN for missing and infinite values.

        The result is None if there is no such column, or if it holds text other than numbers.
        """
        if name not in self.stored.obs:
            return None
        column = self.stored.obs[name]
        if is_text(column):  # one NA makes text of a column
            written = column[column.notna() & ~column.isin([*NA_TEXTS, ""])]
            if as_numbers(written).hasnans:
                return None
            column = as_numbers(column)
        values = column.to_numpy(float, na_value=np.nan)
        return np.where(np.isfinite(values) & (values != R_MISSING_INTEGER), values, np.nan)


def _require_kept(dropped: list[str]) -> None:
    """Raise if there are any `dropped` genes: needed ones that `load_screen` did not keep."""
    if dropped:
        raise InputError(
            f"The data lack {listing(dropped)}, since `load_screen` keeps only the perturbed "
            f"genes. {GIVE_THE_SOURCE}"
        )


@contextmanager
def open_cells(
    data: Data, options: ReadOptions, expected: ExpectedColumns, ignored: Sequence[Gene] = ()
) -> Iterator[OpenedCells]:
    """Open the data for reading. A CSC file is streamed through the folder for temporary files."""
    with open_data(data, options, expected) as stored:
        expression = find_expression(stored, options, ignored)
        matrix = replace(expression.matrix, scratch=Path(tempfile.gettempdir()))
        yield OpenedCells(stored, replace(expression, matrix=matrix))


def tabulate_screen_labels(screen: Screen) -> pd.DataFrame:
    """Return each label's `name`, `pooled` name and `aims`, as `LabelledCells` takes them."""
    return pd.DataFrame({"name": screen.labels, "pooled": screen.pooled, "aims": screen.aims})


def tabulate_source_labels(source: Source) -> pd.DataFrame:
    """Return the `name`, `pooled` name and `aims` of each environment of a source."""
    labels = source.labels
    pooled = source.environments.pooled
    ids = (*source.genes.ids, "")
    pooled_names = [labels.names[label] for label in pooled]
    aims = [tuple(ids[column] for column in labels.targets[label]) for label in pooled]
    return pd.DataFrame({"name": source.environments.names, "pooled": pooled_names, "aims": aims})
