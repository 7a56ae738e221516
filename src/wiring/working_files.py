"""Write and read the files in `work/`, through which a panel's jobs pass on their results.

tasks.json has the fields of `Tasks`. The others are NumPy's .npz files, with these arrays:

cells.npz          panel, perturbations and columns as JSON; rows; covariates/…; values of <gene>
predictors/….npz   <target>: its candidates, the best first
shifts/….npz       <experiment>/<field of Split>
fits/….npz         <experiment>/<method>/<field of Fits>
"""

import json
import os
import zipfile
from collections import defaultdict
from collections.abc import Callable, Container, Iterable, Iterator, Mapping
from dataclasses import asdict, replace
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import quote, unquote

import h5py
import numpy as np

from ..files.writing import PathLike, atomic, read_json, write_json
from ..methods.registry import ConfiguredMethod
from ..panels.panel import Panel
from ..settings.study import Design, SideStudies
from ..shifts.linalg import Array
from ..study.cells import Cells, Covariates, Perturbations
from ..study.fitting import Fits
from ..study.split import Split
from ..study.tasks import Orders, Skipped, Tasks
from ..study.variants import DesignVariant, side_variants
from .job import SIDE, Job

if TYPE_CHECKING:
    from ..study.gather import PanelCells

MAX_CACHED_GENES = 40  # so many genes' values stay in memory after they were read
MAX_OPEN_FILES = 32
ArrayName = tuple[str, ...]


def _write_arrays(
    path: PathLike, arrays: Iterable[tuple[ArrayName, Any]], compressed: Container[str] = ()
) -> None:
    """Write named arrays to an .npz file, atomically. The parts of a name are joined by slashes.

    Unlike `np.savez`, it holds one array at a time, and writes the same bytes in every run. An
    array is compressed only if the last part of its name is in `compressed`.
    """
    with atomic(path) as scratch, zipfile.ZipFile(scratch, "w", compresslevel=1) as archive:
        for name, values in arrays:
            entry = "/".join(quote(part, safe="") for part in name) + ".npy"
            is_compressed = name[-1] in compressed
            archive.compression = zipfile.ZIP_DEFLATED if is_compressed else zipfile.ZIP_STORED
            with archive.open(entry, "w", force_zip64=True) as member:
                np.save(member, values, allow_pickle=False)


class _StoredArrays:
    """The arrays in several .npz files, which are read on demand.

    `entries` has the file and the key of each array, grouped by the first part of its name.
    """

    def __init__(self, paths: Iterable[str]) -> None:
        # Each process opens a file for itself, since forked ones would share their place in it.
        self._file = lru_cache(MAX_OPEN_FILES)(lambda path, process: np.load(path))
        self.entries: dict[str, list[tuple[str, str]]] = defaultdict(list)
        for path in paths:
            for key in self._file(path, os.getpid()):
                self.entries[unquote(key.partition("/")[0])].append((path, key))

    def __getitem__(self, first: str) -> dict[ArrayName, Array]:
        """Return the arrays whose names start with `first`, by the rest of their names."""
        return {
            tuple(map(unquote, key.split("/")[1:])): self._file(path, os.getpid())[key]
            for path, key in self.entries.get(first, ())
        }


def write_cells(path: PathLike, gathered: "PanelCells", rows: Array, screen_sha256: str) -> None:
    """Write a panel's genes and cells to cells.npz. `rows` are the cells' rows in the screen.

    Most genes' values stay in the screen, and the file only notes their columns. It holds the
    screen's hash, so that it changes whenever those values do.
    """

    def arrays() -> Iterator[tuple[ArrayName, Any]]:
        yield ("screen_sha256",), screen_sha256
        yield ("panel",), json.dumps(asdict(gathered.panel))
        yield ("perturbations",), json.dumps(asdict(gathered.perturbations))
        yield ("columns",), json.dumps(gathered.columns)
        yield ("rows",), rows
        for name, values in vars(gathered.covariates).items():
            if values is not None:
                yield ("covariates", name), values
        for gene, values in gathered.values:
            yield (f"values of {gene}",), values

    _write_arrays(path, arrays())


def read_cells(job: Job) -> Cells:
    """Return the panel's cells, from the job's inputs `cells` and `screen`.

    A gene's values are read only when they are asked for.
    """
    stored = _StoredArrays([job.input["cells"]])
    panel, perturbations, columns = (
        json.loads(stored[key][()].item()) for key in ("panel", "perturbations", "columns")
    )
    covariates = {name: values for (name,), values in stored["covariates"].items()}
    rows = stored["rows"][()]

    @lru_cache(MAX_CACHED_GENES)
    def read(gene: str) -> Array:
        if gene not in columns:
            return stored[f"values of {gene}"][()]
        with h5py.File(job.input["screen"], "r", locking=False) as screen:
            return np.asarray(screen["X"][:, columns[gene]].take(rows))

    return Cells(Panel(**panel), Perturbations(**perturbations), read, Covariates(**covariates))


