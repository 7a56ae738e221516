"""What lies between a panel's jobs, in `work/`.

Arrays are in NumPy's .npz files. The splits and the fits of a shard's experiments are numbered in
the order of these.

    cells.npz          panel, perturbations and columns as JSON; rows; covariates/…; values/…
    predictors/….npz   <target>: its candidates, the best first
    shifts/….npz       <number>/<field of Split>
    fits/….npz         <number>/<method>/<field of Fits>
    side/….tsv         the side studies' tables
    scores/….npz       all/targets, all/sizes, all/complete/<method> and all/mse/<method>

Rows are Arrow streams, in a zip archive.

    rows/….zip         <name>.arrows, for each name that the analyses measure
"""

import json
import zipfile
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict
from functools import lru_cache
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import quote, unquote

import h5py
import numpy as np

from ..files.writing import PathLike, atomic
from ..methods.registry import ConfiguredMethod
from ..panels.panel import Panel
from ..settings.study import Design, SideStudies
from ..shifts.linalg import Array
from ..study.cells import Cells, Covariates, Perturbations
from ..study.experiment import Experiment, experiments, main_experiments
from ..study.fitting import Fits
from ..study.selection import Scores
from ..study.split import Split
from ..study.tasks import Orders, Tasks, list_tasks
from ..study.variants import side_variants
from .job import SIDE, Job

if TYPE_CHECKING:
    from ..analyses.shared.rows import Rows
    from ..study.gather import PanelCells

RECENT_GENES = 40  # kept in memory as they are stored
Name = tuple[str, ...]


def _write_arrays(
    path: PathLike, arrays: Iterable[tuple[Name, Any]], compressed: Container[str] = ()
) -> None:
    """One at a time, and the same bytes from run to run, neither of which `np.savez` gives.

    Those whose names end in one of `compressed` are worth the time that it takes.
    """
    with (
        atomic(path) as scratch,
        zipfile.ZipFile(scratch, "w", compresslevel=1) as archive,
    ):
        for name, values in arrays:
            entry = "/".join(quote(part, safe="") for part in name) + ".npy"
            pays = name[-1] in compressed
            archive.compression = zipfile.ZIP_DEFLATED if pays else zipfile.ZIP_STORED
            with archive.open(entry, "w", force_zip64=True) as member:
                np.save(member, values, allow_pickle=False)


def _read_groups(path: PathLike) -> Iterator[tuple[str, dict[Name, Array]]]:
    """The arrays in the order of the file, grouped by the first part of their names."""
    with np.load(path) as file:
        for first, keys in groupby(file, lambda key: key.partition("/")[0]):
            arrays = {tuple(map(unquote, key.split("/")[1:])): file[key] for key in keys}
            yield unquote(first), arrays


def write_cells(path: PathLike, gathered: "PanelCells", rows: Array, screen_sha256: str) -> None:
    """With the screen's hash, so that this file changes whenever the values that stay there do."""

    def arrays() -> Iterator[tuple[Name, Any]]:
        yield ("screen_sha256",), screen_sha256
        yield ("panel",), json.dumps(asdict(gathered.panel))
        yield ("perturbations",), json.dumps(asdict(gathered.perturbations))
        yield ("columns",), json.dumps(gathered.columns)
        yield ("rows",), rows
        for name, values in vars(gathered.covariates).items():
            if values is not None:
                yield ("covariates", name), values
        for gene, values in gathered.values:
            yield ("values", gene), values

    _write_arrays(path, arrays())


@contextmanager
def open_cells(job: Job) -> Iterator[Cells]:
    """The cells in the job's inputs `cells` and `screen`. Genes are read on demand."""
    with (
        np.load(job.input["cells"]) as file,
        h5py.File(job.input["screen"], "r", locking=False) as screen,
    ):
        panel, perturbations, columns = (
            json.loads(file[key].item()) for key in ("panel", "perturbations", "columns")
        )
        covariates = {key.split("/")[1]: file[key] for key in file if key.startswith("covariates/")}
        x, rows = screen["X"], file["rows"]

        @lru_cache(RECENT_GENES)
        def read(gene: str) -> Array:
            if gene in columns:
                return np.asarray(x[:, columns[gene]].take(rows))
            return np.asarray(file[f"values/{quote(gene, safe='')}"])

        yield Cells(Panel(**panel), Perturbations(**perturbations), read, Covariates(**covariates))


def methods_of(job: Job) -> list[ConfiguredMethod]:
    """The job's setting `methods`, without a user's code."""
    return [ConfiguredMethod(**method) for method in job.settings["methods"]]


