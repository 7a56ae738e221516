"""One finding about a screen: a row of `checks.tsv`."""

from dataclasses import dataclass
from typing import Literal

CHECKS = ("knockdown", "labels", "populations", "matrix", "depth", "batch")


@dataclass(frozen=True)
class Check:
    """A `warning` says that results may mislead, and names the remedy. A `note` only informs."""

    check: str
    level: Literal["ok", "note", "warning"]
    message: str
