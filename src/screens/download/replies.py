"""Ask a URL for a file, and tell what the reply or its absence means."""

import os
import re
import ssl
from collections.abc import Iterator
from pathlib import Path

import requests
import urllib3

from ...files.paths import VERSION

BUNDLE_VARIABLES = ("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "SSL_CERT_FILE")  # the first set wins
OUT_OF_DATE = (9, 10)  # OpenSSL's codes for a certificate that is not yet or no longer valid
OTHER_HOST = (62, 64)  # and for one that was issued to another name or address
REDIRECT_REMEDY = "The fault is the host's or a proxy's: try later, or give other `urls`"


class UrlError(Exception):
    """This URL does not give the file. `refused` says that its host sent something else."""

    def __init__(self, reason: str, *, refused: bool = False) -> None:
        super().__init__(reason)
        self.refused = refused


class PassingError(UrlError):
    """The next attempt may do better."""

    def __init__(self, reason: str, *, refused: bool = False, retry_after: float = 0) -> None:
        super().__init__(reason, refused=refused)
        self.retry_after = retry_after


class NoConnectionError(PassingError):
    """No server took the connection."""


def ask(url: str, start: int, timeout: tuple[float, float]) -> requests.Response:
    """The reply to a request for the file from byte `start` on. Its body is yet to be read."""
    replies: list[requests.Response] = []
    variable = next((name for name in BUNDLE_VARIABLES if os.environ.get(name)), None)
    headers = {"User-Agent": f"robid/{VERSION}", "Accept-Encoding": "identity"}
    if start:
        headers["Range"] = f"bytes={start}-"
    try:
        return requests.get(
            url,
            headers=headers,
            stream=True,
            timeout=timeout,
            verify=os.environ[variable] if variable else True,
            hooks={"response": lambda reply, **_: replies.append(reply)},
        )
    except (OSError, ValueError) as error:  # what requests raises itself is an OSError too
        location = replies[-1].headers.get("Location") if replies else None
        raise _certificate_fault(error, variable) or _fault(error, location) from error


def _fault(error: Exception, location: str | None) -> UrlError:
    """Why there is no reply. `location` is where the last redirect led."""
    if isinstance(error, requests.TooManyRedirects):
        return UrlError(f"it redirects in a circle. {REDIRECT_REMEDY}", refused=True)
    if isinstance(
        error, requests.exceptions.InvalidProxyURL | urllib3.exceptions.ProxySchemeUnknown
    ):
        return UrlError("the proxy's address is malformed. Correct HTTPS_PROXY or HTTP_PROXY")
    if isinstance(error, requests.exceptions.InvalidHeader):
        return UrlError(f"it sent a malformed reply ({error})", refused=True)
    if isinstance(error, ValueError):
        if location is None:
            return UrlError(f"it cannot be requested ({error}). Correct the dataset's `urls`")
        return UrlError(
            f"it sent a malformed redirect, to {location[:200]!r}. {REDIRECT_REMEDY}", refused=True
        )
    if isinstance(error, requests.ReadTimeout):
        return PassingError("the server fell silent")
    if any(isinstance(cause, urllib3.exceptions.ProtocolError) for cause in error.args):
        return PassingError("the connection broke or fell silent")
    if location is not None:
        return PassingError(f"no connection to where it redirects ({type(error).__name__})")
    return NoConnectionError(f"no connection ({type(error).__name__})")


def _certificate_fault(error: Exception, variable: str | None) -> UrlError | None:
    """The remedy if certificates are to blame. `variable` names the bundle in use."""
    causes = list(_causes(error))
    bundle = os.environ[variable] if variable else requests.certs.where()  # type: ignore[attr-defined]
    source = f"{variable}={bundle}" if variable else bundle
    # requests reports a missing bundle as a bare OSError.
    suspect = type(error) is OSError or isinstance(error, requests.exceptions.SSLError)
    if suspect and (flaw := _bundle_flaw(bundle)):
        remedy = f"Point {variable} at a PEM file, or unset it" if variable else "Reinstall certifi"
        return UrlError(f"the certificate bundle {source} {flaw}. {remedy}")
    failure = next((c for c in causes if isinstance(c, ssl.SSLCertVerificationError)), None)
    if failure is None:
        return None
    code = getattr(failure, "verify_code", None)
    if code in OTHER_HOST:
        remedy = "Check the URL, and whether this network wants you to log in first"
    elif code in OUT_OF_DATE:
        remedy = f"Check this machine's clock, and update the certificate bundle {source}"
    else:
        remedy = (
            f"The certificate bundle {source} lacks its issuer. If your network has a private "
            "certificate authority, set REQUESTS_CA_BUNDLE to a PEM file that includes it; "
            f"otherwise {f'unset {variable}' if variable else 'upgrade certifi'}"
        )
    reason = getattr(failure, "verify_message", failure)
    return UrlError(f"its TLS certificate could not be verified ({reason}). {remedy}")


def _bundle_flaw(bundle: str) -> str | None:
    try:
        if not Path(bundle).is_dir():
            ssl.create_default_context(cafile=bundle)
    except FileNotFoundError:
        return "does not exist"
    except ssl.SSLError:
        return "holds no valid certificates"
    except OSError as error:
        return f"cannot be read ({error.strerror})"
    return None


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error is not None:
        yield error
        error = error.__cause__ or error.__context__


def extent(response: requests.Response, have: int) -> tuple[int, int | None]:
    """Where in the file the body starts, and the file's size. Raises unless it is the file."""
    status = response.status_code
    if status in (301, 302, 303, 307, 308):
        raise UrlError(f"it sent a malformed redirect, to nowhere. {REDIRECT_REMEDY}", refused=True)
    if status not in (200, 206):
        reason = f"HTTP {status} {response.reason}"
        # A refusal after a redirect is what an expired signature looks like.
        if status in (202, 408, 416, 429) or status >= 500 or response.history:
            raise PassingError(reason, refused=True, retry_after=_retry_after(response))
        raise UrlError(reason, refused=True)
    kind = response.headers.get("Content-Type", "").partition(";")[0].strip().lower()
    if "html" in kind:
        raise UrlError("it sent a web page instead of the file", refused=True)
    if re.search(r"[/+](json|xml)$", kind):
        raise UrlError(f"it sent a message ({kind}) instead of the file", refused=True)
    if status == 200:  # the whole file, even if a range was asked for
        length = response.headers.get("Content-Length", "")
        return 0, int(length) if length.isdecimal() else None
    span = re.fullmatch(r"bytes (\d+)-\d+/(\d+|\*)", response.headers.get("Content-Range", ""))
    if span is None or int(span[1]) != have:
        raise UrlError("it sent another part of the file than was asked for")
    return have, None if span[2] == "*" else int(span[2])


def _retry_after(response: requests.Response) -> float:
    try:
        return urllib3.Retry().parse_retry_after(response.headers.get("Retry-After", "0"))
    except urllib3.exceptions.InvalidHeader:
        return 0
