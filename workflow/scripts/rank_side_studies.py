"""Split, fit and rank under each side study's design, and write their tables to `work/`."""

from pathlib import Path

from robid.analyses.shared.metadata import StudyMetadata
from robid.files.writing import write_bytes
from robid.pipeline import rank_side_studies, summarise
from robid.settings.study import Design, Scoring, StudySettings
from robid.wiring.job import Job
from robid.wiring.working_files import get_methods, open_fits, read_cells, read_tasks


def main(job: Job) -> None:
    design = job.get_settings(Design).to_dict() | job.get_settings(Scoring).to_dict()
    cells = read_cells(job)
    methods = get_methods(job)
    tasks = read_tasks(job)
    given = StudySettings(**design, **job.settings["side_studies"], focus=job.settings["focus"])
    settings = tasks.fill_in_training_cells(given)
    rows = rank_side_studies(cells, tasks, open_fits(job), methods, settings, job.threads)
    metadata = StudyMetadata.from_panel(
        job.wildcards["dataset"], cells.panel, settings, methods, {}
    )
    tables = summarise(metadata, cells, tasks, rows, job.threads, side=True)
    for file in map(Path, job.output["tables"]):
        write_bytes(file, tables[file.name])
