"""The stages from a panel's cells to its tables. Each calls a step of `robid.pipeline`."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace
from pathlib import Path

from ..files import read_json, write_bytes, write_json, write_text
from ..methods.instance import Instance
from ..settings.study import Design, Scoring, SideStudies, StudySettings
from ..study.cells import Cells
from ..study.experiment import Experiment, experiments
from ..study.fits import Fits
from ..study.scores import Scores
from ..study.tasks import Tasks, list_tasks
from ..study.variant import Variant, side_variants
from .cells_file import open_cells
from .job import SIDE, Job
from .recording import recording
from .records import Stamp, why_outdated
from .working_files import open_fits, read_rows, read_scores, write_fits, write_rows, write_scores


def choose_predictors(job: Job) -> None:
    from ..study.lasso import order_predictors
    from ..study.progress import progress

    with _cells(job) as cells:
        targets = progress(_in_shard(cells, job.settings["shard"]), "Choosing predictors")
        write_json(
            job.output["orders"], order_predictors(cells, targets, tuple(job.settings["adjust"]))
        )


def fit(job: Job) -> None:
    """Each method is a part of the job with a record of its own, and is fitted only if outdated."""
    from ..methods.user_code import loaded
    from ..study.fit_methods import fit_methods

    parts = {name: job.part(name) for name in job.parts}
    due = {
        name: part for name, part in parts.items() if job.context["forced"] or why_outdated(part)
    }
    files = {name: Path(path) for name, path in job.context["files"].items()}
    methods = [replace(Instance(**job.parts[name]["method"]), code=files.get(name)) for name in due]
    with recording(*due.values()), _cells(job) as cells:
        tasks = _tasks(job, cells)
        fitted = fit_methods(
            _experiments(job, cells, tasks), list(map(loaded, methods)), tasks.sample
        )
        write_fits({name: part.products[0] for name, part in due.items()}, fitted if due else ())
    index, entries = Path(job.output["index"]), {}
    for name, part in parts.items():
        [file] = part.products
        entries[name] = {
            "file": str(file.relative_to(index.parent)),
            "sha256": Stamp.of(file).sha256,
        }
    write_json(index, entries)


def score(job: Job) -> None:
    write_scores(job.output["scores"], _scores(job))


def rank(job: Job) -> None:
    """Settings are chosen across all targets. A shard that has them all scores them itself."""
    from ..pipeline import measure_main
    from ..study.choice import choose_all

    rule = Scoring(**job.settings["scoring"])
    scores = read_scores(job.input["scores"]) if job.input.get("scores") else _scores(job)
    with _fitted(job) as fitted:
        write_rows(
            job.output["rows"], measure_main(fitted, _methods(job), choose_all(scores), rule)
        )


def rank_side(job: Job) -> None:
    from ..pipeline import measure_side

    with _fitted(job) as fitted:
        rows = measure_side(fitted, _methods(job), Scoring(**job.settings["scoring"]))
    write_rows(job.output["rows"], rows)


def summarise(job: Job) -> None:
    from ..analyses.about import About
    from ..analyses.measured import Measured
    from ..pipeline import join_rows, tabulate

    given, rows = job.settings, join_rows(map(read_rows, job.input["rows"]))
    settings = StudySettings(**given["study"])
    with _cells(job) as cells:
        about = About.of(given["dataset"], cells.panel, settings, _methods(job), given["source"])
        files = tabulate(Measured(about, cells, _tasks(job, cells), rows), job.context["threads"])
    paths = {Path(path).name: path for path in job.output["tables"]}
    if undeclared := files.keys() ^ paths.keys():
        raise RuntimeError(f"An analysis's TABLES and its tabulate() disagree on {undeclared}.")
    for name, content in files.items():
        write_bytes(paths[name], content)
    write_text(job.output["about"], about.text)


def _scores(job: Job) -> dict[str, Scores]:
    from ..pipeline import score_targets

    with _fitted(job) as fitted:
        return score_targets(fitted, _methods(job), Scoring(**job.settings["scoring"]))


def _cells(job: Job) -> AbstractContextManager[Cells]:
    return open_cells(job.input["cells"], job.input["screen"])


def _methods(job: Job) -> list[Instance]:
    return [Instance(**method) for method in job.settings["methods"]]


def _in_shard(cells: Cells, shard: str) -> list[str]:
    """The targets of a shard such as "2of8". The shards in turn give all targets in order."""
    number, shards = map(int, shard.split("of"))
    targets = cells.panel.targets
    return targets[len(targets) * (number - 1) // shards : len(targets) * number // shards]


def _tasks(job: Job, cells: Cells) -> Tasks:
    orders = {key: own for file in job.input["orders"] for key, own in read_json(file).items()}
    return list_tasks(cells, orders, Design(**job.settings["design"]))


def _experiments(job: Job, cells: Cells, tasks: Tasks) -> Iterator[Experiment]:
    design = Design(**job.settings["design"])
    if job.settings["shard"] == SIDE:
        variants = side_variants(
            design, SideStudies(**job.settings["side_studies"]), cells.covariates
        )
        return experiments(cells, tasks.sampled, variants)
    targets = [
        target for target in _in_shard(cells, job.settings["shard"]) if target in tasks.orders
    ]
    return experiments(
        cells, {target: tasks.orders[target] for target in targets}, [Variant(design)]
    )


@contextmanager
def _fitted(job: Job) -> Iterator[Iterator[tuple[Experiment, dict[str, Fits]]]]:
    """The shard's experiments, each with the fits of the job's methods."""
    files = {
        name: Path(index).parent / entry["file"]
        for index in job.input["fits"]
        for name, entry in read_json(index).items()
    }
    wanted = {method.name: files[method.name] for method in _methods(job)}
    with _cells(job) as cells, open_fits(wanted) as fits_of:
        yield ((one, fits_of(one)) for one in _experiments(job, cells, _tasks(job, cells)))
