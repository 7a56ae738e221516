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

import pytest

from robid.errors import InputError
from robid.files.paths import VERSION
from robid.screens.download.checksums import ExpectedFile
from robid.screens.download.transfer import verify_or_download
from tests.screens.downloads import CONTENT, EXPECTED, fetch
from tests.server import serve

MIB = 1 << 20
HASH_ONLY = ExpectedFile(sha256=EXPECTED.sha256)
NO_LENGTH = {"Content-Length": None}
JSON = (200, {"Content-Type": "application/json"}, b'{"message": "Forbidden"}')
TEXT = (200, {"Content-Type": "text/plain"}, b"Try later")
BARE_TEXT = (200, NO_LENGTH, b"Try later")
HARMFUL = {
    "web page": "html",
    "json": JSON,
    "text": TEXT,
    "text without length": BARE_TEXT,
    "long text": (200, {}, b"?" * 2 * MIB),
    "empty": (200, {}, b""),
    "cut without length": (200, NO_LENGTH, CONTENT[: MIB // 2]),
    "short file": (200, {}, CONTENT[: MIB // 2]),
    "416": 416,
    "416 with size": (416, {"Content-Range": f"bytes */{MIB}"}, b""),
    "other file": (206, {"Content-Range": f"bytes {MIB}-{MIB}/{MIB + 1}"}, b"?"),
}
sized_or_not = pytest.mark.parametrize("expected", [EXPECTED, HASH_ONLY], ids=["sized", "hash"])


def partial(target, content):
    part = target.with_name(f"{target.name}.{EXPECTED.sha256[:8]}.part")
    part.write_bytes(content)
    return part


@pytest.mark.parametrize(
    "faults",
    [[], [202], [500, 503], ["hang up"], ["cut"] * 5, ["stall"], ["cut", "no range"], ["redirect"]],
    ids=str,
)
@pytest.mark.parametrize("expected", [EXPECTED, ExpectedFile(md5=hashlib.md5(CONTENT).hexdigest())])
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
        fetch(target, server, expected=ExpectedFile(99, EXPECTED.sha256))
    assert not list(target.parent.iterdir())


@pytest.mark.parametrize("size", [MIB, len(CONTENT), len(CONTENT) + 1])
@pytest.mark.parametrize("then", [None, (200, NO_LENGTH, CONTENT)], ids=["ranges", "bare"])
def test_a_spoilt_partial_file_is_replaced(then, size, files, target):
    partial(target, bytes(size))
    with serve(files, then=then) as server:
        fetch(target, server)
    assert target.read_bytes() == CONTENT
    assert list(target.parent.iterdir()) == [target]


@pytest.mark.parametrize("size", [MIB, len(CONTENT), len(CONTENT) + 1])
def test_a_spoilt_partial_file_of_unknown_size_is_named(size, files, target):
    part = partial(target, bytes(size))
    with serve(files) as server, pytest.raises(InputError, match=f"delete {part} to start afresh"):
        fetch(target, server, expected=HASH_ONLY)
    assert not target.exists()
    part.unlink()
    with serve(files) as server:
        assert fetch(target, server, expected=HASH_ONLY) == EXPECTED.sha256


@sized_or_not
@pytest.mark.parametrize("name", HARMFUL)
def test_a_bad_reply_leaves_the_partial_file_to_resume_from(name, expected, files, target):
    part = partial(target, CONTENT[:MIB])
    with serve(files, then=HARMFUL[name]) as server:
        with pytest.raises(InputError, match="Could not download"):
            fetch(target, server, expected=expected)
        assert part.read_bytes() == CONTENT[:MIB]
        server.then = None
        assert fetch(target, server, expected=expected) == EXPECTED.sha256
    assert server.sent == len(CONTENT) - MIB
    assert list(target.parent.iterdir()) == [target]


@sized_or_not
def test_a_cut_reply_without_a_length_is_resumed(expected, files, target):
    cuts = [(200, NO_LENGTH, CONTENT[:end]) for end in (MIB + 7, 2 * MIB, MIB)]
    with serve(files, [*cuts, 503]) as server:
        assert fetch(target, server, expected=expected) == EXPECTED.sha256
    assert server.sent == len(CONTENT) - 2 * MIB


def test_a_whole_partial_file_of_unknown_size_is_not_fetched_again(files, target):
    partial(target, CONTENT)
    with serve(files) as server:
        assert fetch(target, server, expected=HASH_ONLY) == EXPECTED.sha256
    assert server.sent == 0


@sized_or_not
@pytest.mark.parametrize("fault", [403, 202, "html", JSON, TEXT, BARE_TEXT])
def test_a_refusal_suggests_the_alternative(fault, expected, files, target):
    with serve(files, then=fault) as server, pytest.raises(InputError, match="dataset=copy`"):
        fetch(target, server, expected=expected, alternative="copy")
    assert not list(target.parent.iterdir())


def test_a_download_names_itself(files, target):
    with serve(files, ["redirect"]) as server:
        fetch(target, server)
    assert server.agents == {f"robid/{VERSION}"}


def test_free_space_is_checked_first(files, target, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=MIB))
    with serve(files) as server, pytest.raises(InputError, match="Not enough disk space"):
        fetch(target, server)
    assert not server.requests
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=len(CONTENT)))
    with serve(files) as server:
        assert fetch(target, server) == EXPECTED.sha256


def test_a_disk_that_fills_up_is_explained(files, target, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with serve(files) as server, monkeypatch.context() as patch:
        patch.setattr("tqdm.tqdm.update", full)  # it runs right after each write
        with pytest.raises(InputError, match=r"No space left.*will resume"):
            fetch(target, server)
    assert not target.exists()
    with serve(files) as server:
        assert fetch(target, server) == EXPECTED.sha256
    assert server.sent < len(CONTENT)


def test_a_killed_download_resumes(files, target):
    code = (
        "import sys, pathlib; from robid.screens.download.transfer import *; "
        f"{verify_or_download.__name__}(pathlib.Path(sys.argv[1]), sys.argv[2:], "
        f"{EXPECTED!r}, RetrySettings())"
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
        with pytest.raises(InputError, match=r"not the expected file.*Move it away"):
            fetch(target, server)
    assert Path(target).read_bytes() == CONTENT[::-1]
    assert not server.requests
    target.rename(target.with_name("moved away"))
    with serve(files) as server:
        assert fetch(target, server) == EXPECTED.sha256
