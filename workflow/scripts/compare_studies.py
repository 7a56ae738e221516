from pathlib import Path

from robid.analyses import MARKER
from robid.comparison import compare
from robid.settings.config import Figures
from robid.wiring.job import Job


def main(job: Job) -> None:
    folders = [Path(file).parent for file in job.input["about"]]
    # This very run may have changed the screen under an earlier run of another tag.
    current = [folder for folder in folders if not (folder / MARKER).exists()]
    files = compare(current, job.settings["focus"]).files(Figures(**job.settings["figures"]))
    job.write(map(str, job.output_files), files)
