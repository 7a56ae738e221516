"""Order the candidate predictors of each target in a shard, and write them to `work/`."""

from robid.pipeline import choose_predictors
from robid.wiring.job import Job
from robid.wiring.working_files import get_shard_targets, read_cells, write_predictor_orders


def main(job: Job) -> None:
    cells = read_cells(job)
    orders = choose_predictors(
        cells, get_shard_targets(job, cells), job.settings["adjust"], job.threads
    )
    write_predictor_orders(job.output["orders"], orders)
