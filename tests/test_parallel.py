"""Work on several cores."""

import subprocess
import sys

import pytest

from robid.errors import InputError
from robid.parallel import FORKS, in_processes

KILLED = """
import os, signal, time
from robid.parallel import in_processes
for _ in in_processes(time.sleep, [0, 600, 600], 2):
    os.kill(os.getpid(), signal.SIGKILL)
"""


def refuse(item):
    raise InputError(f"not {item}")


@pytest.mark.skipif(not FORKS, reason="a new process could not import this file")
def test_results_keep_their_order_and_an_error_its_kind():
    assert list(in_processes(abs, range(0, -9, -1), 3)) == list(range(9))
    with pytest.raises(InputError, match="not 1"):
        list(in_processes(refuse, [1, 2], 2))


def test_workers_end_when_their_job_is_killed():
    """The pipe stays open for as long as any of them lives."""
    done = subprocess.run([sys.executable, "-c", KILLED], stdout=subprocess.PIPE, timeout=120)
    assert done.returncode == -9
