"""A dataset's files and settings, made ready for preprocessing."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from ..files.writing import size_and_time
from ..settings.dataset import Preprocessing
from .read.formats import Data
from .read.rpe1_small import read_rpe1_small
from .read.strong import strong_perturbations


@dataclass(frozen=True)
class Request:
    """The settings, the symbols of the `strong` perturbations, and the table of input files."""

    settings: Preprocessing
    strong: frozenset[str] | None = None
    inputs: pd.DataFrame | None = None


def prepare(
    sources: Mapping[str, Data], hashes: Mapping[str, str], settings: Preprocessing, sheet: str
) -> tuple[Data, Request]:
    """`sources` has the `source` and any of `COMPANIONS` by role, and `hashes` each file's."""
    rows = [
        (file.name, size_and_time(file)[0], hashes[role])
        if role in hashes
        else (file.name if isinstance(file, Path) else "(in memory)", None, None)
        for role, file in sources.items()
    ]
    data, strong = sources["source"], None
    if "test_cells" in sources:
        data = read_rpe1_small(data, sources["test_cells"], settings.restore_zeros)
    if "strong" in sources:
        strong = strong_perturbations(Path(sources["strong"]), sheet)
    return data, Request(settings, strong, pd.DataFrame(rows, columns=["file", "bytes", "sha256"]))
