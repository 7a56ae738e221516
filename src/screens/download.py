"""Fetch a large file so that it is either verified and in place, or absent."""

import logging
import re
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import requests
import tenacity
import urllib3

from ..errors import InputError
from .checksums import Expected, WrongFileError, progress, verify, verify_existing

log = logging.getLogger(__name__)

CHUNK = 1 << 18  # at most this much is fetched twice after a cut
CONNECT_SECONDS = 4
LONGEST_WAIT = 300


@dataclass(frozen=True)
class Patience:
    """Attempts in a row without progress, the first pause, and the longest silence, in seconds."""

    attempts: int = 5
    backoff: float = 1.0
    timeout: float = 60.0


class _UrlError(Exception):
    """This URL does not give the file."""


class _PassingError(_UrlError):
    """The next attempt may do better."""

    def __init__(self, reason: str, retry_after: float = 0) -> None:
        super().__init__(reason)
        self.retry_after = retry_after


def obtain(path: Path, urls: Sequence[str], expected: Expected, patience: Patience) -> str:
    """Verify the file at `path`, downloading it first if it is absent. Returns its SHA-256."""
    if path.exists():
        return verify_existing(path, expected)
    path.parent.mkdir(parents=True, exist_ok=True)
    part = path.with_name(f"{path.name}.{(expected.sha256 or expected.md5 or '')[:8]}.part")
    failures = []
    for url in urls:
        try:
            sha256 = _fetch_and_verify(url, part, expected, patience)
        except (_UrlError, WrongFileError) as error:
            failures.append(f"\n  {url}: {error}")
        except OSError as error:
            raise InputError(
                f"Could not write {part}: {error.strerror}. Free some disk space or fix the "
                "folder's permissions, and run again; the download will resume."
            ) from error
        else:
            part.replace(path)
            return sha256
    raise InputError(
        f"Could not download {path.name}:{''.join(failures)}\n"
        f"Run again to resume. If you have the file, put it at {path.resolve()} or set the "
        "dataset's `path` in the config. To try the workflow offline, add `--config dataset=demo`."
    )


def _fetch_and_verify(url: str, part: Path, expected: Expected, patience: Patience) -> str:
    inherited = _size(part) > 0
    _Transfer(url, part, expected.size, patience).run()
    try:
        return verify(part, expected)
    except WrongFileError:
        part.unlink()
        if not inherited:
            raise
    # The fault may lie in the bytes that were there before, so this URL gets a clean try.
    return _fetch_and_verify(url, part, expected, patience)


@dataclass
class _Transfer:
    """Attempts at one URL. Each starts from the URL itself, since redirects expire."""

    url: str
    part: Path
    size: int | None
    patience: Patience
    answered: bool = False
    furthest: int = 0
    fruitless: int = 0

    def run(self) -> None:
        self.furthest = _size(self.part)
        tenacity.Retrying(
            retry=tenacity.retry_if_exception_type(_PassingError),
            stop=lambda _: self.fruitless >= self.patience.attempts,
            wait=self._pause,
            reraise=True,
        )(self._attempt)

    def _pause(self, state: tenacity.RetryCallState) -> float:
        error = state.outcome.exception() if state.outcome else None
        asked = error.retry_after if isinstance(error, _PassingError) else 0
        seconds = min(max(asked, self.patience.backoff * 2.0 ** (self.fruitless - 1)), LONGEST_WAIT)
        if self.fruitless < self.patience.attempts:
            log.info("%s: %s. Trying again in %.3g s.", self.url, error, seconds)
        return seconds

    def _attempt(self) -> None:
        have = _size(self.part)
        if self.size is not None:
            if have >= self.size:
                return
            _require_space(self.part, self.size - have)
        try:
            self._request(have)
        except requests.ReadTimeout as error:
            raise _PassingError("the server fell silent") from error
        except requests.RequestException as error:
            if self.answered or _was_reached(error):
                raise _PassingError("the connection broke or fell silent") from error
            raise _UrlError(f"no connection ({type(error).__name__})") from error
        finally:
            self.fruitless = 0 if _size(self.part) > self.furthest else self.fruitless + 1
            self.furthest = max(self.furthest, _size(self.part))

    def _request(self, have: int) -> None:
        headers = {"Accept-Encoding": "identity"} | ({"Range": f"bytes={have}-"} if have else {})
        timeout = (CONNECT_SECONDS, self.patience.timeout)
        with requests.get(self.url, headers=headers, stream=True, timeout=timeout) as response:
            self.answered = True
            if response.status_code == 416 and have:  # nothing is left; the hash decides
                return
            start, total = _extent(response, have)
            if None not in (total, self.size) and total != self.size:
                raise _UrlError(f"it offers {total:,} bytes instead of {self.size:,}")
            total = total or self.size
            if total is not None:
                _require_space(self.part, total - have)
            title = f"Downloading {self.part.name.rsplit('.', 2)[0]}"
            with (
                self.part.open("ab" if start else "wb") as file,
                progress(title, total, start) as bar,
            ):
                for chunk in response.iter_content(CHUNK):
                    file.write(chunk)
                    file.flush()
                    bar.update(len(chunk))
                    if total is not None and file.tell() > total:
                        break
        if total is not None and _size(self.part) < total:
            raise _PassingError("the transfer ended early")


def _extent(response: requests.Response, have: int) -> tuple[int, int | None]:
    """Where in the file the body starts, and the file's size. Raises unless it is the file."""
    status = response.status_code
    if status not in (200, 206):
        reason = f"HTTP {status} {response.reason}"
        # A refusal after a redirect is what an expired signature looks like.
        if status in (202, 408, 429) or status >= 500 or response.history:
            raise _PassingError(reason, _retry_after(response))
        raise _UrlError(reason)
    if "html" in response.headers.get("Content-Type", "").lower():
        raise _UrlError("it sent a web page instead of the file")
    if status == 200:  # the whole file, even if a range was asked for
        length = response.headers.get("Content-Length", "")
        return 0, int(length) if length.isdigit() else None
    span = re.fullmatch(r"bytes (\d+)-\d+/(\d+|\*)", response.headers.get("Content-Range", ""))
    if span is None or int(span[1]) != have:
        raise _UrlError("it sent another part of the file than was asked for")
    return have, None if span[2] == "*" else int(span[2])


def _retry_after(response: requests.Response) -> float:
    try:
        return urllib3.Retry().parse_retry_after(response.headers.get("Retry-After", "0"))
    except urllib3.exceptions.InvalidHeader:
        return 0


def _was_reached(error: requests.RequestException) -> bool:
    """Whether a server took the connection and then dropped it."""
    return bool(error.args) and isinstance(error.args[0], urllib3.exceptions.ProtocolError)


def _require_space(part: Path, needed: int) -> None:
    free = shutil.disk_usage(part.parent).free
    if needed > free:
        raise InputError(
            f"Not enough disk space in {part.parent.resolve()}: the download needs "
            f"{needed / 1e9:.3g} GB more, and {free / 1e9:.3g} GB are free. "
            "Free some, or run on a larger disk with --directory."
        )


def _size(path: Path) -> int:
    return path.stat().st_size if path.exists() else 0
