from robid.pipeline import rank_methods
from robid.settings.study import Scoring
from robid.wiring.job import Job
from robid.wiring.working_files import (
    experiments_of,
    methods_of,
    open_cells,
    read_fits,
    read_scores,
    read_splits,
    write_rows,
)


def main(job: Job) -> None:
    with open_cells(job) as cells:
        rows = rank_methods(
            experiments_of(job, cells),
            read_splits(job.input["shifts"]),
            read_fits(job),
            read_scores(job.input["scores"]),
            methods_of(job),
            job.group(Scoring),
        )
    write_rows(job.output["rows"], rows)
