from robid.pipeline import score_fits
from robid.wiring.job import Job
from robid.wiring.working_files import (
    experiments_of,
    methods_of,
    open_cells,
    read_fits,
    read_splits,
    write_scores,
)


def main(job: Job) -> None:
    with open_cells(job) as cells:
        splits = read_splits(job.input["shifts"])
        scores = score_fits(experiments_of(job, cells), splits, read_fits(job), methods_of(job))
    write_scores(job.output["scores"], scores)
