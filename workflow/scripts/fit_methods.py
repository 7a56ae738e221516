from dataclasses import replace
from pathlib import Path

from robid.pipeline import fit_methods
from robid.wiring.job import Job
from robid.wiring.working_files import (
    get_methods,
    get_shard_work,
    read_cells,
    read_tasks,
    write_fits,
)


def main(job: Job) -> None:
    methods = get_methods(job)
    cores = job.threads
    if file := job.settings["file"]:
        from robid.methods.user_code import loaded  # it imports scikit-learn

        methods = [loaded(replace(method, code=Path(file["path"]))) for method in methods]
        cores = 1  # the record must learn of every file that a user's code loads
    cells = read_cells(job)
    tasks = read_tasks(job, cells)
    orders, variants = get_shard_work(job, cells, tasks)
    cross_validate = job.settings["cross_validate"]
    fits = fit_methods(cells, orders, variants, methods, tasks.sample, cores, cross_validate)
    write_fits(job.output["fits"], fits)
