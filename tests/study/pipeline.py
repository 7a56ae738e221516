"""The study's stages in one process, from a table of cells."""

from dataclasses import dataclass
from pathlib import Path

from robid.files import read_json, write_json
from robid.screens.options import Filters, ReadOptions
from robid.screens.preprocess import preprocess
from robid.study.cells import Cells
from robid.study.design import Design
from robid.study.fit import fit_informed, fit_tasks
from robid.study.gather import SourceFile, gather_panel
from robid.study.instances import Instance
from robid.study.lasso import order_predictors
from robid.study.moments import experiments
from robid.study.rank import COLUMNS, rank_shard
from robid.study.records import read_records
from robid.study.score import score
from robid.study.selection import Choice, select
from robid.study.shard import Task
from robid.study.shift_tables import write_shift_tables
from robid.study.split import split
from robid.study.summary import summarise
from robid.study.tasks import collect_tasks
from robid.study.user_methods import fit_user_method
from robid.tables import read_tsv

PLAIN = [
    Instance(name, name) for name in ("mean", "ols", "ridge", "anchor", "drig", "icp", "rob_id")
]
INFORMED = [Instance(name, name) for name in ("rob_id_gene", "rob_id_adapt")]
STRENGTHS = (0.1, 0.5, 1.0)


@dataclass(frozen=True)
class Files:
    """Any name stands for a file of that name in the folder."""

    folder: Path

    def __getitem__(self, name):
        return self.folder / {"cells": "cells.npy"}.get(name, name)

    def table(self, name):
        return read_tsv(self[name])


def panel_cells(table, folder, definition=None):
    folder.mkdir(exist_ok=True)
    files, source = Files(folder), folder / "cells.parquet"
    table.to_parquet(source)
    preprocess(source, files["screen.h5ad"], ReadOptions(), Filters(min_cells=1))
    definition = definition or {"rule": "perturbed"}
    gather_panel("test", definition, files["screen.h5ad"], SourceFile(source, ReadOptions()), files)
    return Cells.read(files["panel"], files["cells"])


def fitted_tasks(cells, orders, designs, methods, sample=None):
    """A method without a built-in name is a user's, given as a pair with its file."""
    pairs = list(experiments(cells, orders, designs, STRENGTHS))
    fits = {}
    for method in methods:
        if isinstance(method, tuple):
            fits[method[0].name] = list(fit_user_method(*method, cells, pairs))
        elif method.informed:
            fits[method.name] = list(fit_informed(method, pairs, sample or orders))
        else:
            fits[method.name] = list(fit_tasks(method, [draws for draws, _ in pairs]))
    return [
        Task(*pair, split(*pair), {name: found[i] for name, found in fits.items()})
        for i, pair in enumerate(pairs)
    ]


def run_study(table, folder, methods=PLAIN, definition=None, sample=None, **design):
    """Returns the result files, the tasks and the cells."""
    cells, files = panel_cells(table, folder, definition), Files(folder)
    design, info = Design(**{"repeats": 2, **design}), cells.info
    write_json(files["lasso"], order_predictors(cells, info.targets))
    collect_tasks("test", info, [files["lasso"]], design, files)
    tasks = fitted_tasks(cells, read_json(files["orders"]), [design], methods, sample)
    methods = [method[0] if isinstance(method, tuple) else method for method in methods]
    plain = [method for method in methods if not method.informed]
    scored = [
        Task(t.draws, t.shifts, t.split, {m.name: t.fits[m.name] for m in plain}) for t in tasks
    ]
    write_shift_tables(info, tasks, files)
    select(map(score, scored), plain, False, files)
    shard = {name: files[f"{name}.parquet"] for name in COLUMNS}
    rank_shard(info, tasks, methods, read_records(files["choices"], Choice), shard)
    inputs = {name: [path] for name, path in shard.items()} | {"draws": files["draws"]}
    summarise(info, inputs, methods, "fixed", (0, 0.33, 1), files)
    return files, tasks, cells
