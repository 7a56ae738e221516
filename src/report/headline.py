"""A study's findings and warnings as text, for the end of a run and for a notebook."""

from textwrap import fill
from typing import Any

import pandas as pd

from ..analyses.bounds import describe_undercoverage
from ..analyses.rankings import read_informed_ranking
from ..analyses.selection import describe_unseen_term_off
from ..analyses.shared.dropped import describe_dropped
from ..analyses.shared.measurements import rows_where
from ..analyses.shared.result_tables import ResultTables
from ..analyses.shared.words import REGIME_TITLES, SELECTION_TITLES, format_number
from ..analyses.statuses import INDEFINITE_MARK, INDEFINITE_NOTE, find_inflated_errors
from ..analyses.summary import PERTURBED
from ..analyses.tasks import find_large_targets, find_leaks_without_totals
from ..errors import listing
from ..screens import is_adjusted_for
from ..screens.normalise import LARGE_SHARE
from ..study.split import MAIN_REGIMES, MAIN_ROWS
from .answers import describe_gain, describe_study, write_answers

TERMINAL_WIDTH = 100
COLUMN_WIDTH = 18
MAX_QUIET_NO_SPAN_SHARE = 0.2  # if more of the draws showed no shift, there is a warning
NOT_TUNED = "The methods were not tuned to these data, so some could do better than shown."
NOT_CHECKED = (
    "Not checked yet: whether these findings hold if the predictors truly affect the gene, or with "
    "other choices such as the scale and the number of predictors. A full run checks both."
)


def write_headline(results: ResultTables) -> str:
    """Return the text for a terminal: title, findings, warnings and a table of errors."""
    metadata = results.about
    warnings = [f"Warning: {doubt}" for doubt in list_warnings(results)]
    opening = list(filter(None, [describe_gain(results), *warnings, describe_study(results)]))
    for question, answer in write_answers(results).items():
        opening.append(f"{question}{' ' if question.endswith('?') else ': '}{answer}")
    if "claims_by_sensitivity" not in results.tables:
        opening.append(NOT_CHECKED)
    remarks = [
        *(dropped.text for dropped in describe_dropped(results) if not dropped.is_warning),
        _describe_large_targets(results),
        *describe_unseen_term_off({"": results}, results.selection),
    ]
    closing = [metadata.worded(remark) for remark in remarks if remark]
    if mark := results.mark(metadata.uninformed_methods, data=False):
        closing.append(mark)
    if changed := ", ".join(f"{key}={value}" for key, value in metadata.changed.items()):
        closing.append(f"Not at the default: {changed}")
    return "\n".join(
        [
            metadata.title,
            *(f"{wrap_paragraph(metadata.worded(text))}\n" for text in opening),
            *_format_error_table(results),
            *map(wrap_paragraph, closing),
        ]
    )


def wrap_paragraph(text: str) -> str:
    """Return the text indented and wrapped to the terminal's width, without splitting a word."""
    indents: dict[str, Any] = {"initial_indent": "  ", "subsequent_indent": "    "}
    return fill(text, TERMINAL_WIDTH, break_on_hyphens=False, break_long_words=False, **indents)


def _format_error_table(results: ResultTables) -> list[str]:
    """Return the lines of a text table of each method's mean error, by kind and regime."""
    ranking = results.ranking
    labels = {m.name: results.about.worded(m.label) for m in results.about.uninformed_methods}
    first = max(len("Mean squared"), *map(len, labels.values()))
    perturbed = map(results.about.worded, PERTURBED.values())

    def line(name: str, cells: list[str], width: int = COLUMN_WIDTH) -> str:
        """Return one line of the table, with its cells padded to `width`."""
        return f"  {name:<{first}}  " + "".join(cell.ljust(width) for cell in cells).rstrip()

    lines = [
        line("Mean squared", [f"{gene} is perturbed" for gene in perturbed], 2 * COLUMN_WIDTH),
        line("test error", [REGIME_TITLES[regime] for regime in MAIN_REGIMES] * len(PERTURBED)),
    ]
    driven_up = find_inflated_errors(results, results.selection)
    for name, label in labels.items():
        errors = rows_where(ranking, method=name).set_index(["kind", "regime"])["mse"]
        cells = []
        for group in MAIN_ROWS:
            mark = INDEFINITE_MARK if (name, *group) in driven_up else ""
            cells.append(format_number(errors[group]) + mark or "-")
        lines.append(line(label, cells))
    settings = results.about.settings
    source = "one perturbation" if settings.train_on == "each" else "each training perturbation"
    tuned = f"The methods were tuned, with {SELECTION_TITLES[results.selection]}."
    design = (
        f"Each fit was trained on the control cells and {settings.training_cells} cells of "
        f"{source}. {NOT_TUNED if results.selection == 'fixed' else tuned}"
    )
    lines.append(wrap_paragraph(results.about.worded(design)))
    return [*lines, f"  {INDEFINITE_NOTE}"] if driven_up else lines


