"""The answer and the doubts as plain text, for the end of a run and for a notebook."""

from textwrap import fill

from ..analyses.shared.measurements import rows_where
from ..analyses.shared.result_tables import ResultTables
from ..analyses.shared.words import KIND_TITLES, REGIME_TITLES, SELECTION_TITLES, number
from ..analyses.summary import sentences
from ..study.split import MAIN_REGIMES

WIDTH, COLUMN = 100, 18
MANY_WITHOUT_SPAN = 0.2


def headline(findings: ResultTables) -> str:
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


def _errors(findings: ResultTables) -> list[str]:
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


def warnings_of(findings: ResultTables) -> list[str]:
    """Those about the screen, then those about the study."""
    return [*screen_warnings(findings), *study_warnings(findings)]


def screen_warnings(findings: ResultTables) -> list[str]:
    found = [
        str(message) for message in findings.optional("checks", level="warning").get("message", ())
    ]
    if differing := list(findings.optional("known_figures", outcome="differs").get("figure", ())):
        found.append(f"These differ from the known figures: {', '.join(differing)}.")
    return found


def study_warnings(findings: ResultTables) -> list[str]:
    placebos = findings.optional("placebo", level="warning").get("message", ())
    rows = findings.ranking.dropna(subset="note").drop_duplicates(["method", "note"])
    notes = zip(rows["method"].map(findings.method_labels), rows["note"], strict=True)
    unranked = [f"{name} is {note}." for name, note in notes if note.startswith("unranked")]
    return [*placebos, *filter(None, [too_few_training_cells(findings)]), *unranked]


def too_few_training_cells(findings: ResultTables) -> str | None:
    """If many draws have no span, and their perturbations have cells to spare."""
    draws = findings.table("draws")
    blind = draws[draws["span_rank"] == 0]
    if len(blind) < MANY_WITHOUT_SPAN * len(draws) or "available_cells" not in draws:
        return None
    now, times = (
        findings.about.settings.training_cells,
        (blind["available_cells"] / blind["training_cells"]).median(),
    )
    if now == "all" or times < 3:
        return None
    more = int(now * min(times / 2, 10))  # at least half of the cells stay for the test
    return (
        f"Training showed no shift in {len(blind) / len(draws):.0%} of the draws, which may hide a "
        f"result. More cells are to be had: try `training_cells={more}`."
    )
