"""What a run says when it ends. A user's mistake is shown once, and last."""

import shutil
import sys
from pathlib import Path

from ..analyses.names import MARKER
from .origins import record_origins
from .plan import Plan

ERRORS = Path("logs/errors")


def before_run(plan: Plan) -> None:
    shutil.rmtree(ERRORS, ignore_errors=True)
    record_origins(plan.origins, plan.invocation.results)


def after_run(plan: Plan, succeeded: bool) -> None:
    for stored in plan.stored.values():
        print(f"Note: {stored.notice}", file=sys.stderr)
    for message in sorted({path.read_text(encoding="utf-8") for path in ERRORS.glob("*.txt")}):
        print(f"\nError: {message}\n", file=sys.stderr)
    for dataset, panel in plan.studies if succeeded else ():
        headline = plan.invocation.results / dataset / panel / "headline.txt"
        if headline.exists() and not headline.with_name(MARKER).exists():
            print(f"\n{headline.read_text(encoding='utf-8')}")
