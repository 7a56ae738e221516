"""Against a misbehaving server, a download ends with the right file or with none."""

import errno
import hashlib
import os
import shutil
import socket
import ssl
import subprocess
import sys
import threading
import time
from importlib import metadata
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import urllib3

from robid.errors import InputError
from robid.screens import connection
from robid.screens.checksums import Expected
from robid.screens.download import Patience, obtain
from robid.screens.replies import BUNDLE_VARIABLES
from tests.server import serve

CONTENT = np.random.default_rng(0).bytes(6 << 20)
EXPECTED = Expected(len(CONTENT), hashlib.sha256(CONTENT).hexdigest())
HASTY = Patience(attempts=3, backoff=0.001, timeout=1)
MIB = 1 << 20
HASH_ONLY = Expected(sha256=EXPECTED.sha256)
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


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    path = tmp_path_factory.mktemp("served") / "screen"
    path.write_bytes(CONTENT)
    return {"screen": path}


@pytest.fixture
def target(tmp_path):
    return tmp_path / "screen.h5ad"


def fetch(target, *servers, expected=EXPECTED, **options):
    return obtain(
        target, [f"{server.url}/screen" for server in servers], expected, HASTY, **options
    )


def partial(target, content):
    part = target.with_name(f"{target.name}.{EXPECTED.sha256[:8]}.part")
    part.write_bytes(content)
    return part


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


@sized_or_not
@pytest.mark.parametrize("size", [MIB, len(CONTENT), len(CONTENT) + 1])
@pytest.mark.parametrize("then", [None, (200, NO_LENGTH, CONTENT)], ids=["ranges", "bare"])
def test_a_spoilt_partial_file_is_replaced(then, size, expected, files, target):
    partial(target, bytes(size))
    with serve(files, then=then) as server:
        fetch(target, server, expected=expected)
    assert target.read_bytes() == CONTENT
    assert list(target.parent.iterdir()) == [target]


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
    with serve(files, [*cuts, 416]) as server:
        assert fetch(target, server, expected=expected) == EXPECTED.sha256
    assert server.sent == len(CONTENT) - 2 * MIB


def test_a_whole_partial_file_of_unknown_size_is_not_fetched_again(files, target):
    partial(target, CONTENT)
    with serve(files) as server:
        assert fetch(target, server, expected=HASH_ONLY) == EXPECTED.sha256
    assert server.sent == 0


def test_a_second_copy_resumes_too(files, target):
    partial(target, bytes(len(CONTENT)))
    with serve(files, [416, 416, 416, "cut", 403]) as server:
        with pytest.raises(InputError, match="403"):
            fetch(target, server, expected=HASH_ONLY)
        assert fetch(target, server, expected=HASH_ONLY) == EXPECTED.sha256
    assert server.sent <= len(CONTENT) + MIB


@sized_or_not
@pytest.mark.parametrize("fault", [403, 202, "html", JSON, TEXT, BARE_TEXT])
def test_a_refusal_suggests_the_alternative(fault, expected, files, target):
    with serve(files, then=fault) as server, pytest.raises(InputError, match="dataset=copy`"):
        fetch(target, server, expected=expected, alternative="copy")
    assert not list(target.parent.iterdir())


def test_a_download_names_itself(files, target, monkeypatch):
    def absent(name):
        raise metadata.PackageNotFoundError(name)

    with serve(files, ["redirect"]) as server:
        for version in (lambda _: "1.2", absent):
            monkeypatch.setattr(metadata, "version", version)
            fetch(target, server)
            target.unlink()
    assert server.agents == {"robid/1.2", "robid/unknown"}


@pytest.mark.parametrize("error", [ConnectionRefusedError, TimeoutError])
def test_a_first_connection_is_tried_again(error, files, target, monkeypatch):
    errors, connect = [error], connection.connect

    def flaky(*args):
        if errors:
            raise errors.pop()
        return connect(*args)

    monkeypatch.setattr(connection, "connect", flaky)
    with serve(files) as server:
        assert fetch(target, server) == EXPECTED.sha256
    assert not errors


