"""Read `screen.h5ad`. docs/outputs.md describes the format."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import pandas as pd
from anndata.io import read_elem

from ..errors import InputError
from .genes import Genes
from .matrix import Array, Matrix
from .normalise import normalised_blocks
from .obs import read_labels
from .options import CONTROL, ReadOptions
from .source import open_source
from .values import COUNTS

FORMAT_VERSION = 1


def always_active(genes: pd.DataFrame) -> pd.Series:
    """The perturbed genes that are non-zero in every control cell."""
    return genes["perturbed"] & (genes["control_detected"] == 1)


@dataclass(frozen=True)
class Screen:
    """All but the matrix. `codes` points each cell into `labels`, which starts with the control.

    `measured` has every gene of the source, and `stored` those that the screen itself holds.
    `aims` gives the ids of the genes that each label perturbs, "" for an unmeasured one.
    """

    path: Path
    measured: pd.DataFrame
    stored: pd.Index
    codes: Array
    labels: tuple[str, ...]
    aims: tuple[tuple[str, ...], ...]
    dtype: str
    simulated: bool
    notes: tuple[str, ...]
    history: dict[str, Any]

    @classmethod
    def read(cls, path: Path) -> "Screen":
        with h5py.File(path, "r", locking=False) as file:
            about = read_elem(file["uns/robid"]) if "uns/robid" in file else {}
            if about.get("format_version") != FORMAT_VERSION:
                raise InputError(
                    f"{path} has the format version {about.get('format_version')}, and this "
                    f"release reads {FORMAT_VERSION}. Upgrade robid, or move the file away to "
                    "have it rebuilt."
                )
            codes, names = read_labels(file["obs"], "perturbation")
            order = sorted(range(len(names)), key=lambda i: (names[i] != CONTROL, names[i]))
            labels = tuple(names[i] for i in order)
            aims = about["aims"].groupby("perturbation")["gene"].agg(tuple)
            return cls(
                path,
                about["measured"],
                read_elem(file["var"]).index,
                np.argsort(order)[codes],
                labels,
                tuple(aims.get(label, ()) for label in labels),
                Matrix(file["X"]).dtype.name,
                "uns/simulated" in file,
                tuple(about["notes"]),
                about.get("history", {}),
            )

    @property
    def genes(self) -> Genes:
        return Genes(tuple(self.measured.index), tuple(self.measured["symbol"]))

    def stored_values(self, ids: list[str]) -> Array:
        """Cells × genes, for genes that the screen holds."""
        with h5py.File(self.path, "r", locking=False) as file:
            rows = np.arange(len(self.codes))
            return self._join(Matrix(file["X"]).gather(rows, self.stored.get_indexer(ids)), ids)

    def fetched_values(self, ids: list[str], source_path: Path, options: ReadOptions) -> Array:
        """Cells × genes, read from the source and normalised with the stored cell totals."""
        columns = self.measured.index.get_indexer(ids)
        with (
            h5py.File(self.path, "r", locking=False) as file,
            open_source(source_path, options, self.path.parent) as source,
        ):
            rows = file["obs/source_row"][:]
            if source.values != COUNTS:
                return self._join(source.matrix.gather(rows, columns), ids)
            totals, target_sum = file["obs/total_counts"][:], file["uns/robid/target_sum"][()]
            return self._join(
                normalised_blocks(source.matrix, rows, columns, totals, target_sum), ids
            )

    def _join(self, blocks: Iterator[Array], ids: list[str]) -> Array:
        values, done = np.empty((len(self.codes), len(ids)), self.dtype), 0
        for block in blocks:
            values[done : done + len(block)] = block
            done += len(block)
        return values
