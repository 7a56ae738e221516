"""Run one job in this process: keep its log, call its script, and record what it made."""

import json
import logging
import os
import runpy
import sys
import traceback
from collections.abc import Iterable, Mapping
from pathlib import Path

from ..errors import explain_without_traceback
from ..files import ownership
from ..files.paths import HOME, ensure_a_cache, relative_to_run_folder
from ..terms import worded
from .hashes import hash_file_once
from .job import Job, find_library_versions, flatten_paths
from .leftovers import clear_outdated_results
from .loaded_files import watch_loaded_files
from .records import Record

ERROR_PREFIX = "Error: "  # starts the last message in the log of a job that failed
THREAD_LIMITS = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
)


class _TermsFormatter(logging.Formatter):
    """A log formatter that puts a dataset's own words, such as "sensor", in place of ours."""

    def __init__(self, terms: Mapping[str, str]) -> None:
        super().__init__()
        self.terms = terms

    def formatMessage(self, record: logging.LogRecord) -> str:
        return worded(super().formatMessage(record), self.terms)


def main(script: str, log_file: str = "") -> int:
    """Run the job whose JSON is on standard input, and return the exit status.

    The job's notes go to the terminal and to `log_file`. An error goes to the end of the log, where
    the main process finds it.
    """
    job = Job(**json.load(sys.stdin))
    # A job spends its threads on processes. With one BLAS thread each, results are the same to the
    # last bit however many there are.
    os.environ.update(dict.fromkeys(THREAD_LIMITS, "1"))
    logging.raiseExceptions = False  # a full disk would add a traceback to each note
    log = logging.getLogger("robid")
    log.setLevel(logging.INFO)
    log.propagate = False

    def log_to(handler: logging.Handler) -> None:
        handler.setFormatter(_TermsFormatter(job.terms))
        log.addHandler(handler)

    log_to(logging.StreamHandler(sys.stderr))
    try:
        if log_file:
            Path(log_file).write_bytes(b"")
            log_to(logging.FileHandler(log_file, encoding="utf-8"))
        ensure_a_cache()
        run_script(script, job)
    except Exception as error:
        message = ERROR_PREFIX + _explain_error(error, script, job, log_file)
        ending = f"The job failed.\n{traceback.format_exc()}{message}\n"
        try:  # the run shows the message at its end, once for all jobs that it stopped
            with Path(log_file).open("a", encoding="utf-8", errors="backslashreplace") as file:
                file.write(ending)
        except OSError:  # the rule has no log, or the disk no room for it
            print(message if explain_without_traceback(error) else ending, file=sys.stderr)
        return 1
    return 0


def _explain_error(error: Exception, script: str, job: Job, log_file: str) -> str:
    """Return the message that tells the user why the job failed.

    Bad input has its own message. For any other error it says where the traceback is and, if the
    script itself asked for a name that does not exist, what its `job` offers.
    """
    if message := explain_without_traceback(error):
        return message
    text = f"{type(error).__name__}: {error}. The traceback is in {log_file or 'the terminal'}."
    in_script = traceback.extract_tb(error.__traceback__)[-1].filename.endswith(script)
    if in_script and isinstance(error, KeyError | AttributeError | NameError):
        parts = ("input", "output", "wildcards", "settings", "context")
        offered = ", ".join(f"job.{part}{list(getattr(job, part))}" for part in parts)
        text += f" A script's `main(job)` gets what its rule names: {offered}."
    return text


def run_script(script: str, job: Job) -> None:
    """Call the script's `main(job)`, and keep the books around it.

    The job's outputs are put on robid's list of its own files. If the script succeeds, the results
    that it has outdated are cleared away, and its record is written last.
    """
    path = HOME / "workflow" / script
    if "record" not in job.output:  # the script writes an input file's record itself
        runpy.run_path(str(path))["main"](job)
        return
    protected = flatten_paths(job.users_files)
    writer = job.record.stem
    _warn_of(ownership.claim(job.folder, writer, [*job.output_files, job.record], protected))
    inputs = {file: hash_file_once(file) for file in job.input_files}
    watched = watch_loaded_files()
    try:
        runpy.run_path(str(path))["main"](job)
    finally:  # also after a failure, so that a file which the user puts there is not taken for ours
        written = {file: hash_file_once(file) for file in job.output_files if file.is_file()}
        ownership.write_list(job.folder, writer, written | {job.record: ownership.ANY_CONTENT})
    own_name = relative_to_run_folder(path)  # the script itself is covered by its fingerprint
    loaded = {name: state for name, state in watched.items() if name != own_name}
    outputs = {file: hash_file_once(file) for file in job.output_files}
    record = Record(job.record, job.made_with, inputs, outputs, loaded, find_library_versions())
    _warn_of(clear_outdated_results(record, Path(job.results), protected))
    record.write()


def _warn_of(moved_files: Iterable[str]) -> None:
    """Log each sentence about an edited file that was moved aside, as a warning."""
    for sentence in moved_files:
        logging.getLogger("robid").warning("Warning: %s", sentence)
