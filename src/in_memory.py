"""The stages of `pipeline` in a row, without files between them, on several cores."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from threadpoolctl import threadpool_limits

from . import pipeline
from .analyses import each
from .analyses.shared.metadata import StudyMetadata
from .analyses.shared.rows import Rows
from .methods.registry import fit_function, side_methods
from .parallel import FORKS, in_processes, progress
from .settings.study import Design
from .shifts.linalg import slices
from .study.cells import Cells
from .study.experiment import experiments, main_experiments
from .study.fitting import Fits
from .study.selection import Scores
from .study.split import Split
from .study.tasks import list_tasks
from .study.variants import DesignVariant, distinct, side_variants

SMALL_STUDY = 1_000_000  # targets × cells, below which starting processes does not pay
SHARD_TARGETS = 40  # at most, that share the work of setting up the Lasso or choosing settings


def study_files(metadata: StudyMetadata, cells: Cells, cores: int) -> dict[str, bytes]:
    """The content of every result table, by the name of its file."""
    # A user's code may not survive a fork, and may use the cores itself.
    if any(method.code for method in metadata.methods):
        return _run_stages(metadata, cells, 1)
    if not FORKS or len(cells.panel.targets) * sum(cells.perturbations.sizes) < SMALL_STUDY:
        cores = 1
    for method in metadata.methods:  # import once, rather than in each process
        fit_function(str(method.method))
    each("measure")
    with threadpool_limits(1):  # as in the workflow, and so that no bit depends on the cores
        return _run_stages(metadata, cells, cores)


def _run_stages(metadata: StudyMetadata, cells: Cells, cores: int) -> dict[str, bytes]:
    settings, methods = metadata.settings, metadata.methods
    design = settings.part(Design)

    def for_each(title: str, step: Callable[[Any], Any], items: Sequence[Any]) -> list[Any]:
        return list(progress(in_processes(step, items, cores), title, len(items)))

    def choose(targets: list[str]) -> Any:
        return pipeline.choose_predictors(cells, targets, design.adjust)

    orders = for_each("Choosing predictors", choose, _shards(cells.panel.targets, cores))
    tasks = list_tasks(
        cells, {key: order for part in orders for key, order in part.items()}, design
    )

    def split_fit_and_score(target: str) -> tuple[Split, dict[str, Fits], Scores]:
        of_target = list(main_experiments(cells, tasks, design, [target]))
        [split] = pipeline.split_shifts(of_target, settings)
        [fitted] = pipeline.fit_methods(of_target, methods, tasks.sample)
        # A copy of a split takes with it the memory that scoring or ranking needs.
        return (
            split,
            fitted,
            pipeline.score_fits(of_target, [replace(split)], [fitted], methods)[target],
        )

    targets = list(tasks.orders)
    splits, fits, scores = (
        dict(zip(targets, column, strict=True))
        for column in zip(*for_each("Fitting", split_fit_and_score, targets), strict=True)
    )

    def rank(shard: list[str]) -> dict[str, Rows]:
        return pipeline.rank_methods(
            main_experiments(cells, tasks, design, shard),
            (replace(splits[target]) for target in shard),
            (fits[target] for target in shard),
            scores,
            methods,
            settings,
        )

    def side_study(variant: DesignVariant) -> dict[str, Rows]:
        under_variant = list(experiments(cells, tasks.sampled, [variant]))
        fitted = list(pipeline.fit_methods(under_variant, side_methods(methods), tasks.sample))
        return pipeline.rank_side_studies(under_variant, fitted, side_methods(methods), settings)

    rows = for_each("Ranking", rank, _shards(targets, cores))
    side_rows = []
    if side_methods(methods):
        variants = distinct(side_variants(design, settings, cells.covariates))
        side_rows = for_each("Side studies", side_study, variants)
    tables = pipeline.summarise(metadata, cells, tasks, rows, cores)
    return tables | pipeline.summarise(metadata, cells, tasks, side_rows, side=True)


def _shards(targets: list[str], cores: int) -> list[list[str]]:
    step = min(len(targets) // cores + 1, SHARD_TARGETS)
    return [targets[part] for part in slices(len(targets), step)]
