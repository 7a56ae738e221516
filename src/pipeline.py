"""The stages of a study, in order. The workflow's scripts and `run_study` both call these.

    gather_panel → choose_predictors ┬ split_shifts ┬ rank_methods ┬ summarise → write_report
                                     ├ fit_methods ─┘              │
                                     └ rank_side_studies ──────────┘

`choose_predictors`, `split_shifts` and `fit_methods` work on any subset of the targets, so the
workflow can divide them among jobs. Modules that only one stage needs are imported inside it,
because every job pays for its imports.
"""

from __future__ import annotations

from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from .methods.registry import ConfiguredMethod, select_side_methods
from .parallel import map_in_forks
from .settings.config import Figures
from .settings.study import Design, Splitting, StudySettings
from .study.cross_validation import tune_settings
from .study.experiment import Experiment, make_experiments
from .study.fitting import Fits, fit_all
from .study.selection import Scores, choose_all, keep_fixed, score_settings
from .study.split import Split, classify_shifts
from .study.variants import DesignVariant, distinct_variants, side_variants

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

# If the measured rows take more bytes than this, the tables are made on one core, because making
# several at once would double the memory.
LARGE_ROWS = 200_000_000


def gather_panel(
    screen: Screen, entry: PanelDefinition, open_source: SourceOpener, leave_in_screen: bool = False
) -> PanelCells:
    """Find the panel's genes in the screen, and return them with their cells.

    `open_source` is called for genes that the screen does not hold. With `leave_in_screen`, genes
    that the screen can read quickly are not copied, and only their columns are noted.
    """
    from .panels.panel import resolve_panel
    from .study.gather import PanelCells, covariates_of, perturbations_of, read_gene_values

    panel = resolve_panel(entry, screen)
    columns = screen.columns_by_gene(panel.symbols) if leave_in_screen else {}
    values = read_gene_values(screen, panel, open_source, spared=columns)
    return PanelCells(panel, perturbations_of(screen), covariates_of(screen), values, columns)


def choose_predictors(
    cells: Cells, targets: Sequence[str], adjust: Sequence[str], cores: int = 1
) -> Orders:
    """Order each target's candidate predictors by a Lasso on the controls, the best first."""
    from .study.lasso import order_predictors

    return order_predictors(cells, targets, tuple(adjust), cores)


def split_shifts(drawn: Iterable[Experiment], rule: Splitting) -> Iterator[tuple[str, Split]]:
    """Yield each experiment's name, with the overlap, kind and regime of its test shifts."""
    return ((experiment.name, classify_shifts(experiment, rule)) for experiment in drawn)


def fit_methods(
    cells: Cells,
    orders: Mapping[str, Sequence[str]],
    variants: Sequence[DesignVariant],
    methods: Sequence[ConfiguredMethod],
    sample: Container[str],
    cores: int = 1,
    cross_validate: bool = False,
) -> Iterator[tuple[str, dict[str, Fits]]]:
    """Fit all methods, and yield each experiment's name with its fits by method.

    `orders` has each target's predictors, the best first. A method that is fitted anew for each
    test shift runs only on the targets in `sample`. With `cross_validate`, each draw also chooses a
    setting on its own training cells, as the selection rule `training` needs.
    """

    def fitted(target: str) -> dict[str, dict[str, Fits]]:
        """Return the fits of one target's experiments, by experiment and then by method."""
        drawn = make_experiments(cells, {target: orders[target]}, variants)
        if not cross_validate:
            return fit_all(drawn, methods, sample)
        return {
            one.name: tune_settings(one, fit_all([one], methods, sample)[one.name], methods)
            for one in drawn
        }

    for of_target in map_in_forks(fitted, list(orders), cores, "Fitting"):
        yield from of_target.items()


def rank_methods(
    cells: Cells,
    tasks: Tasks,
    split_of: Callable[[str], Split],
    fits_of: Callable[[str], Mapping[str, Fits]],
    methods: Sequence[ConfiguredMethod],
    settings: StudySettings,
    cores: int = 1,
) -> Iterator[dict[str, Rows]]:
    """Select the methods' settings, and yield for each target the rows that the analyses measure.

    `split_of` and `fits_of` load an earlier stage's result by the experiment's name. Settings are
    chosen from the scores of all targets. So each target is loaded twice, once to score and once to
    measure, which spares holding them all in memory.
    """
    from .analyses import collect_definitions
    from .analyses.shared.rows import measure_task
    from .study.evaluated_task import EvaluatedTask

    targets = list(tasks.orders)
    measures = collect_definitions("measure")
    main = DesignVariant(settings.part(Design))

    def load(target: str) -> tuple[Experiment, Split, Mapping[str, Fits]]:
        """Return a target's experiment under the main design, with its split and its fits."""
        [experiment] = make_experiments(cells, {target: tasks.orders[target]}, [main])
        # Use a copy of the split, so that what scoring or measuring caches on it is freed after.
        return experiment, replace(split_of(experiment.name)), fits_of(experiment.name)

    def scored(target: str) -> Scores:
        """Return the mean error of every method's settings on one target."""
        return score_settings(*load(target), methods)

    scores = dict(zip(targets, map_in_forks(scored, targets, cores, "Scoring"), strict=True))
    choices = choose_all(scores)

    def measured(target: str) -> dict[str, Rows]:
        """Return the analyses' rows for one target, at the settings that were chosen."""
        task = EvaluatedTask(*load(target), methods, settings, choices[target], scores[target])
        return measure_task(task, measures)

    return map_in_forks(measured, targets, cores, "Ranking")


