"""The kinds of file that hold what lies between stages."""

import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from urllib.parse import quote

import h5py

from ..files import PathLike, atomic


def key(name: str) -> str:
    """A name of the user's as one part of a path within a file."""
    return quote(name, safe="=").replace(".", "%2E")


def open_hdf5(path: PathLike) -> h5py.File:
    return h5py.File(path, "r", locking=False)


@contextmanager
def create_hdf5(path: PathLike) -> Iterator[h5py.File]:
    with atomic(path) as scratch, h5py.File(scratch, "w", locking=False) as file:
        yield file


@contextmanager
def create_zip(path: PathLike) -> Iterator[zipfile.ZipFile]:
    with atomic(path) as scratch, zipfile.ZipFile(scratch, "w") as archive:
        yield archive
