from contextlib import ExitStack
from pathlib import Path

from robid.files.writing import read_json
from robid.screens.changing import unchanged
from robid.screens.preprocess import prepare, write_screen
from robid.settings.dataset import Preprocessing
from robid.wiring.job import Job


def main(job: Job) -> None:
    receipts = {role: read_json(file) for role, file in job.context["receipts"].items()}
    with ExitStack() as stack:
        for receipt in receipts.values():  # the screen names their hashes as its origin
            as_hashed = receipt["bytes"], receipt["mtime_ns"]
            stack.enter_context(unchanged(Path(receipt["file"]), since=as_hashed))
        data, request = prepare(
            {role: Path(receipt["file"]) for role, receipt in receipts.items()},
            {role: receipt["sha256"] for role, receipt in receipts.items()},
            Preprocessing(**job.settings["preprocessing"]),
            job.settings["sheet"],
        )
        write_screen(data, request, Path(job.output["screen"]))
