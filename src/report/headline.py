"""The answer as plain text, for the end of a run and for a notebook."""

from textwrap import fill

from ..analyses.shared.measurements import rows_where
from ..analyses.shared.result_tables import Findings
from ..analyses.shared.words import KIND_TITLES, REGIME_TITLES, SELECTION_TITLES, number
from ..analyses.summary import sentences
from ..study.groups import MAIN_REGIMES
from .doubts import warnings_of

WIDTH, COLUMN = 100, 18


def headline(findings: Findings) -> str:
    about = findings.about
    doubts = [f"Warning: {doubt}" for doubt in warnings_of(findings)]
    answers = [f"{q}{'' if q.endswith('?') else ':'} {a}" for q, a in sentences(findings).items()]
    changed = ", ".join(f"{key}={value}" for key, value in about.changed.items())
    closing = [
        findings.mark(about.plain_methods, simulated=False),
        changed and f"Not at the default: {changed}",
    ]
    lines = [about.title, *map(_wrapped, [*doubts, *answers]), "", *_errors(findings)]
    return "\n".join([*lines, *map(_wrapped, filter(None, closing))])


def _wrapped(text: str) -> str:
    return fill(
        text,
        WIDTH,
        initial_indent="  ",
        subsequent_indent="    ",
        break_on_hyphens=False,
        break_long_words=False,
    )


def _errors(findings: Findings) -> list[str]:
    """Each method's mean error under both kinds of shift."""
    ranking, labels = findings.ranking, {m.name: m.label for m in findings.about.plain_methods}
    first = max(len("Mean error"), *map(len, labels.values()))

    def line(name: str, cells: list[str], width: int = COLUMN) -> str:
        return f"  {name:<{first}}  " + "".join(cell.ljust(width) for cell in cells).rstrip()

    lines = [
        line("Mean error", list(KIND_TITLES.values()), 2 * COLUMN),
        line("", [REGIME_TITLES[regime] for regime in MAIN_REGIMES] * len(KIND_TITLES)),
    ]
    for name, label in labels.items():
        errors = rows_where(ranking, method=name).set_index(["kind", "regime"])["mse"]
        lines.append(
            line(label, [number(errors[k, r]) or "-" for k in KIND_TITLES for r in MAIN_REGIMES])
        )
    return [
        *lines,
        f"  {len(findings.table('tasks'))} targets, {SELECTION_TITLES[findings.selection]}.",
    ]
