"""A user's file, opened and understood."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import h5py

from ..errors import InputError
from ..settings.dataset import ReadOptions
from ..text import listing
from .formats import Data, open_screen
from .genes import Genes
from .labels import Labels, find_labels
from .matrix import Matrix
from .opened import Opened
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
def open_source(data: Data, options: ReadOptions, scratch: Path | None = None) -> Iterator[Source]:
    """Open a screen for reading. Any `InputError` in the block gets the file's name.

    `scratch` is a folder for temporary files. Without one, none is written.
    """
    name = data if isinstance(data, Path) else f"the {type(data).__name__}"
    try:
        with open_screen(data, options) as opened:
            yield understand(opened, options, scratch)
    except InputError as error:
        hint = ""
        if "dataset's" in str(error) and options.part(ReadOptions) == ReadOptions():
            hint = " In Python such settings are keywords."
            if isinstance(data, Path):
                hint += f" In the config they go under `datasets: {{{data.stem}: {{KEY: VALUE}}}}`."
        raise InputError(f"Cannot use {name}. {error}{hint}") from error
    except OSError as error:
        if error.errno is not None:  # the system's own errors, such as a full disk
            raise
        raise InputError(f"{name} is damaged ({error}). Copy or download it again.") from error


def understand(opened: Opened, options: ReadOptions, scratch: Path | None = None) -> Source:
    name, matrix, values = choose_matrix(opened, options)
    matrix, notes = replace(matrix, scratch=scratch), opened.notes
    genes = Genes.from_var(opened.var(name))
    labels = find_labels(opened.obs, genes, options)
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
    simulated = bool(opened.uns.get("simulated"))
    return Source(opened.obs, name, matrix, values, genes, labels, simulated, found + notes)
