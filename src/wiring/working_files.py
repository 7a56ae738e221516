"""The working files between stages. Each is in a standard format, and its contents have names.

cells.h5         the panel and the perturbations as JSON, covariates/<name>, and each gene's cells:
                 as values/<gene>, or as its place among the screen's `columns` (JSON) and `rows`
fits/….npz       <variant>/<target>/<field of Fits>, one file for each method
scores/….h5      targets, sizes, and complete/<method> and mse/<method> with a row for each
rows/….zip       <name>.arrows, an Arrow stream for each name that the analyses measure
"""

import json
import zipfile
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import asdict
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import quote, unquote

import h5py
import numpy as np

from ..files import PathLike, atomic
from ..panels.panel import Panel
from ..shifts.linalg import Array
from ..study.cells import Cells
from ..study.covariates import Covariates
from ..study.experiment import Experiment
from ..study.fits import Fits
from ..study.perturbations import Perturbations
from ..study.scores import Scores

if TYPE_CHECKING:
    from ..analyses.rows import Rows

COMPRESSED_FROM = 1 << 16  # values; below that, compression costs more than it saves
RECENT_GENES = 40  # kept in memory as they are stored


def _key(name: str) -> str:
    """A name of the user's as one part of a path within a file."""
    return quote(name, safe="=").replace(".", "%2E")


def _open(path: PathLike) -> h5py.File:
    return h5py.File(path, "r", locking=False)


@contextmanager
def _create(path: PathLike) -> Iterator[h5py.File]:
    with atomic(path) as scratch, h5py.File(scratch, "w", locking=False) as file:
        yield file


@contextmanager
def _create_zip(path: PathLike) -> Iterator[zipfile.ZipFile]:
    with atomic(path) as scratch, zipfile.ZipFile(scratch, "w") as archive:
        yield archive


def write_cells(
    path: PathLike,
    panel: Panel,
    perturbations: Perturbations,
    covariates: Covariates,
    values: Iterable[tuple[str, Array]],
    rows: Array,
    columns: Mapping[str, int],
) -> None:
    with _create(path) as file:
        file["rows"], file["columns"] = rows, json.dumps(columns)
        file["panel"], file["perturbations"] = map(json.dumps, map(asdict, (panel, perturbations)))  # type: ignore[arg-type]
        known = {name: own for name, own in vars(covariates).items() if own is not None}
        file.create_group("covariates").update(known)
        group = file.create_group("values")
        for gene, own in values:
            group[_key(gene)] = own


@contextmanager
def open_cells(path: PathLike, screen: PathLike) -> Iterator[Cells]:
    with _open(path) as file, _open(screen) as screen_file:
        panel = Panel(**json.loads(file["panel"][()]))
        perturbations = Perturbations(**json.loads(file["perturbations"][()]))
        covariates = Covariates(**{name: own[()] for name, own in file["covariates"].items()})
        x, rows, columns = screen_file["X"], file["rows"][()], json.loads(file["columns"][()])

        @lru_cache(RECENT_GENES)
        def read(gene: str) -> Array:
            stored = (
                x[:, columns[gene]].take(rows) if gene in columns else file["values"][_key(gene)]
            )
            return np.asarray(stored)

        yield Cells(panel, perturbations, read, covariates)


def _place(experiment: Experiment) -> str:
    return f"{_key(experiment.variant.name)}/{_key(experiment.target)}"


def write_fits(
    paths: Mapping[str, Path], fitted: Iterable[tuple[Experiment, Mapping[str, Fits]]]
) -> None:
    """The side studies have thousands of small arrays, for which HDF5 is several times slower."""
    with ExitStack() as stack:
        files = {method: stack.enter_context(_create_zip(path)) for method, path in paths.items()}
        for experiment, fits in fitted:
            for method, own in fits.items():
                for name, value in vars(own).items():
                    if name == "status" or (value if name == "message" else value.size):
                        _add(files[method], f"{_place(experiment)}/{name}", np.asarray(value))


def _add(archive: zipfile.ZipFile, name: str, values: Array) -> None:
    entry = zipfile.ZipInfo(f"{name}.npy")
    if values.size >= COMPRESSED_FROM:
        # With the settings innermost, since neighbours in a grid often fit alike.
        entry.compress_type, values = zipfile.ZIP_DEFLATED, np.asfortranarray(values)
    with archive.open(entry, "w", force_zip64=True) as member:
        np.save(member, values, allow_pickle=False)


@contextmanager
def open_fits(paths: Mapping[str, Path]) -> Iterator[Callable[[Experiment], dict[str, Fits]]]:
    """Yield a function from an experiment to each method's fits for it."""

    def read(method: str, place: str) -> Fits:
        found = {name: files[method][f"{place}/{name}"] for name in fields[method, place]}
        arrays: dict[str, Any] = {name: np.ascontiguousarray(own) for name, own in found.items()}
        return Fits(**arrays | {"message": str(found.get("message", ""))})

    with ExitStack() as stack:
        files = {method: stack.enter_context(np.load(path)) for method, path in paths.items()}
        fields = defaultdict(list)
        for method, file in files.items():
            for place, name in (key.rsplit("/", 1) for key in file):
                fields[method, place].append(name)
        yield lambda one: {method: read(method, _place(one)) for method in files}


def write_scores(path: PathLike, scores: Mapping[str, Scores]) -> None:
    with _create(path) as file:
        file["targets"] = np.array(list(scores), h5py.string_dtype())
        file["sizes"] = [own.sizes for own in scores.values()]
        for part in ("complete", "mse"):
            group, rows = (
                file.create_group(part, track_order=True),
                [getattr(own, part) for own in scores.values()],
            )
            for method in rows[0] if rows else ():
                group[_key(method)] = [row[method] for row in rows]


def read_scores(paths: Iterable[PathLike]) -> dict[str, Scores]:
    found = {}
    for path in paths:
        with _open(path) as file:
            sizes = file["sizes"][()]
            parts = [{unquote(k): v[()] for k, v in file[p].items()} for p in ("complete", "mse")]
            for i, target in enumerate(file["targets"].asstr()):
                found[target] = Scores(sizes[i], *({k: v[i] for k, v in p.items()} for p in parts))
    return found


def write_rows(path: PathLike, rows: Mapping[str, "Rows"]) -> None:
    from pyarrow import Codec, ipc

    packed = ipc.IpcWriteOptions(compression=Codec("zstd", 3), use_threads=False)
    with _create_zip(path) as archive:
        for name, table in rows.items():
            with (
                archive.open(zipfile.ZipInfo(f"{name}.arrows"), "w", force_zip64=True) as member,
                ipc.new_stream(member, table.schema, options=packed) as stream,
            ):
                stream.write_table(table)


def read_rows(path: PathLike) -> dict[str, "Rows"]:
    from pyarrow import ipc

    with zipfile.ZipFile(path) as archive:
        return {
            name.removesuffix(".arrows"): ipc.open_stream(archive.read(name)).read_all()
            for name in archive.namelist()
        }