@pytest.mark.parametrize("patience", [Patience(), Patience(attempts=99, backoff=60)])
@pytest.mark.parametrize("error", [ConnectionRefusedError, TimeoutError])
def test_without_a_network_a_file_keeps_to_its_budget(error, patience, target, monkeypatch):
    waits, ports = [], []  # the clock is simulated: it is the sum of the waits

    def offline(_, port, seconds):
        ports.append(port)
        waits.append(seconds if error is TimeoutError else 0)
        raise error

    monkeypatch.setattr(connection, "connect", offline)
    monkeypatch.setattr(time, "sleep", waits.append)
    monkeypatch.setattr(time, "monotonic", lambda: sum(waits))
    with serve({}) as first, serve({}) as second, pytest.raises(InputError) as caught:
        obtain(target, [first.url, second.url], EXPECTED, patience, alternative="copy")
    assert sum(waits) <= 12
    assert min(ports.count(first.server_port), ports.count(second.server_port)) >= 2
    for words in ("no connection", f"put it at {target}", "--config dataset=demo"):
        assert words in str(caught.value)
    assert "dataset=copy" not in str(caught.value)


def test_silent_addresses_and_a_slow_resolver_share_one_time_out(monkeypatch):
    resolved, over, lookups = threading.Event(), threading.Event(), []
    live = SimpleNamespace(settimeout=lambda _: None)

    def resolve(host, port, *_):
        lookups.append(host)
        resolved.wait(20)
        return [(0, 0, 0, "", (name, port)) for name in ("silent", host)]

    def dial(address, _):
        if address[0] == "live":
            return live
        over.wait(20)
        raise ConnectionRefusedError

    monkeypatch.setattr(socket, "getaddrinfo", resolve)
    monkeypatch.setattr(urllib3.util.connection, "create_connection", dial)
    with pytest.raises(TimeoutError, match="look-up"):
        connection.connect("live", 1, 0.01)
    resolved.set()
    assert connection.connect("live", 1, 10) is live
    assert lookups == ["live"]
    with pytest.raises(TimeoutError):
        connection.connect("dead", 1, 0.05)
    over.set()


@pytest.mark.parametrize(
    "location",
    [None, "http://[broken", "http://127.0.0.1:port/", "htp://127.0.0.1/", "/\xff", "/screen"],
)
def test_a_bad_redirect_is_laid_at_the_hosts_door(location, files, target):
    with (
        serve(files, then=(302, {"Location": location}, b"")) as server,
        pytest.raises(InputError, match=r"(malformed redirect|in a circle).*other `urls`"),
    ):
        fetch(target, server)


def test_a_malformed_url_is_laid_at_the_configs_door(target):
    with pytest.raises(InputError, match="Correct the dataset's `urls`"):
        obtain(target, ["screen.h5ad"], EXPECTED, HASTY)


@pytest.fixture(scope="module")
def private(files, tmp_path_factory):
    """An HTTPS server, and the self-signed certificate that vouches for it."""
    folder = tmp_path_factory.mktemp("tls")
    command = (
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2 "
        "-subj /CN=test -addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out cert.pem"
    )
    subprocess.run(command.split(), cwd=folder, check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(folder / "cert.pem", folder / "key.pem")
    with serve(files, tls=tls) as server:
        yield server, folder / "cert.pem"


@pytest.fixture
def no_bundle(monkeypatch):
    for variable in BUNDLE_VARIABLES:
        monkeypatch.delenv(variable, raising=False)


def test_a_private_authority_is_explained(private, target, no_bundle):
    with pytest.raises(InputError, match="private certificate authority, set REQUESTS_CA_BUNDLE"):
        fetch(target, private[0])


def test_a_certificate_for_another_host_is_explained(private, target, monkeypatch):
    server, certificate = private
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(certificate))
    with pytest.raises(InputError, match=r"mismatch.*Check the URL"):
        obtain(target, [server.url.replace("127.0.0.1", "localhost")], EXPECTED, HASTY)


@pytest.mark.parametrize("variable", BUNDLE_VARIABLES)
def test_a_stale_bundle_is_named(variable, private, target, no_bundle, monkeypatch):
    server, certificate = private
    bundle = target.with_name("bundle.pem")
    monkeypatch.setenv(variable, str(bundle))
    with pytest.raises(InputError, match=f"{variable}={bundle} does not exist.*unset"):
        fetch(target, server)
    bundle.write_text("stale")
    with pytest.raises(InputError, match=f"{variable}={bundle} holds no valid certificates"):
        fetch(target, server)
    shutil.copy(certificate, bundle)
    assert fetch(target, server) == EXPECTED.sha256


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
