"""A stored `screen.h5ad` stands in for a source that is gone, if it was made from that source."""

import csv
import json
from dataclasses import dataclass
from pathlib import Path

from ..files.ownership import listed_by_jobs
from ..files.paths import HOME
from ..files.writing import file_digest, size_and_time
from ..screens import SCREEN_TABLES
from .datasets import Dataset
from .fingerprints import script_fingerprint
from .records import FOLDER, Record, differences

PREPROCESSING = HOME / "workflow" / "scripts" / "preprocess_screen.py"


@dataclass(frozen=True)
class StandIn:
    """`notice` tells the user what stands in for what.

    `as_fresh` is true if today's code made it, so that preprocessing again would change nothing.
    `lacking` names the tables beside it that have to be made from the screen alone.
    """

    notice: str
    as_fresh: bool
    lacking: tuple[str, ...]


def find_stand_in(dataset: Dataset, folder: Path) -> StandIn | None:
    """The stand-in for a source that is gone, or None if the screen in `folder` cannot be one."""
    source = dataset.files["source"]
    screen = folder / "screen.h5ad"
    if source.how == "simulated" or source.path.exists() or not screen.exists():
        return None
    if _companion_changed(dataset, folder / "inputs.tsv"):
        return None
    record = Record.read(folder / FOLDER / "preprocess.json")
    if record is None or screen not in listed_by_jobs(folder):
        return None
    recorded = {key: record.settings.get(key) for key in dataset.recipe}
    changed = differences(recorded, json.loads(json.dumps(dataset.recipe)))
    if not record.made(screen) or any(not key.startswith("expected") for key in changed):
        return None
    as_fresh = record.recipe.get("code") == script_fingerprint(PREPROCESSING)
    notice = f"{source.path} is gone, so the stored {screen} is used. "
    notice += "Its recorded source and settings match"
    notice += "." if as_fresh else ", but another version of the code made it."
    return StandIn(notice, as_fresh, _lacking(folder, record, changed))


def source_bytes(dataset: Dataset, folder: Path) -> int | None:
    """The size of a source of the user's, also once it is gone and only `inputs.tsv` tells."""
    if (path := dataset.files["source"].path).exists():
        return size_and_time(path)[0]
    size = next((row.get("bytes") or "" for row in _rows(folder / "inputs.tsv")), "")
    return int(size) if size.isdecimal() else None


def _rows(table: Path) -> list[dict[str, str]]:
    if not table.exists():
        return []
    with table.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file, delimiter="\t"))


def _companion_changed(dataset: Dataset, table: Path) -> bool:
    """Whether a further file of the user's, which is still there, differs from the one used."""
    used = {row.get("sha256") for row in _rows(table)}
    unpinned = (
        file.path for file in dataset.files.values() if not file.pinned and file.path.exists()
    )
    return any(file_digest(path) not in used for path in unpinned)


def _lacking(folder: Path, record: Record, changed: list[str]) -> tuple[str, ...]:
    def holds(name: str) -> bool:
        table = folder / f"{name}.tsv"
        if (folder / FOLDER / f"{name}.json").exists() or (name == "known_figures" and changed):
            return False
        return record.made(table)

    return tuple(name for name in SCREEN_TABLES if not holds(name))
