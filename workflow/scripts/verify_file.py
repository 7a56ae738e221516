"""Hash a file that the user supplied, check it against the config, and write its record."""

from pathlib import Path

from robid.errors import InputError
from robid.files.writing import atomic
from robid.screens.changing import require_unchanged
from robid.screens.download.checksums import ExpectedFile, verify_existing, write_input_record
from robid.wiring.job import Job


def main(job: Job) -> None:
    file = job.context["file"]
    path = Path(job.context["path"])
    if not path.exists():
        raise InputError(f"{path} is gone, and robid cannot download it. Put it back.")
    with atomic(job.output["input_record"]) as scratch, require_unchanged(path):
        sha256 = verify_existing(path, ExpectedFile(file["bytes"], file["sha256"], file["md5"]))
        write_input_record(scratch, path, sha256)
