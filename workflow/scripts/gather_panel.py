"""Find a panel's genes in the screen, sort their cells, and write them to `work/cells.npz`."""

import logging
import warnings
from contextlib import AbstractContextManager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from robid.errors import InputError, ScreenWarning, listing
from robid.panels.entry import PanelDefinition
from robid.panels.gene_files import read_gene_file
from robid.pipeline import gather_panel
from robid.screens.screen import Screen
from robid.settings.dataset import ReadOptions
from robid.study.gather import argsort_by_label
from robid.wiring.hashes import hash_file_once
from robid.wiring.job import Job
from robid.wiring.records import read_verified_hash
from robid.wiring.working_files import write_cells

if TYPE_CHECKING:
    from robid.screens.source import Source

log = logging.getLogger("robid")


def main(job: Job) -> None:
    warnings.simplefilter("always", ScreenWarning)
    warnings.showwarning = lambda message, *_: log.warning("Warning: %s", message)
    entry = read_definition(job)
    path = Path(job.input["screen"])
    with Screen.open(path) as screen:
        open_source = partial(open_verified_source, job, screen)
        gathered = gather_panel(screen, entry, open_source, leave_in_screen=True)
        for note in gathered.panel.notes[len(screen.about["notes"]) :]:
            log.warning("Panel %s: %s", entry.name, note)
        write_cells(job.output["cells"], gathered, argsort_by_label(screen), hash_file_once(path))


def read_definition(job: Job) -> PanelDefinition:
    """Return the job's panel, with its file of genes read again.

    The job's settings hold only a hash of that file's genes, which keeps them out of its record.
    """
    keys = job.settings["definition"]
    path = job.context["gene_file"]
    file = read_gene_file(Path(path), keys) if path else None
    if file and file.content_hash != keys["content"]:
        raise InputError(f"{path} changed after the run began. Run the same command again.")
    return PanelDefinition(job.settings["name"], keys, file)


def open_verified_source(
    job: Job, screen: Screen, needed: list[str]
) -> AbstractContextManager["Source"]:
    """Open the screen's source, after making sure that it is still the file that made the screen.

    `needed` are the panel's genes that the screen does not store, for the message if it is gone.
    """
    from robid.screens.download.checksums import ExpectedFile, verify_existing
    from robid.screens.source import open_source

    path = Path(job.context["source"])
    sha256 = screen.history["inputs"]["sha256"].iloc[0]
    if not path.exists():
        remedy = "Put it back"
        if job.context["is_downloaded"]:
            remedy += (
                ", or fetch it with `snakemake --cores 1 download` and the same config (with "
                "`robid run` in place of `snakemake`, if that is how you run it)"
            )
        raise InputError(f"The panel needs {listing(needed)} from {path}, which is gone. {remedy}.")
    if read_verified_hash(Path(job.context["input_records"]["source"]), path) != sha256:
        verify_existing(path, ExpectedFile(sha256=sha256))
    return open_source(path, ReadOptions(**job.settings["options"]), job.folder)
