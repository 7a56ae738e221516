"""Simulate a screen's raw counts into `resources/`, and write that file's record."""

from pathlib import Path

from robid.screens.download.checksums import ExpectedFile, verify, write_input_record
from robid.screens.simulate import simulate_screen, write_simulated
from robid.settings.dataset import Simulation
from robid.wiring.job import Job


def main(job: Job) -> None:
    path = Path(job.context["path"])
    write_simulated(simulate_screen(Simulation(**job.context["file"]["simulate"])), path)
    write_input_record(job.output["input_record"], path, verify(path, ExpectedFile()))
