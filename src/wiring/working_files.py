"""The working files between stages. Each is in a standard format, and its contents have names.

cells.h5         values/<gene>, covariates/<name>, and the panel and the perturbations as JSON
fits/….h5        <variant>/<target>/<field of Fits>, one file for each method
scores/….h5      targets, sizes, and complete/<method> and mse/<method> with a row for each
rows/….zip       <name>.arrows, an Arrow stream for each name that the analyses measure
"""

import json
import zipfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import asdict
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


def _key(name: str) -> str:
    """A name of the user's as one part of an HDF5 path."""
    return quote(name, safe="=").replace(".", "%2E")


def _open(path: PathLike) -> h5py.File:
    return h5py.File(path, "r", locking=False)


@contextmanager
def _create(path: PathLike) -> Iterator[h5py.File]:
    with atomic(path) as scratch, h5py.File(scratch, "w", locking=False) as file:
        yield file


def write_cells(
    path: PathLike,
    panel: Panel,
    perturbations: Perturbations,
    covariates: Covariates,
    values: Iterable[tuple[str, Array]],
    screen_sha256: str,
) -> None:
    with _create(path) as file:
        file.attrs["screen_sha256"] = screen_sha256
        file["panel"], file["perturbations"] = map(json.dumps, map(asdict, (panel, perturbations)))  # type: ignore[arg-type]
        known = {name: own for name, own in vars(covariates).items() if own is not None}
        file.create_group("covariates").update(known)
        group = file.create_group("values")
        for gene, own in values:
            group[_key(gene)] = own


@contextmanager
def open_cells(path: PathLike) -> Iterator[Cells]:
    with _open(path) as file:
        panel = Panel(**json.loads(file["panel"][()]))
        perturbations = Perturbations(**json.loads(file["perturbations"][()]))
        covariates = Covariates(**{name: own[()] for name, own in file["covariates"].items()})
        yield Cells(
            panel, perturbations, {unquote(k): v for k, v in file["values"].items()}, covariates
        )


def _place(experiment: Experiment) -> str:
    return f"{_key(experiment.variant.name)}/{_key(experiment.target)}"


def write_fits(
    paths: Mapping[str, Path], fitted: Iterable[tuple[Experiment, Mapping[str, Fits]]]
) -> None:
    with ExitStack() as stack:
        files = {method: stack.enter_context(_create(path)) for method, path in paths.items()}
        for experiment, fits in fitted:
            for method, own in fits.items():
                group = files[method].create_group(_place(experiment))
                for name, value in vars(own).items():
                    if name == "status" or (value if name == "message" else value.size):
                        large = np.size(value) >= COMPRESSED_FROM
                        packing = {"compression": "gzip", "compression_opts": 1} if large else {}
                        group.create_dataset(name, data=value, **packing)


@contextmanager
def open_fits(paths: Mapping[str, Path]) -> Iterator[Callable[[Experiment], dict[str, Fits]]]:
    """Yield a function from an experiment to each method's fits for it."""

    def read(group: h5py.Group) -> Fits:
        found: dict[str, Any] = {name: value[()] for name, value in group.items()}
        return Fits(**found | {"message": found.get("message", b"").decode()})

    with ExitStack() as stack:
        files = {method: stack.enter_context(_open(path)) for method, path in paths.items()}
        yield lambda one: {method: read(file[_place(one)]) for method, file in files.items()}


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
    from pyarrow import ipc

    packed = ipc.IpcWriteOptions(compression="zstd", use_threads=False)
    with atomic(path) as scratch, zipfile.ZipFile(scratch, "w") as archive:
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
