"""The stages that end in a screen, and the one that takes a panel's cells from it.

A stage loads its inputs, calls the library and saves the result. Each imports only what it needs,
since every job pays for its imports.
"""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ..errors import InputError
from ..files import read_json
from ..text import listing
from .job import PINNED, Job
from .records import Stamp, verified_hash


def supply(job: Job) -> None:
    from ..screens.checksums import Expected, write_receipt
    from ..screens.download import obtain
    from ..settings.config import Patience

    file, path = job.context["file"], Path(job.context["path"])
    expected = Expected(file["bytes"], file["sha256"], file["md5"])
    patience = Patience(**job.context["download"])
    sha256 = obtain(path, file["urls"], expected, patience, file["alternative"])
    write_receipt(job.output["receipt"], path, sha256)


def simulate(job: Job) -> None:
    from ..screens.checksums import Expected, verify, write_receipt
    from ..screens.simulate import simulate_screen, write_simulated
    from ..settings.dataset import Simulation

    path = Path(job.context["path"])
    write_simulated(simulate_screen(Simulation(**job.context["file"]["simulate"])), path)
    write_receipt(job.output["receipt"], path, verify(path, Expected()))


def preprocess(job: Job) -> None:
    from ..screens.preprocess import write_screen
    from ..screens.request import prepare
    from ..settings.dataset import Preprocessing

    receipts = {role.removeprefix(PINNED): read_json(file) for role, file in job.input.items()}
    data, request = prepare(
        {role: Path(receipt["file"]) for role, receipt in receipts.items()},
        {role: receipt["sha256"] for role, receipt in receipts.items()},
        Preprocessing(**job.settings["preprocessing"]),
        job.settings["sheet"],
    )
    write_screen(data, request, Path(job.output["screen"]))
    _describe_screen(job.output["screen"], job)


def restore_table(job: Job) -> None:
    _describe_screen(job.input["screen"], job)


def _describe_screen(path: str, job: Job) -> None:
    from ..screens.screen import Screen
    from ..screens.tables import screen_tables
    from ..tables import write_tsv

    with Screen.open(Path(path)) as screen:
        tables = screen_tables(screen, job.settings["expected"])
    for file in map(Path, job.output["tables"]):
        write_tsv(file, tables[file.stem], screen.simulated)


def gather_panel(job: Job) -> None:
    from ..panels.entry import Entry
    from ..panels.panel import resolve_panel
    from ..screens.screen import Screen
    from ..study.gather import covariates_of, gather, order_of, perturbations_of
    from .cells_file import write_cells
    from .leftovers import start_afresh

    with Screen.open(Path(job.input["screen"])) as screen:
        panel = resolve_panel(Entry(job.settings["name"], job.settings["definition"]), screen)
        for note in panel.notes[len(screen.about["notes"]) :]:
            logging.getLogger(__name__).warning("Panel %s: %s", panel.name, note)
        columns = screen.columns_by_gene(panel.symbols)
        write_cells(
            job.output["cells"],
            panel,
            perturbations_of(screen),
            covariates_of(screen),
            gather(screen, panel, lambda needed: _source(job, needed), spared=columns),
            order_of(screen),
            columns,
            Stamp.of(Path(job.input["screen"])).sha256,
        )
    start_afresh(job.folder, job.context["files"], job.products, Path(job.context["results"]))


@contextmanager
def _source(job: Job, needed: list[str]) -> Iterator[Any]:
    """Open the screen's source, after making sure that it is still the same file."""
    from ..screens.checksums import Expected, verify_existing
    from ..screens.source import open_source
    from ..settings.dataset import ReadOptions
    from ..tables import read_tsv

    path, sha256 = Path(job.context["source"]), read_tsv(job.input["inputs"])["sha256"][0]
    if not path.exists():
        raise InputError(
            f"The panel needs {listing(needed)} from {path}, which is gone. Put it back, "
            "or run `snakemake --cores 1 download` with the same config."
        )
    if verified_hash(Path(job.context["receipt"]), path) != sha256:
        verify_existing(path, Expected(sha256=sha256))
    with open_source(path, ReadOptions(**job.settings["options"]), job.folder) as source:
        yield source
