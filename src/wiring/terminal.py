"""What a run says: a line for each job, and at the end the answer or the reason for its failure.

This listens to Snakemake's logger, whose records have the fields that logger plugins get.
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
from ..files.writing import size_and_time
from ..settings.changes import changes
from .job import Job
from .leftovers import COMPARISON_FOLDER
from .plan import Plan
from .records import explain_why_outdated
from .runner import ERROR_PREFIX

LOGGER = logging.getLogger("snakemake.logging")
LAUNCHER = HOME / "workflow" / "scripts" / "run_job.py"
# A headline names only the settings that decide its numbers.
NOT_IN_HEADLINES = {"shards", "figures", "download", "theory"}
REPEATS_THE_FAILURE = re.compile("Exiting because a job|At least one job did not complete")
NO_MESSAGE = "It left no message, so it crashed or was killed, by somebody or for lack of memory."


class Terminal(logging.Handler):
    """`failed` is true from an error on, until all jobs are done after all."""

    def __init__(self) -> None:
        super().__init__()
        self.failed = False
        self._interrupted = False
        self._total = 0
        self._started: set[int] = set()
        self._failures: dict[int, dict[str, Any]] = {}  # the `job_error` events of robid's jobs
        self._old_logs: dict[str, tuple[int, int] | None] = {}  # as they were before their jobs

    def listen(self) -> None:
        """From now on, hear what Snakemake logs, and of a Ctrl-C that it does not catch."""
        LOGGER.addHandler(self)
        show_traceback = sys.excepthook

        def uncaught(kind: type[BaseException], *details: Any) -> None:
            self.failed = True
            if kind is KeyboardInterrupt:
                self._interrupted = True
            else:
                show_traceback(kind, *details)

        sys.excepthook = uncaught

    def emit(self, record: logging.LogRecord) -> None:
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
        """From now on Snakemake's lists of files go only to its log file."""
        for handler in LOGGER.handlers:
            if getattr(handler, "stream", None) in (sys.stdout, sys.stderr):
                handler.addFilter(self.is_shown)

    def is_shown(self, record: logging.LogRecord) -> bool:
        """Whether the terminal shows a record. Errors it does, unless `conclude` explains them."""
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
        """Print why the run failed, each mistake once, or else its answer if that is current."""
        if self._interrupted:
            print(f"\n{ERROR_PREFIX}{INTERRUPTED}", file=sys.stderr)
        elif self.failed:
            for reason in dict.fromkeys(map(self._explain_failure, self._failures.values())):
                print(f"\n{ERROR_PREFIX}{reason}", file=sys.stderr)
        elif not any(map(explain_why_outdated, jobs)):
            _print_answer(plan, {file for job in jobs for file in job.output_files})

    def _explain_failure(self, failure: dict[str, Any]) -> str:
        """What the job itself said, and what the cluster said."""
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
    """Whether it is about the command of one of robid's jobs. Others are left to Snakemake."""
    return LAUNCHER.name in f"{record.msg} {getattr(record, 'shellcmd', '')}"


def _get_log_version(log: str) -> tuple[int, int] | None:
    with suppress(OSError):
        return size_and_time(Path(log))
    return None


def _read_last_error(log: Path) -> str:
    with suppress(OSError):
        _, marker, message = log.read_text("utf-8", "replace").rpartition(f"\n{ERROR_PREFIX}")
        return message.strip() if marker else ""
    return ""


def _print_answer(plan: Plan, outputs: set[Path]) -> None:
    """`outputs` are all files that the run was asked for, whether or not it had to make them."""
    for stored in plan.stored_screens.values():
        print(f"Note: {stored.notice}", file=sys.stderr)
    unnamed = plan.config.model_dump(include=NOT_IN_HEADLINES, exclude_defaults=True)
    if others := changes(unnamed | plan.added_settings):
        print(f"Also set: {', '.join(f'{key}={value}' for key, value in others.items())}")
    comparison = plan.invocation.results / COMPARISON_FOLDER
    texts = (file for file in sorted(outputs) if file.name in ("answer.txt", "headline.txt"))
    by_folder = {file.parent: file for file in texts}  # a report's headline replaces the answer
    for headline in sorted(by_folder.values(), key=lambda file: file.parent == comparison):
        print(f"\n{headline.read_text(encoding='utf-8')}", end="")
    if comparison / "report.html" in outputs:
        print(f"\nComparison: {comparison / 'report.html'}")
