"""The workflow's stages. Each imports only what it needs, since every job pays for its imports."""

from pathlib import Path

from .job import PINNED, Job


def choose_predictors(job: Job) -> None:
    from ..files import write_json
    from ..study.cells import Cells
    from ..study.design import in_shard
    from ..study.lasso import order_predictors

    cells = Cells.read(job.input["panel"], job.input["cells"])
    targets = in_shard(cells.info.targets, job.settings["shard"])
    write_json(job.output["orders"], order_predictors(cells, targets))


def collect_shifts(job: Job) -> None:
    from ..study.cells import PanelInfo
    from ..study.shard import read_all_shards
    from ..study.shift_tables import write_shift_tables

    info = PanelInfo.read(job.input["panel"])
    write_shift_tables(info, read_all_shards(job.input), job.output)


def list_tasks(job: Job) -> None:
    from ..study.cells import PanelInfo
    from ..study.design import Design
    from ..study.tasks import collect_tasks

    info = PanelInfo.read(job.input["panel"])
    design = Design(**job.settings["design"])
    collect_tasks(job.settings["panel"], info, job.input["shards"], design, job.output)


def run_compare(job: Job) -> None:
    from ..report.comparison import draw_comparison
    from ..report.style import Style
    from ..study.comparison import compare
    from ..study.instances import instances

    methods = instances(job.settings["methods"])
    compare(job.settings["studies"], job.input["rankings"], job.output["table"])
    draw_comparison(job.output["table"], methods, Style(**job.settings["style"]), job.products)


def fit(job: Job) -> None:
    from ..study.fit import fit_shard
    from ..study.instances import Instance
    from ..study.records import write_records

    fits = fit_shard(Instance(**job.settings["definition"]), job.input, job.settings["sample"])
    write_records(job.output["fits"], fits)


def fit_users_file(job: Job) -> None:
    from ..study.cells import Cells
    from ..study.instances import Instance
    from ..study.records import write_records
    from ..study.shard import read_experiments
    from ..study.user_methods import fit_user_method

    cells = Cells.read(job.input["panel"], job.input["cells"])
    method, file = Instance(**job.settings["definition"]), Path(job.context["file"])
    fits = fit_user_method(method, file, cells, read_experiments(job.input))
    write_records(job.output["fits"], fits)


def moments(job: Job) -> None:
    from ..files import read_json
    from ..study.cells import Cells
    from ..study.design import Design
    from ..study.moments import shard_experiments, write_moments

    cells = Cells.read(job.input["panel"], job.input["cells"])
    orders = read_json(job.input["orders"])
    design, strengths = Design(**job.settings["design"]), job.settings["strengths"]
    experiments = shard_experiments(cells, orders, job.settings["shard"], design, strengths)
    write_moments(experiments, job.output["training"], job.output["tests"])


def plot_theory(job: Job) -> None:
    from ..report.style import Style
    from ..report.theory import draw_theory

    draw_theory(job.input, Style(**job.settings["style"]), job.products)


def rank(job: Job) -> None:
    from ..study.cells import PanelInfo
    from ..study.instances import instances
    from ..study.rank import rank_shard
    from ..study.records import read_records
    from ..study.selection import Choice
    from ..study.shard import read_tasks

    info = PanelInfo.read(job.input["panel"])
    methods = instances(job.settings["methods"])
    tasks = read_tasks(job.input, [method.name for method in methods])
    rank_shard(info, tasks, methods, read_records(job.input["choices"], Choice), job.output)


def report(job: Job) -> None:
    from ..report.page import write_report
    from ..report.results import Results
    from ..study.instances import instances

    methods = instances(job.settings["methods"])
    settings = job.settings["settings"]
    results = Results(
        job.settings["dataset"],
        job.settings["panel"],
        job.input,
        methods,
        settings["selection"],
        settings["overlap_threshold"],
    )
    write_report(
        results, settings, job.output["page"], job.output["headline"], job.context["notices"]
    )


def score_shifts(job: Job) -> None:
    from ..study.records import write_records
    from ..study.score import score
    from ..study.shard import read_tasks

    tasks = read_tasks(job.input, job.settings["methods"])
    write_records(job.output["scores"], map(score, tasks))


def select_settings(job: Job) -> None:
    from ..study.cells import PanelInfo
    from ..study.instances import instances
    from ..study.records import read_records
    from ..study.score import Scores
    from ..study.selection import select

    info = PanelInfo.read(job.input["panel"])
    methods = instances(job.settings["methods"])
    scores = (scored for path in job.input["scores"] for scored in read_records(path, Scores))
    select(scores, methods, info.simulated, job.output)


