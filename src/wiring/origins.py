"""Keep two files with the same stem from sharing a results folder."""

import os
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from pathlib import Path

from ..errors import InputError
from ..files import read_json, write_json

RESULTS = Path("results")
RECORD = RESULTS / ".origins.json"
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
        if path is None:
            return cls(section, named)
        return cls(section, named, str(path.resolve()), os.path.relpath(path.resolve()))

    def conflicts_with(self, other: "Origin") -> bool:
        """A name in the config may be pointed elsewhere, and a run folder may be moved."""
        same_file = self.path == other.path or self.relative == other.relative
        return not (same_file or (self.named and other.named))

    def __str__(self) -> str:
        return self.path or f"the entry of that name under `{self.section}`"


def check_origins(origins: Iterable[tuple[str, Origin]]) -> dict[str, Origin]:
    """The origin of each folder, unless two would share one, now or with earlier results."""
    earlier = read_json(RECORD) if RECORD.exists() else {}
    current: dict[str, Origin] = {}
    for folder, origin in origins:
        if current.setdefault(folder, origin).conflicts_with(origin):
            raise _conflict(folder, current[folder], origin)
        if folder in earlier and (first := Origin(**earlier[folder])).conflicts_with(origin):
            files = (RESULTS / folder).rglob("*")
            if any(file.suffix in RESULT_ENDINGS for file in files):
                raise _conflict(folder, first, origin)
    return current


def record_origins(origins: dict[str, Origin]) -> None:
    earlier = read_json(RECORD) if RECORD.exists() else {}
    write_json(RECORD, earlier | {folder: asdict(origin) for folder, origin in origins.items()})


def _conflict(folder: str, first: Origin, second: Origin) -> InputError:
    path, section = second.path or first.path, second.section
    return InputError(
        f"{RESULTS / folder} belongs to {first}, and {second} would mix its results with it. "
        f"Give the file a name of its own in the config, as in "
        f"`{section}: {{my_name: {{path: {path}}}}}` with `{section[:-1]}: my_name`, "
        f"or move {RESULTS / folder} away."
    )
