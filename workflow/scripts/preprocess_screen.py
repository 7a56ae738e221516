"""Filter and normalise the cells of a dataset's source, and write them to `screen.h5ad`."""

from contextlib import ExitStack
from pathlib import Path

from robid.files.writing import read_json
from robid.screens.changing import require_unchanged
from robid.screens.preprocess import build_request, write_screen
from robid.settings.dataset import Preprocessing
from robid.wiring.job import Job


def main(job: Job) -> None:
    records = {role: read_json(file) for role, file in job.context["input_records"].items()}
    with ExitStack() as stack:
        for record in records.values():  # the screen notes their hashes, which must stay true
            as_hashed = record["bytes"], record["mtime_ns"]
            stack.enter_context(require_unchanged(Path(record["file"]), since=as_hashed))
        data, request = build_request(
            {role: Path(record["file"]) for role, record in records.items()},
            {role: record["sha256"] for role, record in records.items()},
            Preprocessing(**job.settings["preprocessing"]),
            job.settings["sheet"],
        )
        write_screen(data, request, Path(job.output["screen"]))
