"""A connection that fails is tried again in time, and the true cause is named."""

import shutil
import socket
import ssl
import subprocess
import threading
import time
from types import SimpleNamespace

import pytest
import urllib3

from robid.errors import InputError
from robid.screens import connection
from robid.screens.download import Patience, obtain
from robid.screens.replies import BUNDLE_VARIABLES
from tests.screens.downloads import EXPECTED, HASTY, fetch
from tests.server import serve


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
