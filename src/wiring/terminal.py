"""What a run says: a line for each job, and then the answer or one error."""

import logging
import shutil
import sys
from collections.abc import Collection
from pathlib import Path

from ..settings.changes import changes
from .leftovers import COMPARISON
from .origins import record_origins
from .plan import Plan

ERRORS = Path("logs/errors")
# A headline names only the settings that decide its numbers.
NOT_IN_HEADLINES = {"shards", "figures", "download", "theory"}


class Brief(logging.Filter):
    """For the terminal alone: Snakemake's own log keeps its lists of files."""

    def __init__(self) -> None:
        super().__init__()
        self.started, self.total = 0, 0
        self.failed: list[str] = []

    def filter(self, record: logging.LogRecord) -> bool:
        event, message = str(getattr(record, "event", "")).lower(), str(record.msg)
        if event.endswith("run_info"):
            self.total = getattr(record, "stats", {}).get("total", 0)
        elif event.endswith("job_info"):
            self.started += 1
            words = [
                getattr(record, "rule_name", ""),
                *dict(getattr(record, "wildcards", {})).values(),
            ]
            print(f"[{self.started}/{self.total}]", *words, file=sys.stderr)
        elif event.endswith("job_error"):
            self.failed += getattr(record, "log", ())
        elif record.levelno >= logging.WARNING:
            # What follows a failed job only repeats that it failed.
            return not (self.failed or "CalledProcessError" in message)
        return message.startswith(("Nothing to be done", "Terminating", "Will exit"))


def before_run(plan: Plan) -> None:
    shutil.rmtree(ERRORS, ignore_errors=True)
    record_origins(plan.origins, plan.invocation.results)


def after_success(plan: Plan, outputs: Collection[Path]) -> None:
    """`outputs` are all files that the run was asked for, whether or not it had to make them."""
    for stored in plan.stored.values():
        print(f"Note: {stored.notice}", file=sys.stderr)
    if others := changes(plan.config.model_dump(include=NOT_IN_HEADLINES, exclude_defaults=True)):
        print(f"Also set: {', '.join(f'{key}={value}' for key, value in others.items())}")
    for headline in sorted(f for f in outputs if f.name == "headline.txt" and f.exists()):
        print(f"\n{headline.read_text(encoding='utf-8')}", end="")
    if (comparison := plan.invocation.results / COMPARISON / "rankings.tsv") in outputs:
        print(f"\nComparison: {comparison}")


def after_failure(failed_logs: list[str]) -> None:
    """A user's mistake is shown once, however many jobs it stopped."""
    messages = sorted({path.read_text(encoding="utf-8") for path in ERRORS.glob("*.txt")})
    if failed_logs and not messages:
        messages = [
            f"A job crashed, or was killed, perhaps for lack of memory. See {failed_logs[0]}, "
            "and run again: finished jobs are kept."
        ]
    for message in messages:
        print(f"\nError: {message}", file=sys.stderr)
