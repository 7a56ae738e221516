from itertools import groupby, repeat
from pathlib import Path

from robid.analyses.shared.metadata import StudyMetadata
from robid.files.writing import write_bytes
from robid.pipeline import fit_methods, rank_side_studies, summarise
from robid.settings.study import Design, Scoring, StudySettings
from robid.wiring.job import Job
from robid.wiring.working_files import experiments_of, methods_of, open_cells, read_fits, read_tasks


def main(job: Job) -> None:
    design = job.group(Design).plain() | job.group(Scoring).plain()
    settings, methods = StudySettings(**design, **job.settings["side_studies"]), methods_of(job)
    built_in = [method for method in methods if method.method]
    with open_cells(job) as cells:
        tasks = read_tasks(job, cells)
        rows, of_users = [], read_fits(job) if job.input["fits"] else repeat({})
        drawn = experiments_of(job, cells) if methods else ()
        for _, of_variant in groupby(drawn, lambda experiment: experiment.variant.name):
            batch = list(of_variant)
            fitted = zip(fit_methods(batch, built_in, tasks.sample), of_users, strict=False)
            fits = [{m.name: (ours | theirs)[m.name] for m in methods} for ours, theirs in fitted]
            rows.append(rank_side_studies(batch, fits, methods, settings))
        metadata = StudyMetadata.of(job.wildcards["dataset"], cells.panel, settings, methods, {})
        tables = summarise(metadata, cells, tasks, rows, side=True)
    for file in map(Path, job.output["tables"]):
        write_bytes(file, tables[file.name])
