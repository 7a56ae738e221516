"""Turn the config's datasets into the files that must be downloaded, verified or simulated."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal
from urllib.parse import urlparse

from ..errors import InputError
from ..files.paths import find_file, make_safe_name, require_file
from ..screens import ENDINGS
from ..screens.renames import with_renames
from ..settings.dataset import COMPANIONS, DatasetSettings, FileSettings, Preprocessing
from .fingerprints import fingerprint
from .folder_sources import FolderSource
from .hashes import hash_values

RESOURCES = Path("resources")
RESERVED_NAMES = ("theory", "comparison")


@dataclass(frozen=True)
class InputFile:
    """A data file that a screen is made from.

    Snakemake deletes outputs before a rerun, so no rule has the file itself as its output. A rule
    makes its record instead, which holds its hash.

    `how` says how robid gets the file, where "verified" is for one that the user supplied. `key` is
    the wildcard of that rule, and changes whenever another file is meant. `path` is where the file
    lies, or will lie, and `settings` is its entry in the config.
    """

    how: Literal["downloaded", "verified", "simulated"]
    key: str
    path: Path
    settings: FileSettings

    @property
    def record(self) -> str:
        """The path of the JSON file that holds this file's hash, size and time."""
        return f"{RESOURCES}/receipts/{self.how}/{self.key}.json"

    @property
    def rule(self) -> str:
        """The name of the rule that makes this file's record."""
        names = {"downloaded": "download_file", "verified": "verify_file"}
        return names.get(self.how, "simulate_screen")

    @property
    def content_id(self) -> str:
        """The hash that the config gives, so that the file may move, or else its `key`."""
        return (self.settings.sha256 or self.settings.md5 or "").lower() or self.key

    @property
    def is_pinned(self) -> bool:
        """Whether the config alone settles the content: by a hash, or by a simulation."""
        return self.how != "verified" or self.content_id != self.key


@dataclass(frozen=True)
class Dataset:
    """One entry of the config's `dataset`, with the files that it stands for.

    `files` has each file by its role: "source", and those of `COMPANIONS` that the dataset names.
    `folder_source` says which file or entry fills its folder of results. `users_files` are the
    paths of all that the user supplied, which include a table of renames.
    """

    name: str
    settings: DatasetSettings
    files: dict[str, InputFile]
    folder_source: FolderSource
    users_files: list[Path]

    @property
    def screen_settings(self) -> dict[str, Any]:
        """All files and settings that decide what is in `screen.h5ad`.

        Defaults are left out, so that a new key of the config outdates no stored screen.
        """
        return {
            "files": {role: file.content_id for role, file in self.files.items()},
            "preprocessing": self.settings.part(Preprocessing).changed(),
            "sheet": self.settings.sheet,
        }


DefinedDatasets = Mapping[str, DatasetSettings]


def resolve_dataset(
    entry: str,
    defined: DefinedDatasets,
    launch_folder: Path,
    software: Mapping[str, str] | None = None,
) -> Dataset:
    """Return the dataset that an entry of `dataset` means: a name under `datasets`, or a path.

    A user's file need not exist yet, or any more; `require_files` checks that. `software` has the
    versions of the libraries, since other versions may simulate other numbers.
    """
    if entry in defined:
        name = entry
        settings = defined[entry]
    elif (path := find_file(entry, launch_folder, folders=True)) or Path(entry).suffix:
        name = make_safe_name(Path(entry))
        named = _get_settings_for_file(path or Path(entry), defined.get(name), launch_folder)
        settings = (named or DatasetSettings()).model_copy(update={"path": entry})
    else:
        raise _build_unknown_dataset_error(entry, defined)
    if name in RESERVED_NAMES:
        raise InputError(
            f"robid uses the folder results/{name} for something else. Give the dataset another "
            "name under `datasets`, and write that name in its place in `dataset`."
        )
    renames = (
        find_file(settings.rename, launch_folder) if isinstance(settings.rename, str) else None
    )
    settings = with_renames(settings, launch_folder)
    where = f"datasets.{name}"
    files = {"source": _resolve_file(where, settings, f"{name}.h5ad", launch_folder, software)}
    for role, (key, ending) in COMPANIONS.items():
        if part := getattr(settings, key):
            usual_name = f"{name}_{key}{ending}"
            files[role] = _resolve_file(f"{where}.{key}", part, usual_name, launch_folder)
    local = files["source"].path if settings.path else None
    supplied = [file.path for file in files.values() if file.how == "verified"]
    folder_source = FolderSource.from_path("datasets", entry in defined, local)
    if renames:
        supplied.append(renames)
    return Dataset(name, settings, files, folder_source, supplied)


