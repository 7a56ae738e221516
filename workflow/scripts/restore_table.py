from pathlib import Path

from robid.screens.screen import Screen
from robid.screens.screen_tables import screen_tables
from robid.tables import write_tsv
from robid.wiring.job import Job


def main(job: Job) -> None:
    file = Path(job.output["table"])
    with Screen.open(Path(job.input["screen"])) as screen:
        write_tsv(
            file, screen_tables(screen, job.settings["expected"])[file.stem], screen.simulated
        )
