from pathlib import Path

from robid.analyses import MARKER
from robid.comparison import compare
from robid.results import results_in
from robid.settings.config import Figures
from robid.wiring.job import Job


def main(job: Job) -> None:
    studies = []
    for folder in (Path(file).parent for file in job.input["about"]):
        # This very run may have changed the screen under an earlier run of another tag.
        if not (folder / MARKER).exists():
            its_own = [file for file in job.input_files if file.parent in (folder, folder.parent)]
            studies.append(results_in(its_own))
    comparison = compare(studies, job.settings["focus"], None, job.settings["method_labels"])
    files = comparison.files(Figures(**job.settings["figures"]))
    job.write(map(str, job.output_files), files)
