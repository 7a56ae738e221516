from pathlib import Path

from robid.analyses import MARKER
from robid.report.across_studies import compare, draw_comparison
from robid.report.figures import figure_files
from robid.results import Results
from robid.settings.config import Figures
from robid.tables import write_tsv
from robid.wiring.job import Job


def main(job: Job) -> None:
    folders = [Path(file).parent for file in job.input["about"]]
    # This very run may have changed the screen under an earlier run of another tag.
    studies = [Results.read(folder) for folder in folders if not (folder / MARKER).exists()]
    write_tsv(job.output["table"], compare(studies))
    style = Figures(**job.settings["figures"])
    job.write(
        job.output["figures"], figure_files(lambda: draw_comparison(studies), "rankings", style)
    )
