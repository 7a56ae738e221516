"""When a result changes, nothing that was made from the old one may pass for current.

Beside the new result and in the comparison, such files are removed. The folders of other panels
may have taken long, and may become current again, so they are only marked.
"""

from contextlib import suppress
from pathlib import Path

from ..analyses import MARKER, panel_files
from ..files import ownership
from ..files.writing import write_text
from .job import Job
from .records import FOLDER, Record, records_in

COMPARISON = "comparison"
NOTICE = """\
The results in this folder are outdated. They were made from another screen.h5ad than the one
that now lies above it: the data, a preprocessing setting or the code has changed since.
Run this panel again to bring them up to date, which removes this file.
"""


def retire_leftovers(new: Record, job: Job) -> None:
    """Deal with all that was made from earlier versions of the outputs in `new`."""
    comparison, panels = Path(job.results, COMPARISON), []
    if new.folder / "screen.h5ad" in new.outputs:
        panels = [folder for folder in new.folder.iterdir() if ownership.has_results(folder)]
    outdated = _made_from_older(new, records_in(new.folder, *panels, comparison))
    for record in outdated:
        if record.folder not in panels:
            ownership.remove(record.folder, [record.path, *record.outputs], job.protected)
            ownership.claim(record.folder, record.path.stem, [], job.protected)
    if any(record.folder == comparison for record in outdated):
        _remove_if_empty(comparison)
    for panel in panels:
        marked = not records_in(panel) or any(record.folder == panel for record in outdated)
        _mark(panel, marked, job)


def start_afresh(job: Job) -> None:
    """For a panel's first job: unmark its folder, and clear what an earlier release left in it."""
    folder, comparison = job.folder, Path(job.results, COMPARISON)
    _mark(folder, False, job)
    if ownership.is_from_earlier_release(folder):
        working = [file for name in ("work", FOLDER) for file in (folder / name).rglob("*.*")]
        results = [folder / name for name in panel_files()]
        ownership.take_over(folder, [*results, *filter(Path.is_file, working)], job.protected)
    if ownership.is_from_earlier_release(comparison):
        names = ["rankings.tsv", "rankings.png", "rankings.pdf", f"{FOLDER}/comparison.json"]
        ownership.take_over(comparison, [comparison / name for name in names], job.protected)
        _remove_if_empty(comparison)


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


def _mark(panel: Path, outdated: bool, job: Job) -> None:
    marker = panel / MARKER
    if not outdated:
        ownership.remove(panel, [marker], job.protected)
        ownership.claim(panel, "outdated", [], job.protected)
    elif not ownership.foreign(panel, [marker]):
        ownership.claim(panel, "outdated", [marker], job.protected)
        write_text(marker, NOTICE)


def _remove_if_empty(folder: Path) -> None:
    for empty in (folder / FOLDER, folder / ownership.CLAIMS, folder):
        with suppress(OSError):
            empty.rmdir()
