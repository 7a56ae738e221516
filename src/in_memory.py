"""Run the stages of `pipeline` one after another, without files between them."""

from dataclasses import replace

from threadpoolctl import threadpool_limits

from . import pipeline
from .analyses.shared.metadata import StudyMetadata
from .analyses.shared.result_tables import ResultTables
from .methods.registry import load_fit_function
from .settings.study import Design
from .study.cells import Cells
from .study.experiment import make_experiments
from .study.tasks import list_tasks
from .study.variants import DesignVariant

# Below this product of targets and cells, starting processes costs more time than it saves.
SMALL_STUDY = 1_000_000


def run_stages(metadata: StudyMetadata, cells: Cells, cores: int) -> ResultTables:
    """Run a whole study on these cells, and return its result tables.

    In the metadata that comes with them, `training_cells: auto` is replaced by the value that was
    used. A small study, or one with a user's method, runs in a single process.
    """
    # A user's code may not survive a fork, and may use the cores itself.
    if any(method.code for method in metadata.methods):
        return _run_in_order(metadata, cells, 1)
    if len(cells.panel.targets) * sum(cells.perturbations.sizes) < SMALL_STUDY:
        cores = 1
    for method in metadata.methods:  # import once, rather than in each process
        load_fit_function(str(method.method))
    with threadpool_limits(1):  # as in the workflow, and so that no bit depends on the cores
        return _run_in_order(metadata, cells, cores)


def _run_in_order(metadata: StudyMetadata, cells: Cells, cores: int) -> ResultTables:
    """Call each stage from choosing the predictors to making the tables, and return the tables."""
    methods = metadata.methods
    orders = pipeline.choose_predictors(cells, cells.panel.targets, metadata.settings.adjust, cores)
    tasks = list_tasks(cells, orders, metadata.settings.part(Design))
    settings = tasks.fill_in_training_cells(metadata.settings)
    metadata = replace(metadata, settings=settings)
    main = [DesignVariant(settings.part(Design))]
    splits = dict(pipeline.split_shifts(make_experiments(cells, tasks.orders, main), settings))
    cross_validate = settings.selection == "training"
    fits = dict(
        pipeline.fit_methods(
            cells, tasks.orders, main, methods, tasks.sample, cores, cross_validate
        )
    )
    rows = pipeline.rank_methods(
        cells, tasks, splits.__getitem__, fits.__getitem__, methods, settings, cores
    )
    tables = pipeline.summarise(metadata, cells, tasks, rows, cores)
    side_rows = pipeline.rank_side_studies(
        cells, tasks, lambda name: {}, settings.select_methods(methods), settings, cores
    )
    tables |= pipeline.summarise(metadata, cells, tasks, side_rows, cores, side=True)
    return ResultTables(metadata, tables)
