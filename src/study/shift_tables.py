"""The tables of draws and of test shifts, written one task at a time."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from ..files import PathLike, atomic
from ..shifts.linalg import Array
from ..tables import write_tsv
from .cells import PanelInfo
from .groups import KINDS, REGIMES
from .shard import Task

BINS = 50


def write_shift_tables(
    info: PanelInfo, tasks: Iterable[Task], outputs: Mapping[str, PathLike]
) -> None:
    histogram, draw_rows, writer = np.zeros((len(KINDS), BINS), dtype=np.int64), [], None
    with atomic(outputs["shifts"]) as scratch:
        for task in tasks:
            draws, split, table = task.draws, task.split, _shift_rows(info, task)
            # Without the Arrow schema, readers get plain text columns.
            writer = writer or pq.ParquetWriter(
                scratch,
                table.schema,
                store_schema=False,
                use_dictionary=[name for name in table.column_names if name != "overlap"],
            )
            writer.write_table(table)
            for kind in range(len(KINDS)):
                shifted = (split.kind == kind) & split.in_main_regime
                histogram[kind] += np.histogram(split.overlap[shifted], BINS, (0, 1))[0]
            ranks = draws.training.span.rank
            for e, repeat, rank in zip(draws.trained_on[:, 0], draws.repeat, ranks, strict=True):
                draw_rows.append((draws.target, info.labels[e], repeat, rank))
        if writer:
            writer.close()
    table = pd.DataFrame(draw_rows, columns=["target", "trained_on", "repeat", "span_rank"])
    write_tsv(outputs["draws"], table, info.simulated)
    edges = np.linspace(0, 1, BINS + 1)
    table = pd.DataFrame(
        {
            "kind": np.repeat(KINDS, BINS),
            "overlap_from": np.tile(edges[:-1], len(KINDS)),
            "overlap_to": np.tile(edges[1:], len(KINDS)),
            "n_shifts": histogram.ravel(),
        }
    )
    write_tsv(outputs["overlaps"], table, info.simulated)


def _shift_rows(info: PanelInfo, task: Task) -> pa.Table:
    def text(codes: Array, names: Sequence[str]) -> pa.Array:
        return pa.DictionaryArray.from_arrays(codes.astype(np.int32), list(names))

    draws, shifts, split = task.draws, task.shifts, task.split
    tested = split.tested
    draw, shift = np.nonzero(tested)
    constant = np.zeros(len(draw))
    columns = {
        "target": text(constant, [draws.target]),
        "trained_on": text(draws.trained_on[draw, 0], info.labels),
        "repeat": draws.repeat[draw].astype(np.int32),
        "perturbation": text(shifts.labels[shift], info.labels),
        "seen": shifts.seen[tested],
        "kind": text(split.kind[tested], KINDS),
        "regime": text(split.regime[tested], REGIMES),
        "overlap": split.overlap[tested],
        "n_cells": shifts.n_cells[tested].astype(np.int32),
    }
    return pa.table(columns | ({"data": text(constant, ["simulated"])} if info.simulated else {}))
