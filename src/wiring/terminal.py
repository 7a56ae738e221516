"""What a run prints: a line for each job, and at the end the answer or the reason for its failure.

It listens to Snakemake's logger, whose messages have the fields that logger plugins get. In this
file, a `record` is such a message.
"""

import logging
import re
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from ..errors import INTERRUPTED
from ..files.paths import HOME
from ..files.writing import read_size_and_time
from ..settings.changes import flatten_settings
from .job import Job
from .leftovers import COMPARISON_FOLDER
from .plan import Plan
from .records import explain_why_outdated
from .runner import ERROR_PREFIX

LOGGER = logging.getLogger("snakemake.logging")
LAUNCHER = HOME / "workflow" / "scripts" / "run_job.py"
# A headline names only the settings that decide its numbers. Changes of these are printed apart.
NOT_IN_HEADLINES = {"shards", "figures", "download", "theory"}
REPEATS_THE_FAILURE = re.compile("Exiting because a job|At least one job did not complete")
NO_MESSAGE = "It left no message, so it either crashed or was killed, perhaps for lack of memory."


class Terminal(logging.Handler):
    """A log handler that follows a run's progress and failures, and prints them for the user.

    `failed` becomes true with the first error, and false again if all jobs finish after all.
    """

    def __init__(self) -> None:
        super().__init__()
        self.failed = False
        self._interrupted = False
        self._total = 0
        self._started: set[int] = set()
        self._failures: dict[int, dict[str, Any]] = {}  # the `job_error` events of robid's jobs
        self._old_logs: dict[str, tuple[int, int] | None] = {}  # as they were before their jobs

    def listen(self) -> None:
        """Start to follow Snakemake's log, and the errors and Ctrl-C that it does not catch."""
        LOGGER.addHandler(self)
        show_traceback = sys.excepthook

        def uncaught(kind: type[BaseException], *details: Any) -> None:
            """Note that the run failed, and print the traceback unless Ctrl-C was the cause."""
            self.failed = True
            if kind is KeyboardInterrupt:
                self._interrupted = True
            else:
                show_traceback(kind, *details)

        sys.excepthook = uncaught

    def emit(self, record: logging.LogRecord) -> None:
        """Update what is known of the run's jobs and failures from one of Snakemake's messages."""
        event = get_event(record)
        fields = vars(record)
        if event == "run_info":
            self._total = fields.get("stats", {}).get("total", 0)
        elif event == "job_info":
            self._old_logs |= {log: _get_log_version(log) for log in fields.get("log", ())}
        elif str(record.msg).startswith("Terminating processes on user request"):
            self._interrupted = True
        elif event == "job_finished":
            self._failures.pop(fields.get("job_id", -1), None)  # a second attempt succeeded
        elif event == "progress" and fields["done"] == fields["total"]:
            self.failed = False
        elif record.levelno >= logging.ERROR:
            self.failed = True
            if event == "job_error" and _is_about_robid_job(record):
                self._failures[fields["jobid"]] = fields

    def shorten(self) -> None:
        """Filter Snakemake's output to the terminal by `is_shown`. Its log file stays complete."""
        for handler in LOGGER.handlers:
            if getattr(handler, "stream", None) in (sys.stdout, sys.stderr):
                handler.addFilter(self.is_shown)

    def is_shown(self, record: logging.LogRecord) -> bool:
        """Return whether the terminal should show this message of Snakemake's.

        In place of a job's announcement it prints one short line. Warnings and errors are shown,
        except for those that `conclude` will explain.
        """
        if get_event(record) == "job_info":
            job = vars(record)
            self._started.add(job["jobid"])
            title = " ".join([job["rule_name"], *dict(job["wildcards"]).values()])
            print(f"[{len(self._started)}/{self._total}] {title}", file=sys.stderr)
            return False
        if record.levelno < logging.WARNING:
            return str(record.msg).startswith(("Terminating", "Will exit", "Trying to restart"))
        return not (_is_about_robid_job(record) or REPEATS_THE_FAILURE.search(str(record.msg)))

    def conclude(self, plan: Plan, jobs: Sequence[Job]) -> None:
        """Print each reason why the run failed, or else its answer if all jobs are current."""
        if self._interrupted:
            print(f"\n{ERROR_PREFIX}{INTERRUPTED}", file=sys.stderr)
        elif self.failed:
            for reason in dict.fromkeys(map(self._explain_failure, self._failures.values())):
                print(f"\n{ERROR_PREFIX}{reason}", file=sys.stderr)
        elif not any(map(explain_why_outdated, jobs)):
            _print_answer(plan, {file for job in jobs for file in job.output_files})

    def _explain_failure(self, failure: dict[str, Any]) -> str:
        """Return why a job failed: the last error in its log, and what the cluster reported."""
        # A job that never started has no log, or that of an earlier run.
        versions = {log: _get_log_version(log) for log in failure.get("log", ())}
        logs = [log for log, now in versions.items() if now not in (None, self._old_logs.get(log))]
        own = _read_last_error(Path(logs[0])) if logs else ""
        clusters = failure.get("rule_msg") or ""
        if own and not clusters:
            return own
        reason = f"{own} {clusters}".strip() or NO_MESSAGE
        remedy = f"See {', '.join(logs) or 'above'}, and run again: finished jobs are kept."
        return f"The job {failure['rule_name']} failed. {reason} {remedy}"


def get_event(record: logging.LogRecord) -> str:
    """Return the name of Snakemake's event, such as "job_info", or an empty text."""
    return str(getattr(getattr(record, "event", ""), "value", ""))


def _is_about_robid_job(record: logging.LogRecord) -> bool:
    """Return whether a log message names the command of one of robid's jobs, and not a user's."""
    return LAUNCHER.name in f"{record.msg} {getattr(record, 'shellcmd', '')}"


def _get_log_version(log: str) -> tuple[int, int] | None:
    """Return a log file's size and time, or None if it is missing.

    Comparing them before and after a job shows whether that job wrote the log.
    """
    with suppress(OSError):
        return read_size_and_time(Path(log))
    return None


def _read_last_error(log: Path) -> str:
    """Return the text after the last "Error: " in a job's log, or "" if there is none."""
    with suppress(OSError):
        _, marker, message = log.read_text("utf-8", "replace").rpartition(f"\n{ERROR_PREFIX}")
        return message.strip() if marker else ""
    return ""


def _print_answer(plan: Plan, outputs: set[Path]) -> None:
    """Print what a successful run ends on: notes, and the answer of each part that it ran.

    `outputs` are all files that the run was asked for, whether or not it had to make them.
    """
    for stored in plan.stored_screens.values():
        print(f"Note: {stored.notice}", file=sys.stderr)
    unnamed = plan.config.model_dump(include=NOT_IN_HEADLINES, exclude_defaults=True)
    if others := flatten_settings(unnamed | plan.added_settings):
        print(f"Also set: {', '.join(f'{key}={value}' for key, value in others.items())}")
    comparison = plan.invocation.results / COMPARISON_FOLDER
    texts = (file for file in sorted(outputs) if file.name in ("answer.txt", "headline.txt"))
    by_folder = {file.parent: file for file in texts}  # a report's headline replaces the answer
    places = {plan.invocation.results / "theory": -1, comparison: 1}  # the studies come between
    for headline in sorted(by_folder.values(), key=lambda file: places.get(file.parent, 0)):
        print(f"\n{headline.read_text(encoding='utf-8')}", end="")
    if comparison / "report.html" in outputs:
        print(f"\nComparison: {comparison / 'report.html'}")
