"""What every reader returns, whatever the format."""

import io
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import h5py
import pandas as pd

from .matrix import Matrix
from .obs import write_frame


@dataclass(frozen=True)
class Opened:
    """The parts of an AnnData, none of them read yet.

    `matrices` are named "X", "raw/X" and "layers/NAME", and `var(name)` describes the columns of
    each. `obs` is laid out as in an .h5ad file, so that it can be read one column at a time.
    `uns` has only the keys of `UNS_KEYS`, and `notes` say how the file was read.
    `prefix` is the path of the modality that was taken from a MuData file, such as "mod/rna/".
    """

    obs: h5py.Group
    matrices: Mapping[str, Matrix]
    var: Callable[[str], pd.DataFrame]
    uns: Mapping[str, Any] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    prefix: str = ""


UNS_KEYS = ("log1p", "robid", "simulated")


def in_memory() -> h5py.File:
    return h5py.File(io.BytesIO(), "w")


def obs_group(frame: pd.DataFrame) -> h5py.Group:
    file = in_memory()
    write_frame(file, "obs", frame)
    return file["obs"]
