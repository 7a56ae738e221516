from pathlib import Path

from robid.study.simulations import SIMULATIONS, World
from robid.tables import write_tsv
from robid.wiring.job import Job


def main(job: Job) -> None:
    world = World(**job.settings["theory"], seed=job.settings["seed"])
    for path in map(Path, job.output["tables"]):
        write_tsv(path, SIMULATIONS[path.stem](world), simulated=True)
