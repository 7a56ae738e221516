from robid.pipeline import split_shifts
from robid.settings.study import Splitting
from robid.wiring.job import Job
from robid.wiring.working_files import experiments_of, open_cells, write_splits


def main(job: Job) -> None:
    with open_cells(job) as cells:
        splits = split_shifts(experiments_of(job, cells), job.group(Splitting))
        write_splits(job.output["shifts"], splits)