def simulate_theory(job: Job) -> None:
    from ..study.simulations import World, write_simulations

    write_simulations(World(**job.settings["world"]), job.output)


def split_shifts(job: Job) -> None:
    from ..study.records import write_records
    from ..study.shard import read_experiments
    from ..study.split import split

    limits = job.settings["limits"]
    splits = (split(*experiment, **limits) for experiment in read_experiments(job.input))
    write_records(job.output["split"], splits)


def run_summarise(job: Job) -> None:
    from ..study.cells import PanelInfo
    from ..study.instances import instances
    from ..study.summary import summarise

    info = PanelInfo.read(job.input["panel"])
    methods = instances(job.settings["methods"])
    selection, shares = job.settings["selection"], job.settings["unseen_shares"]
    summarise(info, job.input, methods, selection, shares, job.output)


def run_summarise_variants(job: Job) -> None:
    from ..study.cells import PanelInfo
    from ..study.design import variants_of
    from ..study.shard import read_tasks
    from ..study.variants import summarise_variants

    info = PanelInfo.read(job.input["panel"])
    methods, variants = job.settings["methods"], variants_of(**job.settings["variants"])
    tasks = read_tasks(job.input, methods)
    summarise_variants(tasks, methods, variants, info.simulated, job.output)


def variant_moments(job: Job) -> None:
    from ..files import read_json
    from ..study.cells import Cells
    from ..study.design import sample_of, variants_of
    from ..study.moments import variant_experiments, write_moments

    cells = Cells.read(job.input["panel"], job.input["cells"])
    orders = read_json(job.input["orders"])
    sample = sample_of(orders, **job.settings["sample"])
    experiments = variant_experiments(
        cells, orders, variants_of(**job.settings["variants"]), sample
    )
    write_moments(experiments, job.output["training"], job.output["tests"])


def supply(job: Job) -> None:
    from ..screens.checksums import Expected, write_receipt
    from ..screens.download import Patience, obtain

    file, path = job.context, Path(job.context["path"])
    expected = Expected(file.get("bytes"), file.get("sha256"), file.get("md5"))
    urls, patience = file.get("urls", ()), Patience(**file["download"])
    sha256 = obtain(path, urls, expected, patience, alternative=file.get("alternative"))
    write_receipt(job.output["receipt"], path, sha256)


def simulate(job: Job) -> None:
    from ..screens.checksums import Expected, verify, write_receipt
    from ..screens.simulate import simulate_screen

    path = Path(job.context["path"])
    simulate_screen(path, **job.context["simulate"])
    write_receipt(job.output["receipt"], path, verify(path, Expected()))


def preprocess(job: Job) -> None:
    from ..files import read_json
    from ..screens.options import ReadOptions
    from ..screens.preprocess import preprocess_dataset

    files = {role.removeprefix(PINNED): read_json(receipt) for role, receipt in job.input.items()}
    preprocess_dataset(files, ReadOptions(**job.settings["options"]), job.settings, job.output)


def restore_table(job: Job) -> None:
    from ..screens.screen import Screen
    from ..screens.tables import screen_tables
    from ..tables import write_tsv

    screen = Screen.read(Path(job.input["screen"]))
    table = screen_tables(screen, job.settings["expected"])[job.settings["table"]]
    write_tsv(job.output["table"], table, screen.simulated)


def gather(job: Job) -> None:
    from ..screens.options import ReadOptions
    from ..study.gather import SourceFile, gather_panel
    from ..tables import read_tsv
    from .leftovers import start_afresh
    from .records import stamp_all, verified_hash

    sha256, screen = read_tsv(job.input["inputs"])["sha256"][0], Path(job.input["screen"])
    path, receipt = Path(job.context["source"]), Path(job.context["receipt"])
    unchecked = None if verified_hash(receipt, path) == sha256 else sha256
    source = SourceFile(path, ReadOptions(**job.settings["options"]), unchecked)
    stamp = stamp_all([screen], screen.parent)[screen]
    gather_panel(
        job.settings["panel"], job.settings["definition"], screen, source, job.output, stamp.sha256
    )
    start_afresh(
        job.record.parents[1], job.context["files"], job.products, Path(job.context["results"])
    )


def plot(job: Job) -> None:
    from ..report.figures import draw_all
    from ..report.results import Results
    from ..report.style import Style
    from ..study.instances import instances

    results = Results(
        job.settings["dataset"],
        job.settings["panel"],
        job.input,
        instances(job.settings["methods"]),
        job.settings["selection"],
        job.settings["overlap_threshold"],
    )
    draw_all(results, Style(**job.settings["style"]), job.products)
