"""One table of the rankings of several datasets and panels."""

from collections.abc import Sequence

import pandas as pd

from ..files import PathLike
from ..tables import read_tsv, write_tsv


def compare(
    studies: Sequence[tuple[str, str]], rankings: Sequence[PathLike], output: PathLike
) -> None:
    parts = []
    for (dataset, panel), path in zip(studies, rankings, strict=True):
        table = read_tsv(path)
        table.insert(0, "panel", panel)
        table.insert(0, "dataset", dataset)
        parts.append(table)
    write_tsv(output, pd.concat(parts))
