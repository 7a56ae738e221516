"""Write the tables beside `screen.h5ad`, such as checks.tsv, from that file alone."""

from pathlib import Path

from robid.screens.screen import Screen
from robid.screens.screen_tables import screen_tables
from robid.tables import write_tsv
from robid.wiring.job import Job


def main(job: Job) -> None:
    with Screen.open(Path(job.input["screen"])) as screen:
        tables = screen_tables(screen, job.settings["expected"])
    for file in map(Path, job.output["tables"]):
        write_tsv(file, tables[file.stem], screen.simulated)
