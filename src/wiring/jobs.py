"""Logs and errors of a workflow job. A user's mistake is shown once, when the run ends."""

import logging
import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ..errors import InputError
from ..files import write_text

ERRORS = Path("logs/errors")
SYSTEM_ERRORS = {13: "Fix the permissions", 28: "Free some disk space", 122: "Free some quota"}


@contextmanager
def running(snakemake: Any) -> Iterator[None]:
    """Send the library's messages to the terminal and to the job's log."""
    for variable in ("NUMBA_NUM_THREADS", "ARROW_IO_THREADS"):  # Snakemake caps BLAS itself
        os.environ[variable] = str(snakemake.threads)
    log_path = Path(snakemake.log[0])
    log = logging.getLogger("robid")
    log.setLevel(logging.INFO)
    log.propagate = False
    terminal = logging.StreamHandler(sys.stderr)
    log.handlers = [logging.FileHandler(log_path, "w", encoding="utf-8"), terminal]
    try:
        yield
    except Exception as error:
        log.removeHandler(terminal)
        log.exception("The job failed.")
        remedy = SYSTEM_ERRORS.get(getattr(error, "errno", None) or 0)
        if not (isinstance(error, InputError) or remedy):
            raise
        message = f"{error}. {remedy} and run again." if remedy else str(error)
        write_text(ERRORS / f"{'.'.join(log_path.parts[1:])}.txt", message)
        raise SystemExit(1) from None


def forget_errors() -> None:
    shutil.rmtree(ERRORS, ignore_errors=True)


def show_errors() -> None:
    for message in sorted({path.read_text(encoding="utf-8") for path in ERRORS.glob("*.txt")}):
        print(f"\nError: {message}\n", file=sys.stderr)


def show_headlines(paths: list[str], since: float) -> None:
    """Print the summaries that this run wrote."""
    for path in map(Path, paths):
        if path.exists() and path.stat().st_mtime >= since:
            print(f"\n{path.read_text(encoding='utf-8')}")