def require_files(dataset: Dataset, defined: DefinedDatasets, launch_folder: Path) -> None:
    """Raise an `InputError` if the dataset names a local file that does not exist."""
    for role, file in dataset.files.items():
        if file.settings.path and not file.path.exists():
            if role == "source" and not dataset.folder_source.named:
                raise _build_unknown_dataset_error(file.settings.path, defined)
            part = f".{COMPANIONS[role][0]}" if role in COMPANIONS else ""
            require_file(file.settings.path, launch_folder, f"datasets.{dataset.name}{part}.path")


def _build_unknown_dataset_error(entry: str, defined: DefinedDatasets) -> InputError:
    """Return the error for an entry of `dataset` that is neither a file nor a defined name."""
    return InputError(
        f"`dataset` is {entry!r}, which is neither a file nor a name under `datasets` "
        f"({', '.join(defined)}). Correct the path or the name. Several go in brackets, as in "
        "'dataset=[demo, rpe1_small]'."
    )


def _get_settings_for_file(
    path: Path, named: DatasetSettings | None, launch_folder: Path
) -> DatasetSettings | None:
    """Return `named` if its settings apply to the file at `path`, and otherwise None.

    `named` is the entry under `datasets` whose name is the file's stem. It applies unless it has a
    source of its own: another path, URLs or a simulation.
    """
    if named and named.path:
        other = find_file(named.path, launch_folder, folders=True) or Path(named.path)
        return named if other.resolve() == path.resolve() else None
    return None if named and (named.urls or named.simulate) else named


def _resolve_file(
    where: str,
    settings: FileSettings,
    usual_name: str,
    launch_folder: Path,
    software: Mapping[str, str] | None = None,
) -> InputFile:
    """Return the local, simulated or downloaded file that these settings describe.

    `where` is their key in the config, for messages. A download goes to `resources/`, under the
    name that the settings give, or else under `usual_name` with the ending of its URL. A file that
    already has the usual name is used in either case.
    """
    checksum = settings.sha256 or settings.md5
    content = hash_values(checksum, settings.md5, settings.bytes)
    if settings.path:
        path = (
            find_file(settings.path, launch_folder, folders=True)
            or Path(settings.path).expanduser()
        )
        content = hash_values(content, os.path.normpath(settings.path))
        return InputFile("verified", f"{make_safe_name(path)}-{content}", path, settings)
    if isinstance(settings, DatasetSettings) and settings.simulate:
        content = hash_values(
            settings.simulate.to_dict(), fingerprint("screens.simulate:*"), software
        )
        name = f"{Path(usual_name).stem}-{content}"
        return InputFile("simulated", name, RESOURCES / "simulated" / f"{name}.h5ad", settings)
    if not (settings.urls and checksum):
        raise InputError(f"`{where}` needs a `path`, or `urls` together with `sha256` or `md5`.")
    served = urlparse(settings.urls[0]).path.lower()
    usual = RESOURCES / usual_name
    known_endings = [ending for endings in (*ENDINGS.values(), [".xlsx"]) for ending in endings]
    usual = usual.with_name(usual.stem + next(filter(served.endswith, known_endings), usual.suffix))
    path = RESOURCES / settings.file if settings.file else usual
    return InputFile(
        "downloaded",
        f"{make_safe_name(path)}-{content}",
        usual if usual.exists() else path,
        settings,
    )
