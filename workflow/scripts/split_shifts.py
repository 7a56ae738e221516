"""Call each test shift of a shard's tasks identifiable or not, and write that to `work/`."""

from robid.pipeline import split_shifts
from robid.settings.study import Splitting
from robid.study.experiment import make_experiments
from robid.wiring.job import Job
from robid.wiring.working_files import get_shard_work, read_cells, read_tasks, write_splits


def main(job: Job) -> None:
    cells = read_cells(job)
    orders, variants = get_shard_work(job, cells, read_tasks(job))
    splits = split_shifts(make_experiments(cells, orders, variants), job.get_settings(Splitting))
    write_splits(job.output["shifts"], splits)