def targets_of(job: Job, cells: Cells) -> list[str]:
    """The targets of the job's shard, such as "2of8". The shards in turn give all, in order."""
    number, shards = map(int, job.wildcards["shard"].split("of"))
    targets = cells.panel.targets
    return targets[len(targets) * (number - 1) // shards : len(targets) * number // shards]


def write_orders(path: PathLike, orders: Orders) -> None:
    """A constant target has no order, which an array of no dimensions stands for."""
    arrays = {
        (target,): "" if order is None else np.array(order, str) for target, order in orders.items()
    }
    _write_arrays(path, arrays.items())


def read_tasks(job: Job, cells: Cells) -> Tasks:
    """The tasks, from the job's input `orders` and its design."""
    orders = {
        target: arrays[()].tolist() if arrays[()].ndim else None
        for path in job.input["orders"]
        for target, arrays in _read_groups(path)
    }
    return list_tasks(cells, orders, job.group(Design))


def experiments_of(job: Job, cells: Cells) -> Iterator[Experiment]:
    """The experiments of the job's shard. They are quick to draw again, so no job stores them."""
    design, tasks = job.group(Design), read_tasks(job, cells)
    if job.wildcards["shard"] != SIDE:
        return main_experiments(cells, tasks, design, targets_of(job, cells))
    variants = side_variants(design, SideStudies(**job.settings["side_studies"]), cells.covariates)
    return experiments(cells, tasks.sampled, variants)


def write_splits(path: PathLike, splits: Iterable[Split]) -> None:
    arrays = (
        ((str(number), name), values)
        for number, split in enumerate(splits)
        for name, values in (("overlap", split.overlap), ("group", split.group))
    )
    _write_arrays(path, arrays, compressed=("overlap", "group"))


def read_splits(path: PathLike) -> Iterator[Split]:
    """The split of each experiment, in turn."""
    return (Split(arrays[("overlap",)], arrays[("group",)]) for _, arrays in _read_groups(path))


def write_fits(path: PathLike, fitted: Iterable[Mapping[str, Fits]]) -> None:
    """With the settings innermost, since neighbours in a grid often fit alike."""
    arrays = (
        ((str(number), method, name), np.asarray(values, order="F"))
        for number, by_method in enumerate(fitted)
        for method, fits in by_method.items()
        for name, values in vars(fits).items()
        if len(values)
    )
    _write_arrays(path, arrays, compressed=("coef",))


def read_fits(job: Job) -> Iterator[dict[str, Fits]]:
    """For each experiment, the fits in the job's input `fits`, in the methods' order."""
    for groups in zip(*map(_read_groups, job.input["fits"]), strict=True):
        fields: dict[str, dict[str, Any]] = defaultdict(dict)
        for _, arrays in groups:
            for (method, name), values in arrays.items():
                fields[method][name] = np.ascontiguousarray(values) if values.ndim else str(values)
        yield {m.name: Fits(**fields[m.name]) for m in methods_of(job) if m.name in fields}


def write_scores(path: PathLike, by_target: Mapping[str, Scores]) -> None:
    """Stacked over the targets, since every shard reads those of all."""
    scores = list(by_target.values())
    arrays: dict[Name, Any] = {("all", "targets"): np.array(list(by_target), str)}
    arrays["all", "sizes"] = [of_target.sizes for of_target in scores]
    for method in scores[0].mse if scores else ():
        arrays["all", "complete", method] = [of_target.complete[method] for of_target in scores]
        arrays["all", "mse", method] = [of_target.mse[method] for of_target in scores]
    _write_arrays(path, arrays.items())


def read_scores(paths: Iterable[PathLike]) -> dict[str, Scores]:
    """The scores in all these files, by target."""

    def by_method(arrays: Mapping[Name, Array], field: str, row: int) -> dict[str, Array]:
        return {name[1]: values[row] for name, values in arrays.items() if name[0] == field}

    return {
        target: Scores(
            arrays[("sizes",)][row],
            by_method(arrays, "complete", row),
            by_method(arrays, "mse", row),
        )
        for path in paths
        for _, arrays in _read_groups(path)
        for row, target in enumerate(arrays[("targets",)].tolist())
    }


def write_rows(path: PathLike, rows: Mapping[str, "Rows"]) -> None:
    from pyarrow import ipc

    packed = ipc.IpcWriteOptions(compression="lz4", use_threads=False)
    with atomic(path) as scratch, zipfile.ZipFile(scratch, "w") as archive:
        for name, table in rows.items():
            with (
                archive.open(zipfile.ZipInfo(f"{name}.arrows"), "w", force_zip64=True) as member,
                ipc.new_stream(member, table.schema, options=packed) as stream,
            ):
                stream.write_table(table)


def read_rows(path: PathLike) -> dict[str, "Rows"]:
    """The rows, by the name under which an analysis measured them."""
    from pyarrow import ipc

    plain = ipc.IpcReadOptions(use_threads=False)  # which is faster for many small batches
    with zipfile.ZipFile(path) as archive:
        return {
            Path(name).stem: ipc.open_stream(archive.read(name), options=plain).read_all()
            for name in archive.namelist()
        }
