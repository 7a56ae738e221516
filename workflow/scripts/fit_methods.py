"""Fit one group of methods on every draw of a shard's tasks, and write the fits to `work/`."""

from robid.pipeline import fit_methods
from robid.wiring.job import Job
from robid.wiring.working_files import (
    get_shard_work,
    load_methods,
    read_cells,
    read_tasks,
    write_fits,
)


def main(job: Job) -> None:
    methods = list(load_methods(job))
    # A user's method runs in this process, so that the record learns of every file that it loads.
    cores = 1 if job.settings["files"] else job.threads
    cells = read_cells(job)
    tasks = read_tasks(job)
    orders, variants = get_shard_work(job, cells, tasks)
    cross_validate = job.settings["cross_validate"]
    fits = fit_methods(cells, orders, variants, methods, tasks.sample, cores, cross_validate)
    write_fits(job.output["fits"], fits)
