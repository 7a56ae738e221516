"""The last act of every job."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from .job import Job
from .leftovers import retire_leftovers
from .records import Record, Stamp


@contextmanager
def recording(*jobs: Job) -> Iterator[None]:
    """If the block succeeds, retire what it outdated, and record what the jobs were made from."""
    inputs = [{file: Stamp.of(file) for file in job.sources} for job in jobs]
    yield
    for job, stamps in zip(jobs, inputs, strict=True):
        record = Record(job.record, job.recipe, stamps, {f: Stamp.of(f) for f in job.products})
        retire_leftovers(record, Path(job.context["results"]))
        record.write()
