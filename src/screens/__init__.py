"""Turn a user's file into a screen: labelled, filtered, log-normalised and checked cells.

Start at `preprocess.py`, which calls the rest in order. `read/` opens the file, `labels/` finds
each cell's perturbation, and `source.py` joins the two. `scan.py` passes over the values once,
`filters.py` decides what stays, and `checks/` looks for faults. `screen.py` reads the result.
Nothing here knows of regression.
"""

import re
from collections.abc import Collection
from dataclasses import dataclass
from typing import Literal

from ..errors import InputError

CONTROL = "control"
LARGEST_LOG = 25  # log1p of a million counts is 13.8, and its log2 is 20

# The tables that lie beside screen.h5ad. `screen_tables.py` makes them.
SCREEN_TABLES = ("preprocessing", "known_figures", "inputs", "checks", "labels", "identity")

# The endings of each format, the usual one first.
ENDINGS = {
    "hdf5": (".h5ad", ".h5"),
    "mudata": (".h5mu",),
    "zarr": (".zarr",),  # a folder
    "text": tuple(
        table + packed
        for packed in ("", ".gz", ".bz2", ".xz")
        for table in (".csv", ".tsv", ".txt", ".tab")
    ),
    "parquet": (".parquet", ".pq"),
    "causalbench": (".npz",),
}
STREAMED = ("hdf5", "mudata", "zarr")  # the other formats are read whole
CHECKS = ("knockdown", "labels", "populations", "pooling", "matrix", "depth", "batch")
# What `advise_adjust` writes, and what stands in the checks of screens from earlier releases.
ADJUST_ADVICE = re.compile(
    r"(\. (In a study, you can set|Set|Try)|, or set) `adjust: \[(?P<what>\w+)\]`\.$"
)


class SettingError(InputError):
    """Bad input whose remedy is one of the dataset's settings."""


@dataclass(frozen=True)
class Check:
    """One row of `checks.tsv`: the name of a check, how serious its finding is, and the message.

    A `warning` says that results may mislead, and names the remedy. A `note` only informs.
    """

    check: str
    level: Literal["ok", "note", "warning"]
    message: str


def advise_adjust(what: str) -> str:
    """Return the advice to remove the batch or the depth, which only a study can do."""
    return f"In a study, you can set `adjust: [{what}]`."


def is_adjusted_for(warning: str, adjust: Collection[str]) -> bool:
    """Return whether a study with this `adjust` has followed the advice of a check's warning."""
    advice = ADJUST_ADVICE.search(warning)
    return advice is not None and advice["what"] in adjust
