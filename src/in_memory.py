"""The steps of `pipeline` without files between them, on several cores."""

from collections.abc import Callable, Sequence
from typing import Any

from threadpoolctl import threadpool_limits

from . import pipeline
from .analyses import each
from .analyses.about import About
from .analyses.measured import Measured
from .analyses.rows import Rows
from .methods.instance import side_methods
from .methods.registry import fit_function
from .processes import FORKS, in_processes
from .settings.study import Design
from .study.cells import Cells
from .study.choice import choose_all
from .study.experiment import Experiment, experiments
from .study.fit_methods import fit_methods
from .study.fits import Fits
from .study.lasso import order_predictors
from .study.progress import progress
from .study.scores import Scores
from .study.tasks import list_tasks
from .study.variant import Variant, side_variants

SMALL_STUDY = 1_000_000  # targets × cells, below which starting processes does not pay
LASSO_TARGETS = 40  # at most, that share the work of setting up the folds


def study_files(about: About, cells: Cells, cores: int) -> dict[str, bytes]:
    """The content of every result table, by the name of its file."""
    if any(method.code for method in about.methods):  # it may not survive a fork, or use the cores
        return pipeline.tabulate(_measure(about, cells, 1))
    if not FORKS or len(cells.panel.targets) * sum(cells.perturbations.sizes) < SMALL_STUDY:
        cores = 1
    for method in about.methods:  # import once, rather than in each process
        fit_function(str(method.method))
    each("measure")
    with threadpool_limits(1):  # as in the workflow, and so that no bit depends on the cores
        return pipeline.tabulate(_measure(about, cells, cores), cores)


def _measure(about: About, cells: Cells, cores: int) -> Measured:
    settings, methods, fixed = about.settings, about.methods, side_methods(about.methods)
    design = settings.part(Design)

    def run(title: str, step: Callable[[Any], Any], items: Sequence[Any]) -> list[Any]:
        return list(progress(in_processes(step, items, cores), title, len(items)))

    def main(target: str) -> Experiment:
        [found] = experiments(cells, {target: tasks.orders[target]}, [Variant(design)])
        return found

    def fit(target: str) -> tuple[dict[str, Fits], Scores]:
        [fitted] = fit_methods([main(target)], methods, tasks.sample)
        return fitted[1], pipeline.score_targets([fitted], methods, settings)[target]

    def rank(target: str) -> dict[str, Rows]:
        fitted = main(target), found[target][0]
        return pipeline.measure_main([fitted], methods, choices, settings)

    def side(variant: Variant) -> dict[str, Rows]:
        fitted = fit_methods(experiments(cells, tasks.sampled, [variant]), fixed, tasks.sample)
        return pipeline.measure_side(fitted, fixed, settings)

    shares = _shares(cells.panel.targets, cores)
    orders = run(
        "Choosing predictors", lambda own: order_predictors(cells, own, design.adjust), shares
    )
    tasks = list_tasks(cells, {key: own for part in orders for key, own in part.items()}, design)
    targets = list(tasks.orders)
    found = dict(zip(targets, run("Fitting", fit, targets), strict=True))
    choices = choose_all({target: scores for target, (_, scores) in found.items()})
    variants = {v.name: v for v in side_variants(design, settings, cells.covariates) if fixed}
    rows = run("Ranking", rank, targets) + run("Side studies", side, list(variants.values()))
    return Measured(about, cells, tasks, pipeline.join_rows(rows))


def _shares(targets: list[str], cores: int) -> list[list[str]]:
    step = min(len(targets) // cores + 1, LASSO_TARGETS)
    return [targets[start : start + step] for start in range(0, len(targets), step)]
