"""After a job, clear away the results that were made from an earlier version of its outputs.

None of them may pass for current. Beside the new result and in the comparison, they are removed.
The folders of other panels may have taken long, and may become current again, so after a new screen
they only get a marker file that calls them outdated.
"""

import os
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

from ..analyses import OUTDATED_MARKER
from ..files import ownership
from ..files.writing import write_text
from .records import MADE_FROM, Record, read_records

COMPARISON_FOLDER = "comparison"
NOTICE = """\
The results in this folder are outdated. They were made from another screen.h5ad than the one
that now lies above it: the data, a preprocessing setting or the code has changed since.
Run this panel again to bring them up to date, which removes this file.
"""


def clear_outdated_results(new: Record, results: Path, protected: list[Path]) -> list[str]:
    """Remove or mark all results that were made from earlier versions of a job's outputs.

    `new` is the record of that job, and the `protected` files are the user's inputs, which stay. It
    returns a sentence for each edited file that was moved aside in place of being removed.
    """
    moved = []
    comparison = results / COMPARISON_FOLDER
    panels = []
    if new.folder / "screen.h5ad" in new.outputs:
        panels = list(filter(ownership.list_workflow_files, new.folder.iterdir()))
        # A job that was killed left no record, so its tables may be those of any screen.
        if not Record.read(new.folder / MADE_FROM / "tabulate_screen.json"):
            moved += ownership.claim(new.folder, "tabulate_screen", [], protected)
    outdated = _find_outdated_records(new, read_records(new.folder, *panels, comparison))
    for record in outdated:
        if record.folder not in panels:
            moved += ownership.claim(record.folder, record.path.stem, [], protected)
    if any(record.folder == comparison for record in outdated):
        for folder in (comparison / MADE_FROM, comparison / ownership.LISTS, comparison):
            with suppress(OSError):  # it is not empty
                folder.rmdir()
    for panel in panels:
        marked = not read_records(panel) or any(record.folder == panel for record in outdated)
        moved += _set_outdated_marker(panel, marked, protected)
    if new.folder.parent / "screen.h5ad" in new.inputs:  # what remains here rests on this screen
        moved += _set_outdated_marker(new.folder, False, protected)
    return moved


def _find_outdated_records(new: Record, records: list[Record]) -> list[Record]:
    """Return those of the `records` whose jobs read another version of an output of `new`.

    The records of all jobs that follow from those are returned too.
    """
    hashes: dict[Path, str | None] = dict(new.outputs)  # None for a file that is outdated itself
    outdated: list[Record] = []
    while stale := [
        record
        for record in records
        if record not in outdated
        and any(hashes.get(file, used) != used for file, used in record.inputs.items())
    ]:
        outdated += stale
        hashes |= {file: None for record in stale for file in record.outputs}
    return outdated


def _set_outdated_marker(panel: Path, outdated: bool, protected: list[Path]) -> list[str]:
    """Put the marker file into a panel's folder if it is `outdated`, and otherwise remove it.

    It returns a sentence for the user if an edited marker was moved aside.
    """
    marker = panel / OUTDATED_MARKER
    is_new = outdated and not os.path.lexists(marker)
    # The text is always the same, so an earlier release's list can be given the hash that it lacks.
    if is_new or ownership.NOT_RECORDED in ownership.read_list(panel, "outdated").values():
        ownership.write_list(panel, "outdated", {marker: sha256(NOTICE.encode()).hexdigest()})
    if is_new:
        write_text(marker, NOTICE)
    return [] if outdated else ownership.claim(panel, "outdated", [], protected)
