"""List the targets that can run, and choose the number of training cells for all of them."""

from robid.settings.study import Design
from robid.study.tasks import list_tasks
from robid.wiring.job import Job
from robid.wiring.working_files import read_cells, read_predictor_orders, write_tasks


def main(job: Job) -> None:
    tasks = list_tasks(read_cells(job), read_predictor_orders(job), job.get_settings(Design))
    write_tasks(job.output["tasks"], tasks)
