"""Fits, scores and rows between stages. Each file has a standard format, and named contents.

fits/….npz       <variant>/<target>/<field of Fits>, one file for each method
scores/….h5      targets, sizes, and complete/<method> and mse/<method> with a row for each
rows/….zip       <name>.arrows, an Arrow stream for each name that the analyses measure
"""

import zipfile
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote

import h5py
import numpy as np

from ..files import PathLike
from ..shifts.linalg import Array
from ..study.experiment import Experiment
from ..study.fits import Fits
from ..study.scores import Scores
from .containers import create_hdf5, create_zip, key, open_hdf5

if TYPE_CHECKING:
    from ..analyses.rows import Rows

COMPRESSED_FROM = 1 << 16  # values; below that, compression costs more than it saves


def _place(experiment: Experiment) -> str:
    return f"{key(experiment.variant.name)}/{key(experiment.target)}"


def write_fits(
    paths: Mapping[str, Path], fitted: Iterable[tuple[Experiment, Mapping[str, Fits]]]
) -> None:
    """The side studies have thousands of small arrays, for which HDF5 is several times slower."""
    with ExitStack() as stack:
        files = {method: stack.enter_context(create_zip(path)) for method, path in paths.items()}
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
        arrays["message"] = str(found.get("message", ""))
        return Fits(**arrays)

    with ExitStack() as stack:
        files = {method: stack.enter_context(np.load(path)) for method, path in paths.items()}
        fields = defaultdict(list)
        for method, file in files.items():
            for place, name in (entry.rsplit("/", 1) for entry in file):
                fields[method, place].append(name)
        yield lambda one: {method: read(method, _place(one)) for method in files}


def write_scores(path: PathLike, scores: Mapping[str, Scores]) -> None:
    with create_hdf5(path) as file:
        file["targets"] = np.array(list(scores), h5py.string_dtype())
        file["sizes"] = [own.sizes for own in scores.values()]
        for part in ("complete", "mse"):
            group, rows = (
                file.create_group(part, track_order=True),
                [getattr(own, part) for own in scores.values()],
            )
            for method in rows[0] if rows else ():
                group[key(method)] = [row[method] for row in rows]


def read_scores(paths: Iterable[PathLike]) -> dict[str, Scores]:
    found = {}
    for path in paths:
        with open_hdf5(path) as file:
            sizes = file["sizes"][()]
            parts = [{unquote(k): v[()] for k, v in file[p].items()} for p in ("complete", "mse")]
            for i, target in enumerate(file["targets"].asstr()):
                found[target] = Scores(sizes[i], *({k: v[i] for k, v in p.items()} for p in parts))
    return found


def write_rows(path: PathLike, rows: Mapping[str, "Rows"]) -> None:
    from pyarrow import Codec, ipc

    packed = ipc.IpcWriteOptions(compression=Codec("zstd", 3), use_threads=False)
    with create_zip(path) as archive:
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
