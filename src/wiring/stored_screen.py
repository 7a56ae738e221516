"""Decide whether the `screen.h5ad` of an earlier run may be used, now that its source is gone."""

import csv
import json
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from ..files.ownership import list_workflow_files
from ..files.paths import HOME
from ..files.writing import hash_file, read_size_and_time
from .datasets import Dataset
from .fingerprints import fingerprint_script
from .hashes import read_file_state
from .records import MADE_FROM, Record, find_differences, read_input_record

PREPROCESSING = HOME / "workflow" / "scripts" / "preprocess_screen.py"


@dataclass(frozen=True)
class StoredScreen:
    """A `screen.h5ad` that is used as it is, because its source is gone.

    `notice` tells the user so. `has_current_code` is true if today's code made it, so that
    preprocessing again would change nothing.
    """

    notice: str
    has_current_code: bool


def find_stored_screen(dataset: Dataset, results: Path) -> StoredScreen | None:
    """Return the dataset's screen in `results` if its source is gone and it may be used, else None.

    It may be used if robid wrote it, nobody changed it since, and its record names the same files
    and settings as the config.
    """
    source = dataset.files["source"]
    screen = results / dataset.name / "screen.h5ad"
    if source.how == "simulated" or source.path.exists() or not screen.exists():
        return None
    record = Record.read(screen.parent / MADE_FROM / "preprocess.json")
    if record is None or screen not in list_workflow_files(screen.parent):
        return None
    recorded = {key: record.settings.get(key) for key in dataset.screen_settings}
    changed = find_differences(recorded, json.loads(json.dumps(dataset.screen_settings)))
    if changed or not record.has_intact_output(screen) or _has_changed_companion(dataset, record):
        return None
    has_current_code = record.made_with.get("code") == fingerprint_script(PREPROCESSING)
    notice = f"{source.path} is gone, so the stored {screen} is used. "
    notice += "Its recorded source and settings match"
    notice += "." if has_current_code else ", but another version of the code made it."
    return StoredScreen(notice, has_current_code)


def find_source_size(dataset: Dataset, results: Path) -> int | None:
    """Return the bytes of a source that the user supplied, or None if nothing tells them.

    Once the file is gone, its record tells them, or else the dataset's `inputs.tsv`. The record
    goes first, since a cluster job may build its plan while that table is being made again.
    """
    source = dataset.files["source"]
    if source.path.exists():
        return read_size_and_time(source.path)[0]
    rows = _read_rows(results / dataset.name / "inputs.tsv")
    entries = [read_input_record(Path(source.record)), *rows]
    size = next((str(entry["bytes"]) for entry in entries if "bytes" in entry), "")
    return int(size) if size.isdecimal() else None


def _read_rows(table: Path) -> list[dict[str, str]]:
    """Return a TSV file's rows as dicts, or no rows if it is missing. The plan has no pandas."""
    with suppress(FileNotFoundError), table.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file, delimiter="\t"))
    return []


def _has_changed_companion(dataset: Dataset, record: Record) -> bool:
    """Return whether a file that goes with the source has changed since the screen was made.

    `record` is that of the screen. A file that is gone, or whose hash is in the config, counts as
    unchanged. The hashes of the files used are in their own records, if those are intact, and in
    `inputs.tsv`. Either may be missing.
    """
    intact = [path for path, sha256 in record.inputs.items() if read_file_state(path) == sha256]
    entries = [*map(read_input_record, intact), *_read_rows(record.folder / "inputs.tsv")]
    used = {entry.get("sha256") for entry in entries}
    unpinned = [file.path for file in dataset.files.values() if not file.is_pinned]
    return any(path.exists() and hash_file(path) not in used for path in unpinned)
