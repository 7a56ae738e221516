"""`cells.h5`: a panel, and where its cells are.

panel, perturbations    as JSON
covariates/<name>       for each cell
columns, rows           for the genes that stay in the screen: their columns as JSON, and the
                        order of its rows
values/<gene>           for the other genes
"""

import json
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict
from functools import lru_cache

import numpy as np

from ..files import PathLike
from ..panels.panel import Panel
from ..shifts.linalg import Array
from ..study.cells import Cells
from ..study.covariates import Covariates
from ..study.perturbations import Perturbations
from .containers import create_hdf5, key, open_hdf5

RECENT_GENES = 40  # kept in memory as they are stored


def write_cells(
    path: PathLike,
    panel: Panel,
    perturbations: Perturbations,
    covariates: Covariates,
    values: Iterable[tuple[str, Array]],
    rows: Array,
    columns: Mapping[str, int],
    screen_sha256: str,
) -> None:
    with create_hdf5(path) as file:
        # So that this file changes with the values too, and what was made from it is retired.
        file.attrs["screen_sha256"] = screen_sha256
        file["rows"], file["columns"] = rows, json.dumps(columns)
        file["panel"], file["perturbations"] = map(json.dumps, map(asdict, (panel, perturbations)))  # type: ignore[arg-type]
        known = {name: own for name, own in vars(covariates).items() if own is not None}
        file.create_group("covariates").update(known)
        group = file.create_group("values")
        for gene, own in values:
            group[key(gene)] = own


@contextmanager
def open_cells(path: PathLike, screen: PathLike) -> Iterator[Cells]:
    with open_hdf5(path) as file, open_hdf5(screen) as screen_file:
        panel = Panel(**json.loads(file["panel"][()]))
        perturbations = Perturbations(**json.loads(file["perturbations"][()]))
        covariates = Covariates(**{name: own[()] for name, own in file["covariates"].items()})
        x, rows, columns = screen_file["X"], file["rows"][()], json.loads(file["columns"][()])

        @lru_cache(RECENT_GENES)
        def read(gene: str) -> Array:
            stored = (
                x[:, columns[gene]].take(rows) if gene in columns else file["values"][key(gene)]
            )
            return np.asarray(stored)

        yield Cells(panel, perturbations, read, covariates)
