"""The steps of `pipeline` in one process, on several cores."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

from joblib import cpu_count
from threadpoolctl import threadpool_limits

from . import pipeline
from .analyses.about import About
from .analyses.measured import Measured
from .analyses.rows import Rows
from .methods.instance import side_methods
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

MOST_THREADS = 4  # NumPy lets go of Python's lock, but more threads would mostly wait for it


def study_files(about: About, cells: Cells) -> dict[str, bytes]:
    """The content of every result table, by the name of its file."""
    with _workers(any(method.code for method in about.methods)) as each:
        return pipeline.tabulate(_measure(about, cells, each), each)


@contextmanager
def _workers(users_code: bool) -> Iterator[pipeline.Map]:
    """A user's code need not be safe in threads, and may want the cores for itself."""
    if users_code:
        yield map
        return
    with threadpool_limits(1), ThreadPoolExecutor(min(cpu_count(), MOST_THREADS)) as pool:
        yield pool.map


def _measure(about: About, cells: Cells, each: pipeline.Map) -> Measured:
    settings, methods, fixed = about.settings, about.methods, side_methods(about.methods)
    design = settings.part(Design)
    targets = progress(cells.panel.targets, "Choosing predictors")
    tasks = list_tasks(cells, order_predictors(cells, targets, design.adjust), design)

    def main(target: str) -> Iterator[Experiment]:
        return experiments(cells, {target: tasks.orders[target]}, [Variant(design)])

    def fit(target: str) -> tuple[dict[str, Fits], Scores]:
        [fitted] = fit_methods(main(target), methods, tasks.sample)
        return fitted[1], pipeline.score_targets([fitted], methods, settings)[target]

    def rank(target: str) -> dict[str, Rows]:
        fitted = zip(main(target), [found.pop(target)[0]], strict=True)
        return pipeline.measure_main(fitted, methods, choices, settings)

    def side(variant: Variant) -> dict[str, Rows]:
        fitted = fit_methods(experiments(cells, tasks.sampled, [variant]), fixed, tasks.sample)
        return pipeline.measure_side(fitted, fixed, settings)

    def shown(step: Callable[[Any], Any], items: Sequence[Any], title: str) -> Iterable[Any]:
        return progress(each(step, items), title, len(items))

    targets = list(tasks.orders)
    found = dict(zip(targets, shown(fit, targets, "Fitting"), strict=True))
    choices = choose_all({target: scores for target, (_, scores) in found.items()})
    variants = {v.name: v for v in side_variants(design, settings, cells.covariates) if fixed}
    rows = [*shown(rank, targets, "Ranking"), *shown(side, [*variants.values()], "Side studies")]
    return Measured(about, cells, tasks, pipeline.join_rows(rows))
