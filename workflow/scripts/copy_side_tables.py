"""Copy the side studies' tables from `work/` to the panel's folder, beside the main tables."""

from pathlib import Path

from robid.wiring.job import Job


def main(job: Job) -> None:
    files = map(Path, job.input["tables"])
    job.write(job.output["tables"], {file.name: file.read_bytes() for file in files})
