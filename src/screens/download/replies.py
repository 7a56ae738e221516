"""Make one HTTP request for a file, and tell transient failures from lasting ones."""

import os
import re

import requests
import urllib3

from ...files.paths import VERSION

BUNDLE_VARIABLES = ("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "SSL_CERT_FILE")  # the first set wins


class UrlError(Exception):
    """A URL did not give the file. Trying again helps only after a `TransientError`."""


class TransientError(UrlError):
    """A failure that the next attempt may not have.

    `retry_after` is the number of seconds that the server asked us to wait.
    """

    def __init__(self, reason: str, retry_after: float = 0) -> None:
        super().__init__(reason)
        self.retry_after = retry_after


class NoConnectionError(TransientError):
    """No connection could be made, so no server has been reached."""


def request_file(url: str, start: int, timeout: tuple[float, float]) -> requests.Response:
    """Request the file from byte `start` on, and return the response with its body still unread.

    `timeout` has the seconds to wait for a connection, and then for data. A failure raises
    `UrlError`.
    """
    variable = next((name for name in BUNDLE_VARIABLES if os.environ.get(name)), None)
    bundle = os.environ[variable] if variable else True
    headers = {"User-Agent": f"robid/{VERSION}", "Accept-Encoding": "identity"}
    if start:
        headers["Range"] = f"bytes={start}-"
    try:
        return requests.get(url, headers=headers, stream=True, timeout=timeout, verify=bundle)
    except requests.exceptions.SSLError as error:
        in_use = f" The one in use is {variable}={bundle}." if variable else ""
        raise NoConnectionError(
            f"no secure connection ({error}). If your network has a private certificate "
            f"authority, set REQUESTS_CA_BUNDLE to a PEM file that includes it.{in_use}"
        ) from error
    except requests.ReadTimeout as error:
        raise TransientError("the server fell silent") from error
    except requests.ConnectionError as error:
        if any(isinstance(cause, urllib3.exceptions.ProtocolError) for cause in error.args):
            raise TransientError("the connection broke") from error
        raise NoConnectionError(f"no connection ({type(error).__name__})") from error
    except (OSError, ValueError) as error:  # a bad URL, redirect, proxy or certificate bundle
        raise UrlError(f"it cannot be requested ({error})") from error


def locate_body(response: requests.Response, have: int) -> tuple[int, int | None]:
    """Return where in the file the response's body starts, and the file's size if known.

    `have` is the number of bytes that were downloaded before. Raise `UrlError` if the response is
    an HTTP error, a web page, or another part of the file than was asked for.
    """
    status = response.status_code
    if status not in (200, 206):
        reason = f"HTTP {status} {response.reason}"
        # A refusal after a redirect is what an expired signature looks like.
        if status in (202, 408, 416, 429) or status >= 500 or response.history:
            raise TransientError(reason, _read_retry_after(response))
        raise UrlError(reason)
    kind = response.headers.get("Content-Type", "").partition(";")[0].strip().lower()
    if re.search(r"[/+](html|json|xml)$", kind):
        raise UrlError(f"it sent a web page or a message ({kind}) instead of the file")
    if status == 200:  # the whole file, even if a range was asked for
        length = response.headers.get("Content-Length", "")
        return 0, int(length) if length.isdecimal() else None
    span = re.fullmatch(r"bytes (\d+)-\d+/(\d+|\*)", response.headers.get("Content-Range", ""))
    if span is None or int(span[1]) != have:
        raise UrlError("it sent another part of the file than was asked for")
    return have, None if span[2] == "*" else int(span[2])


def _read_retry_after(response: requests.Response) -> float:
    """Return the seconds that the Retry-After header asks us to wait, or 0 without a valid one."""
    try:
        return urllib3.Retry().parse_retry_after(response.headers.get("Retry-After", "0"))
    except urllib3.exceptions.InvalidHeader:
        return 0
