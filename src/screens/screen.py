"""Read a preprocessed screen, in the layout of `screen.h5ad`. docs/outputs.md describes it."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import h5py
import numpy as np
import pandas as pd

from ..errors import InputError
from . import CONTROL
from .by_gene import is_by_gene, write_rows
from .normalise import get_recorded_total, log_normalise, sum_without_logs
from .read.covariates import DEPTH_NAMES, is_batch_name
from .read.genes import Genes
from .read.matrix import Array, Matrix
from .read.obs import encode_labels, list_columns, read_columns, read_element
from .read.stores import LazyAnnData, from_store
from .read.values import COUNTS

if TYPE_CHECKING:  # a screen is mostly used without the readers of sources
    from .source import Source

FORMAT_VERSION = 1
# A column of `obs`, in a screen of logs without a common total that is too large to keep all genes.
EXPM1_SUM = "expm1_sum"


@dataclass(frozen=True)
class Screen:
    """A preprocessed screen, whose values are read on demand.

    `codes` has each cell's position in `labels`, which starts with the control. `aims` has the ids
    of the genes that each label perturbs, with "" for an unmeasured one. `stored` names the columns
    of `matrix`, and `about` is `uns["robid"]`. `headings` names every column that the screen has
    for its cells, even if `obs` leaves it out.
    """

    obs: pd.DataFrame
    headings: tuple[str, ...]
    matrix: Matrix
    stored: pd.Index
    codes: Array
    labels: tuple[str, ...]
    aims: tuple[tuple[str, ...], ...]
    simulated: bool
    about: Mapping[str, Any]

    @classmethod
    def from_store(cls, stored: LazyAnnData) -> "Screen":
        """Return the screen in an opened `screen.h5ad`. Raise if its format is of
        another version.
        """
        about = stored.uns.get("robid", {})
        if about.get("format_version") != FORMAT_VERSION:
            raise InputError(
                f"The screen has the format version {about.get('format_version')}, and this "
                f"release reads {FORMAT_VERSION}. Upgrade robid, or make the screen again from its "
                "source. In Python, call `load_screen` on the source. In the workflow, move "
                "screen.h5ad away, put the source back if it is your own file, and run again."
            )
        codes, names = encode_labels(stored.obs["perturbation"])
        order = sorted(range(len(names)), key=lambda i: (names[i] != CONTROL, names[i]))
        labels = tuple(names[i] for i in order)
        aims = about["aims"].astype(object).groupby("perturbation")["gene"].agg(tuple)
        return cls(
            stored.obs,
            tuple(stored.obs.columns),
            stored.matrices["X"],
            stored.var("X").index,
            np.append(np.argsort(order), -1)[codes],
            labels,
            tuple(aims.get(label, ()) for label in labels),
            bool(stored.uns.get("simulated")),
            about,
        )

    @classmethod
    @contextmanager
    def open(cls, path: Path) -> Iterator["Screen"]:
        """Yield the screen in this file, which stays open for the block.

        `obs` has only the columns that a study uses, and not the cells' names.
        """
        with h5py.File(path, "r", locking=False) as file:
            roles = read_element(file["uns/robid/columns"]) if "uns/robid/columns" in file else {}
            headings = list_columns(file["obs"])
            used = [
                name
                for name in headings
                if name in ("perturbation", "source_row", EXPM1_SUM, *roles.values())
                or DEPTH_NAMES.fullmatch(name)
                or is_batch_name(name)
            ]
            screen = cls.from_store(from_store(file, read_columns(file["obs"], used)))
            yield replace(screen, headings=tuple(headings))

    @property
    def measured(self) -> pd.DataFrame:
        """A table with a row for every gene of the source, stored or not."""
        return self.about["measured"]

    @property
    def pooled(self) -> list[str]:
        """For each label, its name without `split_by`. Labels that share it are siblings."""
        aims = self.about["aims"]
        names = dict(zip(aims["perturbation"], aims.get("pooled", ()), strict=False))
        return [names.get(label, label) for label in self.labels]

    @property
    def history(self) -> Mapping[str, Any]:
        """The tables and facts that preprocessing recorded. The first release recorded none."""
        history: Mapping[str, Any] = self.about.get("history", {})
        return history

    @property
    def genes(self) -> Genes:
        """The ids and symbols of all measured genes."""
        return Genes(tuple(self.measured.index), tuple(self.measured["symbol"]))

    @property
    def is_intact(self) -> bool:
        """Whether no cell, label or perturbed gene was removed or changed since preprocessing."""
        sizes = np.bincount(self.codes + 1, minlength=len(self.labels) + 1)
        aimed = [genes[0] if len(genes) == 1 else "" for genes in self.aims]
        by_gene = pd.Series(sizes[1:], aimed).groupby(level=0).sum()
        perturbed_cells = by_gene.reindex(self.measured.index, fill_value=0)
        cells = self.history["steps"]["cells"].iloc[-1] if "steps" in self.history else sizes.sum()
        return bool(
            sizes[0] == 0
            and all(self.aims[1:])
            and cells == len(self.codes)
            and (perturbed_cells == self.measured["perturbed_cells"]).all()
            and self.measured.index[self.measured["perturbed"]].isin(self.stored).all()
        )

    def compute_expm1_sums(self) -> Array | None:
        """Return each cell's sum over all genes with their logs undone, if its total is unknown.

        These sums stand in for the total in logs from which genes were removed. The result is None
        if the total is known, or if the values cannot be logs of counts.
        """
        if self.about["values"] == COUNTS or get_recorded_total(self.about):
            return None
        if EXPM1_SUM in self.obs:
            sums = self.obs[EXPM1_SUM].to_numpy(float)
        else:
            sums = np.concatenate([sum_without_logs(block) for _, block in self.matrix.blocks()])
        return None if np.isnan(sums).any() else np.asarray(sums)

    def columns_by_gene(self, ids: Iterable[str]) -> dict[str, int]:
        """Return the column of each of these genes that can be read without a pass over
        all genes.
        """
        if not is_by_gene(self.matrix.element):
            return {}
        return {gene: int(self.stored.get_loc(gene)) for gene in ids if gene in self.stored}

    def read_stored_values(self, ids: list[str]) -> Array:
        """Return the values, cells × genes, of genes that the screen holds."""
        rows = np.arange(len(self.codes))
        return self._join(self.matrix.gather(rows, self.stored.get_indexer(ids)), ids)

    def read_source_values(self, ids: list[str], source: "Source") -> Array:
        """Read genes from the source, and return them, cells × genes, normalised as the
        screen is.
        """
        rows, columns = self.obs["source_row"].to_numpy(), self.measured.index.get_indexer(ids)
        blocks = source.matrix.gather(rows, columns)
        if source.values == COUNTS:
            totals = self.obs["total_counts"].to_numpy()
            blocks = normalise_blocks(blocks, totals, self.about["target_sum"])
        return self._join(blocks, ids)

    def _join(self, blocks: Iterator[Array], ids: list[str]) -> Array:
        """Stack blocks of rows into one array of all cells × these genes."""
        values = np.empty((len(self.codes), len(ids)), self.matrix.dtype)
        write_rows(values, blocks)
        return values


def normalise_blocks(blocks: Iterable[Array], totals: Array, target_sum: float) -> Iterator[Array]:
    """Yield each block of counts, scaled from its rows' `totals` to `target_sum`, after log1p."""
    done = 0
    for counts in blocks:
        logs = log_normalise(counts, totals[done : done + len(counts)], target_sum)
        yield logs.astype(np.float32, copy=False)
        done += len(counts)
