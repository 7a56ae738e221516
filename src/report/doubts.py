"""What may undermine a study's results, from its tables. Each doubt names its remedy."""

from ..analyses.shared.result_tables import Findings

MANY_WITHOUT_SPAN = 0.2


def warnings_of(findings: Findings) -> list[str]:
    """Those about the screen, then those about the study."""
    return [*screen_warnings(findings), *study_warnings(findings)]


def screen_warnings(findings: Findings) -> list[str]:
    found = [
        str(message) for message in findings.optional("checks", level="warning").get("message", ())
    ]
    if differing := list(findings.optional("known_figures", outcome="differs").get("figure", ())):
        found.append(f"These differ from the known figures: {', '.join(differing)}.")
    return found


def study_warnings(findings: Findings) -> list[str]:
    placebos = findings.optional("placebo", level="warning").get("message", ())
    rows = findings.ranking.dropna(subset="note").drop_duplicates(["method", "note"])
    notes = zip(rows["method"].map(findings.labels), rows["note"], strict=True)
    unranked = [f"{name} is {note}." for name, note in notes if note.startswith("unranked")]
    return [*placebos, *filter(None, [too_few_training_cells(findings)]), *unranked]


def too_few_training_cells(findings: Findings) -> str | None:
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