def get_methods(job: Job) -> list[ConfiguredMethod]:
    """Return the methods in the job's settings, without loading the code of a user's method."""
    return [ConfiguredMethod(**method) for method in job.settings["methods"]]


def load_methods(job: Job) -> Iterator[ConfiguredMethod]:
    """Yield the methods in the job's settings, with each of the user's loaded from its file."""
    for method in get_methods(job):
        if method.name in job.settings["files"]:
            from ..methods.user_code import load_user_code  # here, because it imports scikit-learn

            file, _ = job.settings["files"][method.name]
            method = load_user_code(replace(method, code=Path(file)))
        yield method


def get_shard_targets(job: Job, cells: Cells) -> list[str]:
    """Return the targets of the job's shard: for "2of8", the second eighth of the panel's."""
    number, shards = map(int, job.wildcards["shard"].split("of"))
    targets = cells.panel.targets
    return targets[len(targets) * (number - 1) // shards : len(targets) * number // shards]


def write_predictor_orders(path: PathLike, orders: Orders) -> None:
    """Write each target's candidate predictors, the best first, to an .npz file.

    A constant target has no order, which is stored as an array of no dimensions.
    """
    arrays = {
        (target,): "" if order is None else np.array(order, str) for target, order in orders.items()
    }
    _write_arrays(path, arrays.items())


def read_predictor_orders(job: Job) -> Orders:
    """Return each target's candidate predictors, from all shards in the job's input `orders`."""
    stored = _StoredArrays(job.input["orders"])
    arrays = {target: stored[target][()] for target in stored.entries}
    return {target: order.tolist() if order.ndim else None for target, order in arrays.items()}


def write_tasks(path: PathLike, tasks: Tasks) -> None:
    write_json(path, asdict(tasks) | {"sample": sorted(tasks.sample)})


def read_tasks(job: Job) -> Tasks:
    """Return the study's tasks, from the job's input `tasks`."""
    stored = read_json(job.input["tasks"])
    skipped = [Skipped(**row) for row in stored["skipped"]]
    return Tasks(stored["orders"], set(stored["sample"]), skipped, stored["training_cells"])


def get_shard_work(
    job: Job, cells: Cells, tasks: Tasks
) -> tuple[dict[str, list[str]], list[DesignVariant]]:
    """Return the ordered predictors of each target in the job's shard, and the designs to run.

    A main shard has its share of the targets, under the study's design. The shard `side` has a
    sample of all targets, under the side studies' designs. The experiments that follow from these
    are quick to draw again, so no job stores them.
    """
    design = tasks.fill_in_training_cells(job.get_settings(Design))
    if job.wildcards["shard"] == SIDE:
        studies = SideStudies(**job.settings["side_studies"])
        return tasks.sampled, side_variants(design, studies, cells.covariates)
    targets = (target for target in get_shard_targets(job, cells) if target in tasks.orders)
    return {target: tasks.orders[target] for target in targets}, [DesignVariant(design)]


def write_splits(path: PathLike, splits: Iterable[tuple[str, Split]]) -> None:
    """Write each experiment's split, the overlap and group of its test shifts, to an .npz file."""
    fields = ("overlap", "group")
    arrays = (((name, field), getattr(split, field)) for name, split in splits for field in fields)
    _write_arrays(path, arrays, compressed=fields)


def open_splits(job: Job) -> Callable[[str], Split]:
    """Return a function that reads a named experiment's split from the job's input `shifts`."""
    stored = _StoredArrays(job.input["shifts"])

    def read(experiment: str) -> Split:
        return Split(**{field: values for (field,), values in stored[experiment].items()})

    return read


def write_fits(path: PathLike, fitted: Iterable[tuple[str, Mapping[str, Fits]]]) -> None:
    """Write each experiment's fits of each method to an .npz file.

    The settings of a grid vary fastest on disk, since neighbours often fit alike and compress well.
    """
    arrays = (
        ((experiment, method, field), np.asarray(values, order="F"))
        for experiment, by_method in fitted
        for method, fits in by_method.items()
        for field, values in vars(fits).items()
        if len(values)
    )
    _write_arrays(path, arrays, compressed=("coef",))


def open_fits(job: Job) -> Callable[[str], dict[str, Fits]]:
    """Return a function that reads an experiment's fits, by name, from the job's input `fits`.

    That function returns them by method, in the order of the job's methods.
    """
    stored = _StoredArrays(job.input["fits"])

    def read(experiment: str) -> dict[str, Fits]:
        fields: dict[str, dict[str, Any]] = defaultdict(dict)
        for (method, field), values in stored[experiment].items():
            fields[method][field] = np.ascontiguousarray(values) if values.ndim else str(values)
        return {m.name: Fits(**fields[m.name]) for m in get_methods(job) if m.name in fields}

    return read
