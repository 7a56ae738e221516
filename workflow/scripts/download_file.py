from pathlib import Path

from robid.screens.download.checksums import Expected, write_receipt
from robid.screens.download.transfer import obtain
from robid.settings.config import Patience
from robid.wiring.job import Job


def main(job: Job) -> None:
    file, path = job.context["file"], Path(job.context["path"])
    expected = Expected(file["bytes"], file["sha256"], file["md5"])
    patience = Patience(**job.settings["download"])
    sha256 = obtain(path, file["urls"], expected, patience, file["alternative"])
    write_receipt(job.output["receipt"], path, sha256)
