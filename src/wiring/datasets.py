"""From the config's datasets to the files that must be fetched, verified or simulated."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any
from urllib.parse import urlparse

from ..errors import InputError
from ..files import read_json
from ..screens.options import ReadOptions
from .code import digest, fingerprint
from .origins import Origin
from .paths import find, name_of, require

RESOURCES = Path("resources")
RESERVED = ("theory", "comparison")
ENDINGS = (".h5ad", ".csv", ".tsv", ".parquet", ".npz", ".xlsx")


@dataclass(frozen=True)
class File:
    """An input that Snakemake must never delete, and so knows only by its receipt.

    `how` is "downloaded", "verified" or "simulated". `key` changes whenever the content should.
    """

    how: str
    key: str
    path: Path
    definition: Mapping[str, Any] = field(default_factory=dict)

    @property
    def receipt(self) -> str:
        return f"{RESOURCES}/receipts/{self.how}/{self.key}.json"

    def forget_if_changed(self) -> None:
        """Drop the receipt of a file that was replaced or removed, so that it is checked again."""
        if Path(self.receipt).exists():
            receipt, stat = (
                read_json(self.receipt),
                self.path.stat() if self.path.exists() else None,
            )
            now = stat and (str(self.path), stat.st_size, stat.st_mtime_ns)
            if now != (receipt["file"], receipt["bytes"], receipt["mtime_ns"]):
                Path(self.receipt).unlink(missing_ok=True)


@dataclass(frozen=True)
class Dataset:
    """`files` has the `source`, and the table of `strong` perturbations if that filter is on."""

    name: str
    definition: Mapping[str, Any]
    files: dict[str, File]
    origin: Origin

    @property
    def options(self) -> dict[str, Any]:
        return self._subset(*(option.name for option in fields(ReadOptions)))

    @property
    def preprocessing(self) -> dict[str, Any]:
        return {
            "filters": self._subset("knockdown_percentile", "min_cells"),
            "sheet": self.definition.get("strong_perturbations", {}).get("sheet"),
            "expected": self.definition.get("expected", {}),
        }

    @property
    def bytes(self) -> int | None:
        """The source's size, if it is known whether or not the file is there."""
        source = self.files["source"]
        return (
            source.path.stat().st_size if source.how == "verified" else self.definition.get("bytes")
        )

    def _subset(self, *keys: str) -> dict[str, Any]:
        return {key: self.definition[key] for key in keys if key in self.definition}


def resolve_dataset(entry: str, defined: Mapping[str, Any], launch_folder: Path) -> Dataset:
    if entry in defined:
        name, definition = entry, defined[entry]
    elif path := find(entry, launch_folder):
        name = name_of(path)
        definition = {**_settings_for(path, defined.get(name, {}), launch_folder), "path": entry}
    else:
        raise InputError(
            f"`dataset` is {entry!r}, which is neither a file nor a name under `datasets` "
            f"({', '.join(defined)}). Correct the path or the name."
        )
    if name in RESERVED:
        raise InputError(
            f"results/{name} is taken. Give the dataset another name under `datasets`."
        )
    files = {"source": _file(f"datasets.{name}", definition, f"{name}.h5ad", launch_folder)}
    if strong := definition.get("strong_perturbations"):
        key = f"datasets.{name}.strong_perturbations"
        files["strong"] = _file(key, strong, f"{name}_strong_perturbations.xlsx", launch_folder)
    local = files["source"].path if "path" in definition else None
    return Dataset(name, definition, files, Origin.of("datasets", entry in defined, local))


def _settings_for(path: Path, named: Mapping[str, Any], launch_folder: Path) -> Mapping[str, Any]:
    """The entry with a file's stem applies to it, unless that entry has another source."""
    if "path" in named:
        other = find(named["path"], launch_folder)
        return named if other and other.samefile(path) else {}
    return {} if "urls" in named or "simulate" in named else named


def _file(key: str, definition: Mapping[str, Any], usual_name: str, launch_folder: Path) -> File:
    checksum = definition.get("sha256") or definition.get("md5")
    content = digest(checksum, definition.get("md5"), definition.get("bytes"))
    if "path" in definition:
        path = require(definition["path"], launch_folder, f"{key}.path")
        if not checksum:
            content = digest(
                content, os.path.relpath(path), path.stat().st_size, path.stat().st_mtime_ns
            )
        return File("verified", f"{name_of(path)}-{content}", path, definition)
    if "simulate" in definition:
        name = (
            f"{Path(usual_name).stem}-{digest(definition['simulate'], fingerprint('simulate.py'))}"
        )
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
