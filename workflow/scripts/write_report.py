"""Draw a study's figures from its tables, and write report.html and the terminal's headline."""

from robid.files.writing import write_text
from robid.pipeline import write_report
from robid.report.headline import write_headline
from robid.results import read_result_files
from robid.settings.config import Figures
from robid.wiring.job import Job


def main(job: Job) -> None:
    results = read_result_files(job.input_files)
    page = job.output["page"]
    notices = [job.context["notice"]] if job.context["notice"] else []
    files = write_report(results, Figures(**job.settings["figures"]), notices, job.threads)
    job.write([*job.output["figures"], page], files)
    write_text(job.output["headline"], f"{write_headline(results)}\nReport: {page}\n")
