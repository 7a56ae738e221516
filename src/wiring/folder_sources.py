"""Keep two files with the same stem, such as a/cells.csv and b/cells.csv, from sharing a folder.

A dataset or a panel that is given as a path gets a folder of results named after its stem. So one
file in `results/` notes what each folder was made from.
"""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from ..errors import InputError, to_yaml
from ..files.writing import read_json, write_json

SOURCES_FILE = ".origins.json"
RESULT_ENDINGS = (".h5ad", ".tsv", ".html")


@dataclass(frozen=True)
class FolderSource:
    """The file, or the entry of the config, that a folder of results is made from.

    `section` is "datasets" or "panels", and `named` is true if an entry there gives the folder its
    name. `path` is the file's resolved path, and `relative` the same from the run folder. Both are
    None if there is no local file.
    """

    section: str
    named: bool
    path: str | None = None
    relative: str | None = None

    @classmethod
    def from_path(cls, section: str, named: bool, path: Path | None) -> "FolderSource":
        """Return the source for the file at `path`, or for an entry that has no file."""
        if path is None:
            return cls(section, named)
        return cls(section, named, str(path.resolve()), os.path.relpath(path.resolve()))

    def conflicts_with(self, other: "FolderSource") -> bool:
        """Return whether the two are different sources, which must not share a folder.

        It is enough that either of their paths agrees, since a run folder may be moved. Two named
        entries never conflict, since the user may point a name at another file.
        """
        same_file = self.path == other.path or self.relative == other.relative
        return not (same_file or (self.named and other.named))

    def __str__(self) -> str:
        return self.path or f"the entry of that name under `{self.section}`"


def check_folder_sources(
    sources: Sequence[tuple[str, FolderSource]], results: Path
) -> dict[str, FolderSource]:
    """Return the source of each folder by its name, or raise if two would share a folder.

    The sources are compared with each other, and with those of the results that earlier runs left.
    """
    name_key = _choose_name_key(results)
    earlier = _read_folder_sources(results)
    current: dict[str, FolderSource] = {}
    for folder, source in sources:
        has_results = any(file.suffix in RESULT_ENDINGS for file in (results / folder).rglob("*"))
        for name, first in [*(earlier.items() if has_results else ()), *current.items()]:
            if name_key(name) == name_key(folder) and _clash(name, first, folder, source):
                # Moving the folder away parts no two sources of this very run.
                is_contested = any(
                    name_key(other) == name_key(folder) and _clash(other, rival, folder, source)
                    for other, rival in sources
                )
                raise _build_conflict_error(
                    results / name, first, source, name != folder, is_contested
                )
        current[folder] = source
    return current


def _clash(folder: str, source: FolderSource, other_folder: str, other: FolderSource) -> bool:
    """Return whether two sources, whose folders are one on this disk, must not share it."""
    return folder != other_folder or source.conflicts_with(other)


def write_folder_sources(sources: dict[str, FolderSource], results: Path) -> None:
    """Note these folders' sources in `results`, and keep what is noted of its other folders."""
    name_key = _choose_name_key(results)
    earlier = _read_folder_sources(results)
    replaced = set(map(name_key, sources))
    kept = {name: source for name, source in earlier.items() if name_key(name) not in replaced}
    if (now := kept | sources) != earlier:
        write_json(results / SOURCES_FILE, {folder: vars(source) for folder, source in now.items()})


def _read_folder_sources(results: Path) -> dict[str, FolderSource]:
    """Return the source that earlier runs noted for each folder in `results`."""
    try:
        stored = read_json(results / SOURCES_FILE)
        return {folder: FolderSource(**source) for folder, source in stored.items()}
    except FileNotFoundError:
        return {}
    except (ValueError, TypeError, AttributeError) as error:
        raise InputError(
            f"{results / SOURCES_FILE} is damaged. It only notes which file each folder of results "
            "came from, so delete it and run again."
        ) from error


def _choose_name_key(results: Path) -> Callable[[str], str]:
    """Return a function that maps two folder names to one key if the disk takes them for one."""
    return str.casefold if ignores_case(results if results.is_dir() else Path.cwd()) else str


def ignores_case(folder: Path) -> bool:
    """Return whether the folder's file system ignores letter case, as that of a Mac does."""
    for entry in (*folder.iterdir(), folder):
        if (other := entry.with_name(entry.name.swapcase())) != entry:
            return other.exists() and other.samefile(entry)
    return False


def _build_conflict_error(
    folder: Path, first: FolderSource, second: FolderSource, by_case: bool, is_contested: bool
) -> InputError:
    """Return the error for two sources that would share `folder`, with the ways to part them.

    `is_contested` is true if two sources of this run want the folder. Otherwise `first` is only
    that of an earlier run, and a new name for it would change nothing.
    """
    section = second.section
    remedies = [] if is_contested else [f"move {folder} away"]
    if path := second.path or (first.path if is_contested else None):
        remedies.append(
            f"add `{section}: {to_yaml({'my_name': {'path': path}})}` to the config, with any "
            f"settings of that file, and write my_name in its place in `{section[:-1]}`"
        )
    remedy = ", or ".join(remedies) or f"give one of them another name under `{section}`"
    return InputError(
        f"{folder} belongs to {first}, and {second} would mix its results with it"
        f"{', since this disk ignores letter case' if by_case else ''}. To go on, {remedy}."
    )
