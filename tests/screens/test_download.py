"""Against a misbehaving server, a download ends with the right file or with none."""

import errno
import hashlib
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from robid.errors import InputError
from robid.screens.checksums import Expected
from robid.screens.download import Patience, obtain
from tests.server import serve

CONTENT = np.random.default_rng(0).bytes(6 << 20)
EXPECTED = Expected(len(CONTENT), hashlib.sha256(CONTENT).hexdigest())
HASTY = Patience(attempts=3, backoff=0.01, timeout=1)
MIB = 1 << 20


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    path = tmp_path_factory.mktemp("served") / "screen"
    path.write_bytes(CONTENT)
    return {"screen": path}


@pytest.fixture
def target(tmp_path):
    return tmp_path / "screen.h5ad"


def fetch(target, *servers, expected=EXPECTED):
    return obtain(target, [f"{server.url}/screen" for server in servers], expected, HASTY)


@pytest.mark.parametrize(
    "faults",
    [[], [202], [500, 503], ["hang up"], ["cut"] * 5, ["stall"], ["cut", "no range"], ["redirect"]],
    ids=str,
)
@pytest.mark.parametrize("expected", [EXPECTED, Expected(md5=hashlib.md5(CONTENT).hexdigest())])
def test_a_passing_fault_is_overcome(faults, expected, files, target):
    with serve(files, faults) as server:
        assert fetch(target, server, expected=expected) == EXPECTED.sha256
    assert target.read_bytes() == CONTENT
    assert list(target.parent.iterdir()) == [target]
    if "no range" not in faults:
        assert server.sent <= len(CONTENT) + MIB


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        (202, "HTTP 202"),
        (403, "HTTP 403"),
        (500, "HTTP 500"),
        ("html", "a web page"),
        ("corrupt", f"instead of {EXPECTED.sha256}"),
        ("hang up", "connection broke"),
    ],
)
def test_a_lasting_fault_is_named_and_the_next_url_is_tried(fault, message, files, target):
    with serve(files, then=fault) as broken, serve(files) as mirror:
        with pytest.raises(InputError, match=message):
            fetch(target, broken)
        assert not list(target.parent.iterdir())
        fetch(target, broken, mirror)
    assert target.read_bytes() == CONTENT


def test_an_expired_redirect_starts_again_from_the_original_url(files, target):
    with serve(files, ["redirect", "cut", "redirect", 403, "redirect"]) as server:
        fetch(target, server)
    assert [request["path"] for request in server.requests] == ["/screen", "/signed/screen"] * 3
    assert server.requests[-1]["start"] > len(CONTENT) // 2 - MIB
    assert target.read_bytes() == CONTENT


def test_retry_after_is_honoured(files, target):
    with serve(files, [429]) as server:
        fetch(target, server)
    assert server.requests[1]["time"] - server.requests[0]["time"] >= 1
    assert target.read_bytes() == CONTENT


def test_another_size_is_refused_before_any_byte_is_kept(files, target):
    with serve(files) as server, pytest.raises(InputError, match="6,291,456 bytes instead of 99"):
        fetch(target, server, expected=Expected(99, EXPECTED.sha256))
    assert not list(target.parent.iterdir())


def test_a_spoilt_partial_file_is_replaced(files, target):
    target.with_name(f"{target.name}.{EXPECTED.sha256[:8]}.part").write_bytes(bytes(MIB))
    with serve(files) as server:
        fetch(target, server)
    assert target.read_bytes() == CONTENT


def test_free_space_is_checked_first(files, target, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=MIB))
    with serve(files) as server, pytest.raises(InputError, match="Not enough disk space"):
        fetch(target, server)
    assert not server.requests


def test_a_disk_that_fills_up_is_explained(files, target, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with serve(files) as server, monkeypatch.context() as patch:
        patch.setattr("tqdm.tqdm.update", full)  # it runs right after each write
        with pytest.raises(InputError, match=r"No space left.*will resume"):
            fetch(target, server)
    assert not target.exists()


def test_a_killed_download_resumes(files, target):
    code = (
        "import sys, pathlib; from robid.screens.download import *; "
        f"obtain(pathlib.Path(sys.argv[1]), sys.argv[2:], {EXPECTED!r}, Patience())"
    )
    with serve(files, ["stall"]) as server:
        process = subprocess.Popen([sys.executable, "-c", code, target, f"{server.url}/screen"])
        while sum(map(os.path.getsize, target.parent.iterdir())) < len(CONTENT) // 2:
            assert process.poll() is None
            time.sleep(0.02)
        process.kill()
        process.wait()
        assert not target.exists()
        fetch(target, server)
    assert target.read_bytes() == CONTENT
    assert server.sent <= len(CONTENT) + MIB


def test_a_file_that_is_there_is_checked_but_never_fetched_or_deleted(files, target):
    with serve(files) as server:
        target.write_bytes(CONTENT)
        assert fetch(target, server) == EXPECTED.sha256
        target.write_bytes(CONTENT[::-1])
        with pytest.raises(InputError, match="not the expected file"):
            fetch(target, server)
    assert Path(target).read_bytes() == CONTENT[::-1]
    assert not server.requests
