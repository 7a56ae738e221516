"""Working files between stages: dataclasses as a stream of .npy arrays, one task at a time."""

from collections.abc import Iterable, Iterator
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any, BinaryIO, TypeVar, get_origin

import numpy as np

from ..files import PathLike, atomic

Record = TypeVar("Record")


def write_records(path: PathLike, records: Iterable[Any]) -> None:
    with atomic(path) as scratch, scratch.open("wb") as file:
        for record in records:
            write_record(file, record)


def write_record(file: BinaryIO, record: Any) -> None:
    if is_dataclass(record):
        for field in fields(record):
            write_record(file, getattr(record, field.name))
    else:
        np.save(file, record, allow_pickle=False)


def read_records(path: PathLike, kind: type[Record]) -> Iterator[Record]:
    with Path(path).open("rb") as file:
        while file.peek(1):
            yield _read(file, kind)


def _read(file: BinaryIO, kind: Any) -> Any:
    if isinstance(kind, type) and is_dataclass(kind):
        return kind(*(_read(file, field.type) for field in fields(kind)))
    array = np.load(file, allow_pickle=False)
    if kind is str:
        return array.item()
    return tuple(array.tolist()) if get_origin(kind) is tuple else array
