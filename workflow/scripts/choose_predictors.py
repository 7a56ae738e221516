from robid.parallel import progress
from robid.pipeline import choose_predictors
from robid.wiring.job import Job
from robid.wiring.working_files import open_cells, targets_of, write_orders


def main(job: Job) -> None:
    with open_cells(job) as cells:
        targets = progress(targets_of(job, cells), "Choosing predictors")
        write_orders(
            job.output["orders"], choose_predictors(cells, targets, job.settings["adjust"])
        )
