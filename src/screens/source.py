"""A user's file, opened and understood."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import h5py
from anndata.io import read_elem

from ..errors import InputError
from ..text import listing
from .formats import open_as_h5ad
from .genes import Genes
from .labels import Labels, find_labels
from .matrix import Matrix
from .options import ReadOptions
from .values import COUNTS, choose_matrix


@dataclass(frozen=True)
class Source:
    """`notes` says what was detected and how to overrule it."""

    obs: h5py.Group
    matrix_name: str
    matrix: Matrix
    values: str
    genes: Genes
    labels: Labels
    simulated: bool
    notes: tuple[str, ...]


@contextmanager
def open_source(
    path: Path, options: ReadOptions, scratch: Path | None = None, table: Any = None
) -> Iterator[Source]:
    """Open a screen for reading. Any `InputError` in the block gets the file's name."""
    try:
        file, notes = open_as_h5ad(path, options, table)
        with file:
            yield _understand(file, notes, options, scratch)
    except InputError as error:
        where = f" Such settings go in the config, as `datasets: {{{path.stem}: {{KEY: VALUE}}}}`."
        hint = where if "dataset's" in str(error) and options == ReadOptions() else ""
        raise InputError(f"Cannot use {path}. {error}{hint}") from error
    except OSError as error:
        if error.errno is not None:  # the system's own errors, such as a full disk
            raise
        raise InputError(f"{path} is damaged ({error}). Copy or download it again.") from error


def _understand(
    file: h5py.File, notes: tuple[str, ...], options: ReadOptions, scratch: Path | None
) -> Source:
    name, matrix, values = choose_matrix(file, options, scratch)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Element .* was written without encoding metadata")
        genes = Genes.from_var(read_elem(file["raw/var" if name == "raw/X" else "var"]))
    labels = find_labels(file["obs"], genes, options)
    if matrix.shape != (len(labels.codes), len(genes.ids)):
        raise InputError(f"The shape of {name} does not fit obs and var. Save the file again.")

    def origin(setting: str) -> str:
        given = getattr(options, setting) is not None
        return f"set by `{setting}`" if given else f"detected; `{setting}` overrules"

    kind = "raw counts" if values == COUNTS else "already normalised values"
    found = (
        f"{name} holds {kind} ({origin('values')}).",
        f"The labels are in the column {labels.column!r} ({origin('label')}).",
        f"Controls are labelled {listing(map(repr, labels.controls))} ({origin('control')}).",
    )
    aims = zip(labels.names, labels.targets, strict=True)
    if others := [label for label, aim in aims if aim == (-1,) and genes.find(label)]:
        notes += (
            f"Taken as unmeasured, because obs gives them another id than var: {listing(others)}.",
        )
    simulated = "uns/simulated" in file and bool(file["uns/simulated"][()])
    return Source(file["obs"], name, matrix, values, genes, labels, simulated, found + notes)
