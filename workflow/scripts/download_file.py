"""Download an input file unless it is already there, check it, and write its record."""

from pathlib import Path

from robid.screens.download.checksums import ExpectedFile, write_input_record
from robid.screens.download.transfer import verify_or_download
from robid.settings.config import RetrySettings
from robid.wiring.job import Job


def main(job: Job) -> None:
    file = job.context["file"]
    path = Path(job.context["path"])
    expected = ExpectedFile(file["bytes"], file["sha256"], file["md5"])
    retries = RetrySettings(**job.settings["download"])
    sha256 = verify_or_download(path, file["urls"], expected, retries, file["alternative"])
    write_input_record(job.output["input_record"], path, sha256)
