from pathlib import Path

from robid.analyses.shared.metadata import StudyMetadata
from robid.pipeline import summarise
from robid.wiring.job import Job
from robid.wiring.working_files import open_cells, read_rows, read_tasks


def main(job: Job) -> None:
    metadata = StudyMetadata.parse(Path(job.input["about"]).read_bytes())
    rows = map(read_rows, job.input["rows"])
    with open_cells(job) as cells:
        tables = summarise(metadata, cells, read_tasks(job, cells), rows, side=True)
    job.write(job.output["tables"], tables)
