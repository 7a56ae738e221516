"""A connection that fails is tried again in time, and the true cause is named."""

import re
import shutil
import ssl
import subprocess
import time

import pytest
from urllib3.util import connection

from robid.errors import InputError
from robid.screens.download.replies import BUNDLE_VARIABLES
from robid.screens.download.transfer import RetrySettings, verify_or_download
from tests.screens.downloads import CONTENT, EXPECTED, HASTY, fetch
from tests.server import serve


@pytest.mark.parametrize("error", [ConnectionRefusedError, TimeoutError])
def test_a_first_connection_is_tried_again(error, files, target, monkeypatch):
    errors, connect = [error], connection.create_connection

    def flaky(*args, **options):
        if errors:
            raise errors.pop()
        return connect(*args, **options)

    monkeypatch.setattr(connection, "create_connection", flaky)
    with serve(files) as server:
        assert fetch(target, server) == EXPECTED.sha256
    assert not errors


@pytest.mark.parametrize("patience", [RetrySettings(), RetrySettings(attempts=99, backoff=60)])
@pytest.mark.parametrize("error", [ConnectionRefusedError, TimeoutError])
def test_without_a_network_a_file_keeps_to_its_budget(error, patience, target, monkeypatch):
    waits, ports = [], []  # the clock is simulated: it is the sum of the waits

    def offline(address, seconds, **_):
        ports.append(address[1])
        waits.append(seconds if error is TimeoutError else 0)
        raise error

    monkeypatch.setattr(connection, "create_connection", offline)
    monkeypatch.setattr(time, "sleep", waits.append)
    monkeypatch.setattr(time, "monotonic", lambda: sum(waits))
    with serve({}) as first, serve({}) as second, pytest.raises(InputError) as caught:
        verify_or_download(target, [first.url, second.url], EXPECTED, patience, alternative="copy")
    assert sum(waits) <= 12
    assert min(ports.count(first.server_port), ports.count(second.server_port)) >= 2
    for words in ("no connection", f"put it at {target}", "--config dataset=demo"):
        assert words in str(caught.value)
    assert "dataset=copy" not in str(caught.value)
    target.write_bytes(CONTENT)
    assert verify_or_download(target, [first.url], EXPECTED, patience) == EXPECTED.sha256


@pytest.mark.parametrize(
    "location",
    [None, "http://[broken", "http://127.0.0.1:port/", "htp://127.0.0.1/", "/\xff", "/screen"],
)
def test_a_bad_redirect_leads_on_to_the_next_url(location, files, target):
    with serve(files, then=(302, {"Location": location}, b"")) as broken, serve(files) as mirror:
        assert fetch(target, broken, mirror) == EXPECTED.sha256


def test_a_malformed_url_is_named(target):
    with pytest.raises(InputError, match=r"screen\.h5ad: it cannot be requested.*No scheme"):
        verify_or_download(target, ["screen.h5ad"], EXPECTED, HASTY)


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


def test_a_private_authority_is_explained(private, target, no_bundle, monkeypatch):
    server, certificate = private
    with pytest.raises(InputError, match="private certificate authority") as refusal:
        fetch(target, server)
    [variable] = re.findall(r"set (\w+) to a PEM file", str(refusal.value))
    monkeypatch.setenv(variable, str(certificate))
    assert fetch(target, server) == EXPECTED.sha256


def test_a_certificate_for_another_host_is_explained(private, target, monkeypatch):
    server, certificate = private
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(certificate))
    with pytest.raises(InputError, match="mismatch"):
        verify_or_download(target, [server.url.replace("127.0.0.1", "localhost")], EXPECTED, HASTY)


@pytest.mark.parametrize("variable", BUNDLE_VARIABLES)
def test_a_stale_bundle_is_named(variable, private, target, no_bundle, monkeypatch):
    server, certificate = private
    bundle = target.with_name("bundle.pem")
    monkeypatch.setenv(variable, str(bundle))
    with pytest.raises(InputError, match=f"invalid path: {bundle}"):
        fetch(target, server)
    bundle.write_text("stale")
    with pytest.raises(InputError, match=f"in use is {variable}={bundle}"):
        fetch(target, server)
    shutil.copy(certificate, bundle)
    assert fetch(target, server) == EXPECTED.sha256