def rank_side_studies(
    cells: Cells,
    tasks: Tasks,
    fits_of: Callable[[str], Mapping[str, Fits]],
    methods: Sequence[ConfiguredMethod],
    settings: StudySettings,
    cores: int = 1,
) -> Iterator[dict[str, Rows]]:
    """Run the side studies, and yield for each design the rows that the analyses measure.

    The methods run at their fixed settings, and are fitted here. The exception is a user's method
    that comes without its code: `fits_of` must give its fits, by the experiment's name.
    """
    from .analyses import collect_definitions
    from .analyses.shared.rows import join_rows, measure_task, with_constant
    from .study.evaluated_task import EvaluatedTask

    variants = side_variants(settings.part(Design), settings, cells.covariates) if methods else []
    measures = collect_definitions("measure_side")

    def side_study(variant: DesignVariant) -> dict[str, Rows]:
        """Fit and measure the sampled tasks under one design, and return their rows."""
        drawn = list(make_experiments(cells, tasks.sampled, [variant]))
        in_study = methods if variant.study == "planted" else select_side_methods(methods)
        if not (drawn and in_study):
            return {}
        to_fit = [method for method in in_study if method.method or method.code]
        fits = {}
        for name, fitted_here in fit_all(drawn, to_fit, tasks.sample).items():
            either = {**fitted_here, **fits_of(name)}
            fits[name] = {method.name: either[method.name] for method in in_study}
        choices = {m.name: keep_fixed(f[m.name].complete for f in fits.values()) for m in in_study}

        def measured(experiment: Experiment) -> dict[str, Rows]:
            """Return the analyses' rows for one experiment of this side study."""
            regimes = classify_shifts(experiment, settings)
            fitted = fits[experiment.name]
            task = EvaluatedTask(experiment, regimes, fitted, in_study, settings, choices)
            return measure_task(task, measures)

        # Use a copy of each experiment, so that what measuring caches on it is freed after.
        joined = join_rows(measured(replace(experiment)) for experiment in drawn)
        return {name: with_constant(rows, "variant", variant.name) for name, rows in joined.items()}

    return map_in_forks(side_study, distinct_variants(variants), cores, "Side studies")


def summarise(
    metadata: StudyMetadata,
    cells: Cells,
    tasks: Tasks,
    rows: Iterable[Mapping[str, Rows]],
    cores: int = 1,
    side: bool = False,
) -> dict[str, bytes]:
    """Turn the measured rows into result tables, and return each file's bytes by its name.

    These are the main study's tables, or with `side` those of the side studies.
    """
    from .analyses import collect_definitions
    from .analyses.shared.measurements import StudyMeasurements, mark_if_planted, with_symbols
    from .analyses.shared.rows import join_rows
    from .tables import encode_table

    measurements = StudyMeasurements(metadata, cells, tasks, join_rows(rows))

    def files_of(tabulate: Callable[[StudyMeasurements], Mapping[str, Table]]) -> dict[str, bytes]:
        """Make one analysis's tables, and return each file's bytes by its name."""
        files = {}
        for name, table in tabulate(measurements).items():
            table = mark_if_planted(with_symbols(table, cells), metadata.settings.planted_effect)
            files[name] = encode_table(name, table, metadata.simulated)
        return files

    makers = collect_definitions("tabulate_side" if side else "tabulate")
    is_large = sum(table.nbytes for table in measurements.rows.values()) > LARGE_ROWS
    parts = map_in_forks(files_of, makers, 1 if is_large else cores, "Making the tables")
    return {name: content for part in parts for name, content in part.items()}


def write_report(
    tables: ResultTables, style: Figures, notices: Sequence[str] = (), cores: int = 1
) -> dict[str, bytes]:
    """Draw the figures and the page, and return each file's bytes by its path in a panel's folder.

    Nothing is written to disk here.
    """
    from .report.figures import render_figures
    from .report.page import render_page

    images = render_figures(tables, style, cores)
    files = {f"figures/{name}": content for name, content in images.items()}
    return files | {"report.html": render_page(tables, images, notices).encode()}
