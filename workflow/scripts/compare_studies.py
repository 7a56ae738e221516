"""Compare the methods over several finished studies, and write `results/comparison`."""

from dataclasses import replace
from pathlib import Path

from robid.comparison import compare
from robid.results import Results, read_result_files
from robid.settings.config import Figures
from robid.wiring.job import Job
from robid.wiring.other_tags import require_current_screen


def main(job: Job) -> None:
    studies = []
    for folder in (Path(file).parent for file in job.input["about"]):
        study = read_result_files(
            [f for f in job.input_files if f.parent in (folder, folder.parent)]
        )
        # This very run may have changed the screen under the run of another tag.
        require_current_screen(folder, study.about.tag)
        studies.append(remove_labels(study))
    comparison = compare(studies, job.settings["focus"], None, job.settings["method_labels"])
    files = comparison.files(Figures(**job.settings["figures"]))
    job.write(map(str, job.output_files), files)


def remove_labels(study: Results) -> Results:
    """Return the study without its own `method_labels`, so that only this run's are printed."""
    settings = study.about.settings.model_copy(update={"method_labels": {}})
    methods = [replace(method, title="") for method in study.about.methods]
    return Results(replace(study.about, settings=settings, methods=methods), study.files)