def list_warnings(results: ResultTables) -> list[str]:
    """Return all warnings: first those about the screen, and then those about the study."""
    return [*list_screen_warnings(results), *list_study_warnings(results)]


def list_screen_warnings(results: ResultTables) -> list[str]:
    """Return a warning for each failed check of the screen, and one if known figures differ.

    A check is left out if the study adjusts for the covariate that it warns of.
    """
    failed = map(str, results.list_column("checks", "message", level="warning"))
    warnings = [text for text in failed if not is_adjusted_for(text, results.about.settings.adjust)]
    if differing := results.list_column("known_figures", "figure", outcome="differs"):
        warnings.append(f"These differ from the known figures: {', '.join(differing)}.")
    return warnings


def list_study_warnings(results: ResultTables) -> list[str]:
    """Return the warnings on the panel, leaks, placebos, draws, bounds and unranked methods."""
    doubts = [
        results.about.panel_notice,
        _describe_leaks_without_totals(results),
        *results.list_column("placebo", "message", level="warning"),
        *(dropped.text for dropped in describe_dropped(results) if dropped.is_warning),
        advise_on_training_cells(results),
        *describe_undercoverage(results),
        *_describe_unranked(results),
    ]
    return [doubt for doubt in doubts if doubt]


def _describe_large_targets(results: ResultTables) -> str:
    """Return a sentence on the targets that were left out of their predictors' totals, if any."""
    if not (symbols := find_large_targets(results)):
        return ""
    return (
        f"A gene with over {LARGE_SHARE:.0%} of the counts would show in its predictors through "
        f"each cell's total, so they were scaled by totals without it: {listing(symbols)}."
    )


def _describe_leaks_without_totals(results: ResultTables) -> str:
    """Return a warning on the targets whose leak was inferred from the logs, if any."""
    if not (symbols := find_leaks_without_totals(results)):
        return ""
    return (
        f"The predictors of {listing(symbols)} were rescaled, to correct a leak through each "
        "cell's total. Such a gene falls where the sum of the other genes rises, as a large gene "
        "does in logs that were scaled to one total before some genes were removed. Its "
        "predictors would give it away, so they were divided by that sum. With the raw counts "
        "the correction is exact. If the values are no logs of counts at all, centre them and set "
        "`values: normalised`, and they are left alone."
    )


def _describe_unranked(results: ResultTables) -> list[str]:
    """Return a sentence for each method that has no errors because some of its fits are missing."""
    lacks_fits = results.table("failures")["method"]
    ranking = pd.concat([results.ranking, read_informed_ranking(results)])
    rows = ranking.groupby("method", sort=False).agg({"n_targets": "sum", "note": "first"})
    notes = rows["note"][rows.index.isin(lacks_fits) & (rows["n_targets"] == 0)]
    return [f"{results.method_labels[name]} is {note}." for name, note in notes.items()]


def advise_on_training_cells(results: ResultTables) -> str | None:
    """Return a warning if training showed no shift in many draws, and otherwise None.

    It suggests a larger `training_cells`, or says that the perturbations have no cells to spare.
    Results that do not record their numbers of cells get no warning.
    """
    draws = results.table("draws")
    share = results.no_span_share
    if share <= MAX_QUIET_NO_SPAN_SHARE or draws["available_cells"].isna().all():
        return None
    without_span = rows_where(draws, span_rank=0)
    now = results.about.settings.training_cells
    times = (without_span["available_cells"] / without_span["training_cells"]).median()
    fact = (
        f"With {now} training cells of a perturbation, the predictors did not visibly shift in "
        f"{share:.0%} of the random draws of those cells"
    )
    if now == "all" or times < 3:
        return (
            f"{fact}. Those perturbations are weak, and have too few cells to train on more and "
            "still be tested."
        )
    more = int(int(now) * min(times / 2, 10))  # at least half of the cells stay for the test
    return f"{fact}, which may hide a result. There are more cells, so try `training_cells={more}`."
