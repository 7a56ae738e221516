from pathlib import Path

from robid.analyses.shared.metadata import StudyMetadata
from robid.analyses.shared.result_tables import ResultTables
from robid.files.writing import write_text
from robid.pipeline import summarise
from robid.report.headline import headline
from robid.settings.study import StudySettings
from robid.wiring.job import Job
from robid.wiring.working_files import methods_of, open_cells, read_rows, read_tasks


def main(job: Job) -> None:
    dataset, settings = job.wildcards["dataset"], job.group(StudySettings)
    rows = map(read_rows, job.input["rows"])
    with open_cells(job) as cells:
        metadata = StudyMetadata.of(
            dataset, cells.panel, settings, methods_of(job), job.settings["source"]
        )
        tables = summarise(metadata, cells, read_tasks(job, cells), rows, job.threads)
    job.write(job.output["tables"], tables)
    write_text(job.output["about"], metadata.text)
    tables |= {file.name: file.read_bytes() for file in map(Path, job.input["screen_tables"])}
    answer = headline(ResultTables(metadata, tables))
    write_text(job.output["answer"], f"{answer}\nTables: {job.folder}\n")
