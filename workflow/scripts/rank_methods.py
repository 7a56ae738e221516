from robid.pipeline import rank_methods, score_fits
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
    methods, shifts = methods_of(job), job.input["shifts"]
    with open_cells(job) as cells:
        if job.input["scores"]:
            scores = read_scores(job.input["scores"])
        else:  # a lone shard spares the start of one more job
            scores = score_fits(
                experiments_of(job, cells), read_splits(shifts), read_fits(job), methods
            )
        rows = rank_methods(
            experiments_of(job, cells),
            read_splits(shifts),
            read_fits(job),
            scores,
            methods,
            job.group(Scoring),
        )
    write_rows(job.output["rows"], rows)
