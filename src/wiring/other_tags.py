"""Check that the runs which `compare_tags` adds to the comparison are finished and current.

This run does not know their settings, and so cannot make them again. It can only refuse them. Their
settings, genes and methods of the user's may differ from today's: that is what a tag is for.
"""

import re
from collections.abc import Mapping
from pathlib import Path

from ..errors import InputError
from ..files.paths import HOME, VERSION
from ..methods.registry import ConfiguredMethod
from .fingerprints import (
    TABLE_PARTS,
    fingerprint_analyses,
    fingerprint_methods,
    fingerprint_script,
    hash_library,
)
from .hashes import read_file_state
from .records import MADE_FROM, Record, find_differences, read_records

# What the comparison reads of each study: its numbers, and the tables behind its warnings.
COMPARED_TABLES = [
    f"{name}.tsv"
    for name in (
        *("rankings", "rankings_by_selection", "rankings_informed", "targets", "selected"),
        *("bounds", "placebo", "draws", "failures", "tasks", "skipped"),
    )
]
# Tags that `--config` would change even in quotes, such as 007 into 7, unless they follow `!!str`.
CHANGED_BY_SNAKEMAKE = re.compile(r"0\d+|\d+[._eE][\d._eE+-]*|True|False")


def require_current_run(folder: Path, tag: str, software: Mapping[str, str]) -> None:
    """Refuse the tag's study in `folder` unless running it again would give the same tables."""
    if reason := _explain_why_unusable(folder, tag, software):
        raise _build_refusal(folder, tag, reason)
    require_current_screen(folder, tag)


def require_current_screen(folder: Path, tag: str) -> None:
    """Refuse the tag's study in `folder` unless it was made from the screen that lies above it."""
    screen = folder.parent / "screen.h5ad"
    tables = _read_tables_record(folder)
    if not tables or tables.inputs.get(screen) != read_file_state(screen):
        raise _build_refusal(folder, tag, f"{screen} has changed since {folder} was made from it")


def _explain_why_unusable(folder: Path, tag: str, software: Mapping[str, str]) -> str | None:
    """Return what is wrong with the study, apart from its screen, or None if nothing is."""
    tables = _read_tables_record(folder)
    source = tables.settings.get("source", {}) if tables else {}
    if not tables or (source.get("tag") or "") != tag:
        return f"{folder} holds no such run that is finished"
    for file in (folder / name for name in ("study.yaml", *COMPARED_TABLES)):
        if not tables.has_intact_output(file):
            return f"{file} {'was edited' if file.exists() else 'is missing'}"
    if source.get("version") != VERSION:
        return f"robid {source.get('version')} made {folder}, and this is {VERSION}"
    if (records := _trace_jobs(tables)) is None:
        return f"the last run in {folder} did not finish"
    for record in records:
        if libraries := find_differences(record.made_with.get("software"), software):
            return f"{folder} was made with another version of {', '.join(libraries[:5])}"
        if not _has_current_code(record):
            return f"robid's code has changed since it made {folder}"
    return None


def _read_tables_record(folder: Path) -> Record | None:
    """Return the record of the job that made the study's main tables, or None if there is none."""
    return Record.read(folder / MADE_FROM / "summarise.json")


def _trace_jobs(tables: Record) -> list[Record] | None:
    """Return the records of all the panel's jobs that led to `tables`, or None if one is lost.

    It follows the recorded hashes, so the files in `work/` may have been deleted.
    """
    records = read_records(tables.folder)
    makers = {output: record for record in records for output in record.outputs.items()}
    traced = {tables.path: tables}
    waiting = [tables]
    while waiting:
        for file, sha256 in waiting.pop().inputs.items():
            if not file.is_relative_to(tables.folder):
                continue
            if (maker := makers.get((file, sha256))) is None:
                return None
            if maker.path not in traced:
                traced[maker.path] = maker
                waiting.append(maker)
    return list(traced.values())


def _has_current_code(record: Record) -> bool:
    """Return whether the job's script, methods and analyses still have the recorded code."""
    script = HOME / "workflow" / "scripts" / f"{record.path.name.partition('.')[0]}.py"
    settings = record.settings
    if script.exists() and record.made_with.get("code") != fingerprint_script(script):
        return False
    if "methods_code" in settings:  # a user's method may call anything in the library
        methods = (ConfiguredMethod(**method) for method in settings["methods"])
        today = hash_library() if settings.get("files") else fingerprint_methods(methods)
        return bool(settings["methods_code"] == today)
    return settings.get("analyses_code") in (None, fingerprint_analyses(*TABLE_PARTS))


def _build_refusal(folder: Path, tag: str, reason: str) -> InputError:
    """Return the error for a tag that cannot be compared, with the way to run it again."""
    name = repr(tag) if tag else "the untagged run"
    study = folder / "study.yaml"
    settings = f"its settings (see `changed` in {study})" if study.exists() else "its settings"
    typed = f"!!str {tag}" if CHANGED_BY_SNAKEMAKE.fullmatch(tag) else tag or "null"
    return InputError(
        f"`compare_tags` names {name}, but {reason}. Take it out of `compare_tags`, or run it "
        f"first, with `--config 'tag={typed}' 'compare_tags=[]'` followed by {settings}. Leave the "
        "settings under `datasets` as they are in this run, since all tags share one screen."
    )
