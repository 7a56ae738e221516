"""Keep a user's edits from Snakemake, which deletes a job's outputs before it runs the job."""

import logging
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from ..files import ownership
from .job import Job
from .terminal import LOGGER, get_event


class EditKeeper(logging.Handler):
    """A log handler that moves a job's edited outputs aside when Snakemake announces the job.

    That is the last moment before they are deleted, so an edit made during a long run is kept too,
    and a job that never starts moves nothing. A cluster job is announced when it is submitted, and
    again on its node. `deletes_outputs` returns false in a dry run and under `--touch`.
    """

    def __init__(self, deletes_outputs: Callable[[], bool]) -> None:
        super().__init__()
        self._deletes_outputs = deletes_outputs
        self._outputs: dict[str, tuple[Path, list[Path]]] = {}
        LOGGER.addHandler(self)

    def watch(self, job: Job) -> None:
        """Remember the job's folder and outputs, until Snakemake announces the job.

        They are kept under the path of its record, by which the announcement is recognised.
        """
        if "record" in job.output:
            self._outputs[str(job.output["record"])] = job.folder, job.output_files

    def emit(self, record: logging.LogRecord) -> None:
        """If this log message announces a watched job, move its edited outputs aside and warn."""
        if get_event(record) != "job_info" or not self._deletes_outputs():
            return
        for name in self._outputs.keys() & set(vars(record)["output"]):
            folder, files = self._outputs[name]
            # A list of release 0.3 or 0.4 gets its hashes from the record, which is about to go.
            writer = Path(name).stem
            with suppress(OSError):  # the job will report a folder that takes no file
                ownership.write_list(folder, writer, ownership.read_list(folder, writer))
            for sentence in ownership.move_edited_aside(folder, ownership.find_jobs(folder), files):
                print(f"Warning: {sentence}", file=sys.stderr)
