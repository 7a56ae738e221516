"""The stages of a study, in order. The workflow's scripts and `run_study` both call these.

    gather_panel → choose_predictors ┬ split_shifts ┬ score_fits → rank_methods ┬ summarise
                                     ├ fit_methods ─┘                           │   → write_report
                                     └ rank_side_studies ───────────────────────┘

The stages from the split to the ranks take any share of the experiments, and their splits and fits
in the same order. A stage imports what only it needs, because every job pays for its imports.
"""

from __future__ import annotations

from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import starmap
from typing import TYPE_CHECKING

from .methods.registry import ConfiguredMethod
from .settings.config import Figures
from .settings.study import Scoring, Splitting
from .study.experiment import Experiment
from .study.fitting import Fits, fit_batch, in_batches
from .study.selection import Scores, choose_all, keep_fixed, score
from .study.split import Split, split

if TYPE_CHECKING:
    from .analyses.shared.measurements import StudyMeasurements, Table
    from .analyses.shared.metadata import StudyMetadata
    from .analyses.shared.result_tables import ResultTables
    from .analyses.shared.rows import Rows
    from .panels.entry import PanelDefinition
    from .screens.screen import Screen
    from .study.cells import Cells
    from .study.gather import PanelCells, SourceOpener
    from .study.tasks import Orders, Tasks


def gather_panel(
    screen: Screen, entry: PanelDefinition, open_source: SourceOpener, leave_in_screen: bool = False
) -> PanelCells:
    """The panel's genes and their cells. Genes that the screen reads quickly may be left in it."""
    from .panels.panel import resolve_panel
    from .study.gather import PanelCells, covariates_of, gather, perturbations_of

    panel = resolve_panel(entry, screen)
    columns = screen.columns_by_gene(panel.symbols) if leave_in_screen else {}
    values = gather(screen, panel, open_source, spared=columns)
    return PanelCells(panel, perturbations_of(screen), covariates_of(screen), values, columns)


def choose_predictors(cells: Cells, targets: Iterable[str], adjust: Sequence[str]) -> Orders:
    """Each target's candidate predictors, the best first."""
    from .study.lasso import order_predictors

    return order_predictors(cells, targets, tuple(adjust))


def split_shifts(experiments: Iterable[Experiment], rule: Splitting) -> Iterator[Split]:
    """For each experiment, the overlap and the regime of its test shifts."""
    return (split(experiment, rule) for experiment in experiments)


def fit_methods(
    experiments: Iterable[Experiment], methods: Sequence[ConfiguredMethod], sample: Container[str]
) -> Iterator[dict[str, Fits]]:
    """For each experiment, the fits of each method. The slowest runs only on the `sample`."""
    for batch in in_batches(experiments):
        by_method = {method.name: fit_batch(method, batch, sample) for method in methods}
        for place in range(len(batch)):
            yield {name: fits[place] for name, fits in by_method.items()}


def score_fits(
    experiments: Iterable[Experiment],
    splits: Iterable[Split],
    fits: Iterable[Mapping[str, Fits]],
    methods: Sequence[ConfiguredMethod],
) -> dict[str, Scores]:
    """For each target, the mean error of every setting in each kind and regime of shift."""
    return {
        experiment.target: score(experiment, regimes, fitted, methods)
        for experiment, regimes, fitted in zip(experiments, splits, fits, strict=True)
    }


def rank_methods(
    experiments: Iterable[Experiment],
    splits: Iterable[Split],
    fits: Iterable[Mapping[str, Fits]],
    scores: Mapping[str, Scores],
    methods: Sequence[ConfiguredMethod],
    rule: Scoring,
) -> dict[str, Rows]:
    """The rows that the analyses measure. Settings are chosen by the `scores` of all targets."""
    from .analyses import each
    from .analyses.shared.rows import measure_all
    from .study.evaluated_task import EvaluatedTask

    choices = choose_all(scores)
    tasks = (
        EvaluatedTask(
            experiment,
            regimes,
            fitted,
            methods,
            rule,
            choices[experiment.target],
            scores[experiment.target],
        )
        for experiment, regimes, fitted in zip(experiments, splits, fits, strict=True)
    )
    return measure_all(tasks, each("measure"))


def rank_side_studies(
    experiments: Sequence[Experiment],
    fits: Sequence[Mapping[str, Fits]],
    methods: Sequence[ConfiguredMethod],
    rule: Scoring,
) -> dict[str, Rows]:
    """The rows that the analyses measure under one side study's design, at the fixed settings."""
    from .analyses import each
    from .analyses.shared.rows import measure_all, with_constant
    from .study.evaluated_task import EvaluatedTask

    if not experiments:
        return {}
    choices = {m.name: keep_fixed(fitted[m.name].complete for fitted in fits) for m in methods}

    def evaluated(drawn: Experiment, fitted: Mapping[str, Fits]) -> EvaluatedTask:
        experiment = replace(drawn)  # a copy takes with it the memory that measuring needs
        return EvaluatedTask(experiment, split(experiment, rule), fitted, methods, rule, choices)

    rows_by_name = measure_all(
        starmap(evaluated, zip(experiments, fits, strict=True)), each("measure_side")
    )
    variant = experiments[0].variant.name
    return {key: with_constant(rows, "variant", variant) for key, rows in rows_by_name.items()}


def summarise(
    metadata: StudyMetadata,
    cells: Cells,
    tasks: Tasks,
    rows: Iterable[Mapping[str, Rows]],
    cores: int = 1,
    side: bool = False,
) -> dict[str, bytes]:
    """The content of the main tables, or of the `side` studies', by the name of each file."""
    from .analyses import each
    from .analyses.shared.measurements import StudyMeasurements, with_symbols
    from .analyses.shared.rows import join_rows
    from .parallel import FORKS, in_processes
    from .tables import file_bytes

    measurements = StudyMeasurements(metadata, cells, tasks, join_rows(rows))

    def files_of(tabulate: Callable[[StudyMeasurements], Mapping[str, Table]]) -> dict[str, bytes]:
        return {
            name: file_bytes(name, with_symbols(table, cells), metadata.simulated)
            for name, table in tabulate(measurements).items()
        }

    makers = each("tabulate_side" if side else "tabulate")
    parts = in_processes(files_of, makers, cores if FORKS else 1)
    return {name: content for part in parts for name, content in part.items()}


def write_report(
    tables: ResultTables, style: Figures, notices: Sequence[str] = (), cores: int = 1
) -> dict[str, bytes]:
    """The content of the figures' files and of the page, by their paths in a panel's folder."""
    from .report.figures import all_figures
    from .report.page import render_page

    images = all_figures(tables, style, cores)
    files = {f"figures/{name}": content for name, content in images.items()}
    return files | {"report.html": render_page(tables, images, notices).encode()}
