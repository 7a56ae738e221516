"""The settings of a dataset, as described in config/README.md."""

from collections.abc import Sequence
from dataclasses import dataclass

CONTROL = "control"


@dataclass(frozen=True)
class ReadOptions:
    """How to read a file. What is None or empty is detected."""

    label: str | None = None
    control: str | Sequence[str] | None = None
    matrix: str | None = None
    values: str | None = None
    metadata_columns: Sequence[str] = ()
    gene_columns: Sequence[str] = ()


@dataclass(frozen=True)
class Filters:
    """Which cells and genes to keep."""

    strong_perturbations: frozenset[str] | None = None
    knockdown_percentile: float | None = None
    min_cells: int = 30
