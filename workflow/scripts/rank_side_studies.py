from robid.pipeline import rank_side_studies
from robid.settings.study import Scoring
from robid.wiring.job import Job
from robid.wiring.working_files import (
    experiments_of,
    methods_of,
    open_cells,
    read_fits,
    read_splits,
    write_rows,
)


def main(job: Job) -> None:
    with open_cells(job) as cells:
        rows = rank_side_studies(
            experiments_of(job, cells),
            read_splits(job.input["shifts"]),
            read_fits(job),
            methods_of(job),
            job.group(Scoring),
        )
    write_rows(job.output["rows"], rows)
