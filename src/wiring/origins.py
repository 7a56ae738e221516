"""Keep two files with the same stem from sharing a results folder."""

import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

from ..errors import InputError
from ..files.writing import read_json, write_json

RECORD = ".origins.json"
RESULT_ENDINGS = (".h5ad", ".tsv", ".html")


@dataclass(frozen=True)
class Origin:
    """What fills a results folder. `named` is true if the config gives it the folder's name."""

    section: str
    named: bool
    path: str | None = None
    relative: str | None = None

    @classmethod
    def of(cls, section: str, named: bool, path: Path | None) -> "Origin":
        """The origin of a file, or of an entry of the config that has none."""
        if path is None:
            return cls(section, named)
        return cls(section, named, str(path.resolve()), os.path.relpath(path.resolve()))

    def conflicts_with(self, other: "Origin") -> bool:
        """Whether the two must not share a folder.

        A name in the config may be pointed elsewhere, and a run folder may be moved.
        """
        same_file = self.path == other.path or self.relative == other.relative
        return not (same_file or (self.named and other.named))

    def __str__(self) -> str:
        return self.path or f"the entry of that name under `{self.section}`"


def check_origins(origins: Iterable[tuple[str, Origin]], results: Path) -> dict[str, Origin]:
    """The origin of each folder, unless two would share one, now or with earlier results."""
    on_disk = _name_on_disk(results)
    earlier = _recorded(results)
    current: dict[str, Origin] = {}
    for folder, origin in origins:
        has_results = any(file.suffix in RESULT_ENDINGS for file in (results / folder).rglob("*"))
        for name, first in [*(earlier.items() if has_results else ()), *current.items()]:
            if on_disk(name) != on_disk(folder):
                continue
            if name != folder or first.conflicts_with(origin):
                raise _conflict(results / name, first, origin, name != folder)
        current[folder] = origin
    return current


def record_origins(origins: dict[str, Origin], results: Path) -> None:
    """Note these origins in the folder of results, beside those of its other folders."""
    on_disk = _name_on_disk(results)
    earlier = _recorded(results)
    replaced = set(map(on_disk, origins))
    kept = {name: origin for name, origin in earlier.items() if on_disk(name) not in replaced}
    if (now := kept | origins) != earlier:
        write_json(results / RECORD, {folder: vars(origin) for folder, origin in now.items()})


def _recorded(results: Path) -> dict[str, Origin]:
    try:
        return {folder: Origin(**origin) for folder, origin in read_json(results / RECORD).items()}
    except FileNotFoundError:
        return {}
    except (ValueError, TypeError, AttributeError) as error:
        raise InputError(
            f"{results / RECORD} is damaged. It only notes which file each folder of results "
            "came from, so delete it and run again."
        ) from error


def _name_on_disk(results: Path) -> Callable[[str], str]:
    """What makes two names equal if they mean one folder."""
    return str.casefold if ignores_case(results if results.is_dir() else Path.cwd()) else str


def ignores_case(folder: Path) -> bool:
    """Whether the folder's disk takes names in any letter case for the same."""
    for entry in (*folder.iterdir(), folder):
        if (other := entry.with_name(entry.name.swapcase())) != entry:
            return other.exists() and other.samefile(entry)
    return False


def _conflict(folder: Path, first: Origin, second: Origin, by_case: bool) -> InputError:
    path = second.path or first.path or "FILE"
    section = second.section
    return InputError(
        f"{folder} belongs to {first}, and {second} would mix its results with it"
        f"{', since this disk ignores letter case' if by_case else ''}. "
        f"Give the file a name of its own in the config, as in "
        f"`{section}: {{my_name: {{path: {path}}}}}` with `{section[:-1]}: my_name`, "
        f"or move {folder} away."
    )
