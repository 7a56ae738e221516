from dataclasses import replace
from pathlib import Path

from robid.pipeline import fit_methods
from robid.wiring.job import Job
from robid.wiring.working_files import (
    experiments_of,
    methods_of,
    open_cells,
    read_tasks,
    write_fits,
)


def main(job: Job) -> None:
    methods = methods_of(job)
    if file := job.settings["file"]:
        from robid.methods.user_code import loaded  # it imports scikit-learn

        methods = [loaded(replace(method, code=Path(file))) for method in methods]
    with open_cells(job) as cells:
        fits = fit_methods(experiments_of(job, cells), methods, read_tasks(job, cells).sample)
        write_fits(job.output["fits"], fits)
