"""From the config's datasets to the files that must be fetched, verified or simulated."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any
from urllib.parse import urlparse

from ..errors import InputError
from ..screens.options import ReadOptions
from .code import digest, fingerprint
from .origins import Origin
from .paths import find, name_of, require

RESOURCES = Path("resources")
RESERVED = ("theory", "comparison")
# The further files of a dataset: the config key and the usual ending for each role.
COMPANIONS = {"strong": ("strong_perturbations", ".xlsx"), "test_cells": ("test_cells", ".csv")}
ENDINGS = (".h5ad", ".csv", ".tsv", ".parquet", ".npz", ".xlsx")


@dataclass(frozen=True)
class File:
    """An input that Snakemake must never delete, and so knows only by its receipt.

    `how` is "downloaded", "verified" or "simulated". `key` changes whenever another file is meant.
    """

    how: str
    key: str
    path: Path
    definition: Mapping[str, Any] = field(default_factory=dict)

    @property
    def receipt(self) -> str:
        return f"{RESOURCES}/receipts/{self.how}/{self.key}.json"

    @property
    def content(self) -> str:
        """Its hash if that is known, so that the file may move."""
        return str(self.definition.get("sha256") or self.definition.get("md5") or self.key).lower()

    @property
    def pinned(self) -> bool:
        """Whether the key alone settles the content."""
        return self.how != "verified" or bool({"sha256", "md5"} & set(self.definition))


@dataclass(frozen=True)
class Dataset:
    """`files` has the `source`, and the `strong` table and the `test_cells` if it has these."""

    name: str
    definition: Mapping[str, Any]
    files: dict[str, File]
    origin: Origin

    @property
    def options(self) -> dict[str, Any]:
        return self._subset(*(option.name for option in fields(ReadOptions)))

    @property
    def expected(self) -> dict[str, Any]:
        return dict(self.definition.get("expected", {}))

    @property
    def recipe(self) -> dict[str, Any]:
        """All settings behind its screen."""
        return {
            "files": {role: file.content for role, file in self.files.items()},
            "options": self.options,
            "filters": self._subset("knockdown_percentile", "min_cells"),
            "sheet": self.definition.get("strong_perturbations", {}).get("sheet"),
            **self._subset("restore_zeros"),
            "expected": self.expected,
        }

    @property
    def bytes(self) -> int | None:
        """The source's size, if it is known."""
        source = self.files["source"]
        local = source.how == "verified" and source.path.exists()
        return source.path.stat().st_size if local else self.definition.get("bytes")

    def _subset(self, *keys: str) -> dict[str, Any]:
        return {key: self.definition[key] for key in keys if key in self.definition}


def resolve_dataset(entry: str, defined: Mapping[str, Any], launch_folder: Path) -> Dataset:
    """A user's source need not exist yet, or any more. `require_files` insists on it."""
    if entry in defined:
        name, definition = entry, defined[entry]
    elif (path := find(entry, launch_folder)) or Path(entry).suffix:
        name = name_of(Path(entry))
        named = _settings_for(path or Path(entry), defined.get(name, {}), launch_folder)
        definition = {**named, "path": entry}
    else:
        raise _neither(entry, defined)
    if name in RESERVED:
        raise InputError(
            f"results/{name} is taken. Give the dataset another name under `datasets`."
        )
    files = {"source": _file(f"datasets.{name}", definition, f"{name}.h5ad", launch_folder)}
    for role, (key, ending) in COMPANIONS.items():
        if part := definition.get(key):
            where = f"datasets.{name}.{key}"
            files[role] = _file(where, part, f"{name}_{key}{ending}", launch_folder)
    local = files["source"].path if "path" in definition else None
    return Dataset(name, definition, files, Origin.of("datasets", entry in defined, local))


def require_files(dataset: Dataset, defined: Mapping[str, Any], launch_folder: Path) -> None:
    """Refuse a dataset that names a file which is not there."""
    for role, file in dataset.files.items():
        if file.how == "verified" and not file.path.exists():
            if role == "source" and not dataset.origin.named:
                raise _neither(file.definition["path"], defined)
            part = f".{COMPANIONS[role][0]}" if role in COMPANIONS else ""
            require(file.definition["path"], launch_folder, f"datasets.{dataset.name}{part}.path")


def _neither(entry: str, defined: Mapping[str, Any]) -> InputError:
    return InputError(
        f"`dataset` is {entry!r}, which is neither a file nor a name under `datasets` "
        f"({', '.join(defined)}). Correct the path or the name."
    )


def _settings_for(path: Path, named: Mapping[str, Any], launch_folder: Path) -> Mapping[str, Any]:
    """The entry with a file's stem applies to it, unless that entry has another source."""
    if "path" in named:
        other = find(named["path"], launch_folder) or Path(named["path"])
        return named if other.resolve() == path.resolve() else {}
    return {} if "urls" in named or "simulate" in named else named


def _file(key: str, definition: Mapping[str, Any], usual_name: str, launch_folder: Path) -> File:
    checksum = definition.get("sha256") or definition.get("md5")
    content = digest(checksum, definition.get("md5"), definition.get("bytes"))
    if "path" in definition:
        path = find(definition["path"], launch_folder) or Path(definition["path"]).expanduser()
        content = digest(content, os.path.normpath(definition["path"]))
        return File("verified", f"{name_of(path)}-{content}", path, definition)
    if "simulate" in definition:
        content = digest(definition["simulate"], fingerprint("screens.simulate:*"))
        name = f"{Path(usual_name).stem}-{content}"
        return File("simulated", name, RESOURCES / "simulated" / f"{name}.h5ad", definition)
    if not (definition.get("urls") and checksum):
        raise InputError(f"`{key}` needs a `path`, or `urls` together with `sha256` or `md5`.")
    ending = Path(urlparse(definition["urls"][0]).path).suffix.lower()
    usual = (RESOURCES / usual_name).with_suffix(
        ending if ending in ENDINGS else Path(usual_name).suffix
    )
    path = RESOURCES / definition["file"] if "file" in definition else usual
    name = name_of(path)
    return File("downloaded", f"{name}-{content}", usual if usual.exists() else path, definition)
