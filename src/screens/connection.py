"""An HTTP session whose connect time-out covers the name look-up and all addresses of a host.

On its own, requests gives each address the whole time-out and the look-up none, so that behind a
firewall that drops packets one try at a host with eight addresses takes eight times as long.
"""

import socket
import threading
import time
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, wait
from importlib import metadata
from typing import Any, TypeVar

import requests
from urllib3.connection import HTTPConnection, HTTPSConnection
from urllib3.exceptions import ConnectTimeoutError, NewConnectionError
from urllib3.util import connection

T = TypeVar("T")

HEAD_START = 0.25  # seconds that an address has before the next one is tried alongside it

# A look-up that outlasts one try is taken up by the next, so a slow resolver is good enough.
_lookups: dict[tuple[str, int], Future[Any]] = {}


def new_session() -> requests.Session:
    session = requests.Session()
    session.headers.update({"User-Agent": _user_agent(), "Accept-Encoding": "identity"})
    for scheme in ("http://", "https://"):
        session.mount(scheme, _Adapter())
    return session


def _user_agent() -> str:
    try:
        return f"robid/{metadata.version('robid')}"
    except metadata.PackageNotFoundError:  # run from a checkout, or in a conda job
        return "robid/unknown"


def connect(host: str, port: int, seconds: float) -> socket.socket:
    """The first address of the host to take a connection within `seconds`."""
    deadline = time.monotonic() + seconds
    addresses = _look_up(host, port, seconds)
    pending: set[Future[socket.socket]] = set()
    failure: BaseException = TimeoutError("timed out")
    try:
        while (addresses or pending) and (left := deadline - time.monotonic()) > 0:
            if addresses:
                pending.add(_start(connection.create_connection, (addresses.pop(0), port), left))
            turn = min(HEAD_START, left / (len(addresses) + 1)) if addresses else left
            for done in wait(pending, turn, FIRST_COMPLETED).done:
                pending.remove(done)
                if (error := done.exception()) is None:
                    done.result().settimeout(seconds)
                    return done.result()
                failure = error
        raise TimeoutError("timed out") if pending else failure
    finally:
        for loser in pending:
            loser.add_done_callback(_close)


def _close(late: Future[socket.socket]) -> None:
    if late.exception() is None:
        late.result().close()


def _look_up(host: str, port: int, seconds: float) -> list[str]:
    key = host, port
    if key not in _lookups:
        family = connection.allowed_gai_family()
        _lookups[key] = _start(socket.getaddrinfo, host, port, family, socket.SOCK_STREAM)
    if not wait([_lookups[key]], seconds).done:
        raise TimeoutError("the name look-up timed out")
    return [entry[4][0] for entry in _lookups.pop(key).result()]


def _start(function: Callable[..., T], *args: Any) -> Future[T]:
    """Call in a daemon thread. An executor's thread would hold up the exit while it hangs."""
    future: Future[T] = Future()

    def call() -> None:
        try:
            future.set_result(function(*args))
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=call, daemon=True).start()
    return future


class _Http(HTTPConnection):
    def _new_conn(self) -> socket.socket:
        seconds = self.timeout if isinstance(self.timeout, int | float) else 60
        try:
            return connect(self.host.strip("[]"), self.port, seconds)
        except TimeoutError as error:
            raise ConnectTimeoutError(self, str(error)) from error
        except OSError as error:
            raise NewConnectionError(self, str(error)) from error


class _Https(_Http, HTTPSConnection):
    pass


class _Adapter(requests.adapters.HTTPAdapter):
    def get_connection_with_tls_context(self, *args: Any, **kwargs: Any) -> Any:
        pool: Any = super().get_connection_with_tls_context(*args, **kwargs)
        bounded = {HTTPConnection: _Http, HTTPSConnection: _Https}  # SOCKS keeps its own
        pool.ConnectionCls = bounded.get(pool.ConnectionCls, pool.ConnectionCls)
        return pool
