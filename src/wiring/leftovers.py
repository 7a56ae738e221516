"""When a result changes, nothing that was made from the old one may pass for current.

Beside the new result and in the comparison, such files are removed. The folders of other panels
may have taken long, and may become current again, so they are only marked.
"""

import os
from contextlib import suppress
from pathlib import Path

from ..analyses import MARKER
from ..files import ownership
from ..files.writing import write_text
from .records import FOLDER, Record, records_in

COMPARISON = "comparison"
NOTICE = """\
The results in this folder are outdated. They were made from another screen.h5ad than the one
that now lies above it: the data, a preprocessing setting or the code has changed since.
Run this panel again to bring them up to date, which removes this file.
"""


def retire_leftovers(new: Record, results: Path, protected: list[Path]) -> None:
    """Deal with all that was made from earlier versions of the outputs in `new`."""
    comparison = results / COMPARISON
    panels = []
    if new.folder / "screen.h5ad" in new.outputs:
        panels = [folder for folder in new.folder.iterdir() if ownership.listed_by_jobs(folder)]
    outdated = _made_from_older(new, records_in(new.folder, *panels, comparison))
    for record in outdated:
        if record.folder not in panels:
            ownership.claim(record.folder, record.path.stem, [], protected)
    if any(record.folder == comparison for record in outdated):
        for folder in (comparison / FOLDER, comparison / ownership.LISTS, comparison):
            with suppress(OSError):  # it is not empty
                folder.rmdir()
    for panel in panels:
        marked = not records_in(panel) or any(record.folder == panel for record in outdated)
        _mark(panel, marked, protected)
    if new.folder.parent / "screen.h5ad" in new.inputs:  # what remains here rests on this screen
        _mark(new.folder, False, protected)


def _made_from_older(new: Record, records: list[Record]) -> list[Record]:
    hashes: dict[Path, str | None] = {file: stamp.sha256 for file, stamp in new.outputs.items()}
    outdated: list[Record] = []
    while stale := [
        record
        for record in records
        if record not in outdated
        and any(
            hashes.get(file, stamp.sha256) != stamp.sha256 for file, stamp in record.inputs.items()
        )
    ]:
        outdated += stale
        hashes |= {file: None for record in stale for file in record.outputs}
    return outdated


def _mark(panel: Path, outdated: bool, protected: list[Path]) -> None:
    marker = panel / MARKER
    if not outdated:
        ownership.claim(panel, "outdated", [], protected)
    elif not os.path.lexists(marker):
        ownership.claim(panel, "outdated", [marker], protected)
        write_text(marker, NOTICE)
