"""Score all fits and rank the methods. Write the main tables, study.yaml and answer.txt."""

from pathlib import Path

from robid.analyses.shared.metadata import StudyMetadata
from robid.analyses.shared.result_tables import ResultTables
from robid.files.writing import write_text
from robid.pipeline import rank_methods, summarise
from robid.report.headline import write_headline
from robid.settings.study import StudySettings
from robid.wiring.job import Job
from robid.wiring.working_files import get_methods, open_fits, open_splits, read_cells, read_tasks


def main(job: Job) -> None:
    methods = get_methods(job)
    cells = read_cells(job)
    tasks = read_tasks(job)
    settings = tasks.fill_in_training_cells(job.get_settings(StudySettings))
    metadata = StudyMetadata.from_panel(
        job.wildcards["dataset"], cells.panel, settings, methods, job.settings["source"]
    )
    splits = open_splits(job)
    fits = open_fits(job)
    rows = rank_methods(cells, tasks, splits, fits, methods, settings, job.threads)
    tables = summarise(metadata, cells, tasks, rows, job.threads)
    job.write(job.output["tables"], tables)
    write_text(job.output["about"], metadata.text)
    tables |= {file.name: file.read_bytes() for file in map(Path, job.input["screen_tables"])}
    answer = write_headline(ResultTables(metadata, tables))
    write_text(job.output["answer"], f"{answer}\nTables: {job.folder}\n")
