"""When a result changes, nothing that was made from the old one may pass for current.

Beside the new result and in the comparison, such files are removed. The folders of other panels
may have taken long, and may become current again, so they are only marked.
"""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from ..analyses.names import MARKER
from ..files import write_text
from .records import FOLDER, Record, records_in

COMPARISON = "comparison"
NOTICE = """\
The results in this folder are outdated. They were made from another screen.h5ad than the one
that now lies above it: the data, a preprocessing setting or the code has changed since.
Run this panel again to bring them up to date, which removes this file.
"""


def retire_leftovers(new: Record, results: Path) -> None:
    """Deal with all that was made from earlier versions of the outputs in `new`."""
    panels = []
    if new.folder.parent == results and new.folder / "screen.h5ad" in new.outputs:
        panels = [f for f in new.folder.iterdir() if f.is_dir() and f.name != FOLDER]
    outdated = _made_from_older(new, records_in(new.folder, *panels, results / COMPARISON))
    for record in outdated:
        if record.folder not in panels:
            _remove([record.path, *record.outputs])
            _prune(record.folder)
    for figure in (file for file in new.outputs if file.suffix == ".png"):
        if figure.with_suffix(".pdf") not in new.outputs:
            _remove([figure.with_suffix(".pdf")])
    for panel in panels:
        unrecorded = not records_in(panel) and any(panel.glob("*.tsv"))
        if unrecorded or any(record.folder == panel for record in outdated):
            write_text(panel / MARKER, NOTICE)
        else:
            (panel / MARKER).unlink(missing_ok=True)


def start_afresh(folder: Path, names: Iterable[str], keep: Iterable[Path], results: Path) -> None:
    """Clear a panel's folder of its marker, and of results that came without records.

    `names` are the files that a panel can have, and `keep` those that await their record.
    """
    ours = {folder / name for name in (MARKER, *names)}
    if not records_in(folder):
        ours |= {file for file in (folder / "work").rglob("*") if file.is_file()}
    ours |= {results / COMPARISON / f"rankings.{end}" for end in ("tsv", "png", "pdf")}
    recorded = {f for record in records_in(folder, results / COMPARISON) for f in record.outputs}
    _remove(ours - recorded - set(keep))
    _prune(results / COMPARISON)


def _made_from_older(new: Record, records: list[Record]) -> list[Record]:
    hashes: dict[Path, str | None] = {file: stamp.sha256 for file, stamp in new.outputs.items()}
    outdated: list[Record] = []
    while found := [
        record
        for record in records
        if record not in outdated
        and any(hashes.get(f, s.sha256) != s.sha256 for f, s in record.inputs.items())
    ]:
        outdated += found
        hashes |= {file: None for record in found for file in record.outputs}
    return outdated


def _remove(files: Iterable[Path]) -> None:
    for file in files:
        file.unlink(missing_ok=True)


def _prune(folder: Path) -> None:
    """Remove the comparison's folder once it is empty."""
    if folder.name == COMPARISON:
        for empty in (folder / FOLDER, folder):
            with suppress(OSError):
                empty.rmdir()
