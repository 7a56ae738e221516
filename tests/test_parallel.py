"""Work on several cores."""

import signal
import subprocess
import sys
from concurrent.futures.process import BrokenProcessPool

import pytest

from robid.errors import InputError, explain_without_traceback
from robid.parallel import FORKS, map_in_processes

KILLED = """
import os, signal, time
from robid.parallel import map_in_processes
for _ in map_in_processes(time.sleep, [0, 600, 600], 2):
    os.kill(os.getpid(), signal.SIGKILL)
"""
INTERRUPTED = """
import os, signal, sys, time
from robid.parallel import map_in_processes
signal.signal(signal.SIGINT, signal.default_int_handler)
try:
    for _ in map_in_processes(time.sleep, [0.2, *[600] * int(sys.argv[1])], 2):
        os.killpg(0, signal.SIGINT)
except KeyboardInterrupt:
    sys.exit(130)
"""


def refuse(item):
    raise InputError(f"not {item}")


@pytest.mark.skipif(not FORKS, reason="a new process could not import this file")
def test_results_keep_their_order_and_an_error_its_kind():
    assert list(map_in_processes(abs, range(0, -9, -1), 3)) == list(range(9))
    with pytest.raises(InputError, match="not 1"):
        list(map_in_processes(refuse, [1, 2], 2))


def test_workers_end_when_their_job_is_killed():
    """The pipe stays open for as long as any of them lives."""
    done = subprocess.run([sys.executable, "-c", KILLED], stdout=subprocess.PIPE, timeout=120)
    assert done.returncode == -9


@pytest.mark.skipif(not FORKS, reason="a new process could not import this file")
def test_a_killed_worker_is_spared_by_fewer_cores_or_more_memory():
    def run(cores, room):
        """Simulate a machine that kills a worker unless its memory has `room` for all of them."""

        def double(item):
            if cores > room:
                signal.raise_signal(signal.SIGKILL)
            return 2 * item

        return list(map_in_processes(double, [1, 2], cores))

    with pytest.raises(BrokenProcessPool) as caught:
        run(cores=2, room=1)
    assert "Run again with fewer cores or more memory" in explain_without_traceback(caught.value)
    assert run(cores=1, room=1) == run(cores=2, room=2) == [2, 4]


@pytest.mark.skipif(not FORKS, reason="a new process may still be starting")
@pytest.mark.parametrize("left", [1, 20], ids=["an idle worker", "items that wait"])
def test_ctrl_c_ends_the_workers_without_a_word(left):
    command = [sys.executable, "-c", INTERRUPTED, str(left)]
    done = subprocess.run(command, capture_output=True, start_new_session=True, timeout=120)
    assert (done.returncode, done.stderr) == (130, b"")
