"""Run one job in this process: keep its log, do its stage, and record what it made."""

import errno
import json
import logging
import sys
from importlib import import_module
from pathlib import Path

from ..errors import InputError
from ..files import write_text
from .job import Job
from .recording import recording

SYSTEM_ERRORS = {
    errno.EACCES: "Fix the permissions",
    errno.ENOSPC: "Free some disk space",
    errno.EDQUOT: "Free some quota",
}


def main(log_path: Path) -> int:
    """Run the job on standard input. A user's mistake is left in a file, to be shown once."""
    job = Job(**json.load(sys.stdin))
    log = logging.getLogger("robid")
    log.setLevel(logging.INFO)
    log.propagate = False
    terminal = logging.StreamHandler(sys.stderr)
    log.handlers = [logging.FileHandler(log_path, "w", encoding="utf-8"), terminal]
    try:
        run(job)
    except KeyboardInterrupt:
        return 130
    except Exception as error:
        log.removeHandler(terminal)
        log.exception("The job failed.")
        remedy = SYSTEM_ERRORS.get(getattr(error, "errno", None) or 0)
        if not (isinstance(error, InputError) or remedy):
            raise
        message = f"{error}. {remedy} and run again." if remedy else str(error)
        write_text(Path(job.context["errors"], f"{'.'.join(log_path.parts[1:])}.txt"), message)
        return 1
    return 0


def run(job: Job) -> None:
    module, name = job.stage.split(":")
    stage = getattr(import_module(f".{module}", __package__), name)
    with recording(*[job] * ("record" in job.output)):  # a supplied file has a receipt instead
        stage(job)
