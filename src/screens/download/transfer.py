"""Fetch a large file so that it is either verified and in place, or absent.

Replies only ever add to the partial file. It is given up when it is whole and its hash is wrong,
or when a second copy, fetched beside it, has been verified.
"""

import logging
import os
import shutil
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import requests
import tenacity

from ...errors import InputError
from ...settings.config import RetrySettings
from .checksums import ExpectedFile, WrongFileError, progress, verify, verify_existing
from .replies import NoConnectionError, PassingError, UrlError, ask, extent

log = logging.getLogger(__name__)

CHUNK = 1 << 18  # at most this much is fetched twice after a cut
MESSAGE_BYTES = 1 << 12  # a shorter reply that is not the file is no start worth resuming from
OFFLINE_SECONDS = 12  # what the URLs of one file share for their first connection
FIRST_PAUSE = 1  # at most, between the two tries at it that each URL gets in any case
SHORTEST_CONNECT = 2
CONNECT_SECONDS = 10  # once a server has been reached
LONGEST_WAIT = 300


class _DoubtError(PassingError):
    """Either the reply or the partial file is wrong, and only a second copy can tell which."""


def obtain(
    path: Path,
    urls: Sequence[str],
    expected: ExpectedFile,
    patience: RetrySettings,
    alternative: str | None = None,
) -> str:
    """Verify the file at `path`, downloading it first if it is absent. Returns its SHA-256.

    `alternative` names a dataset with the same counts, which is suggested if a host refuses.
    """
    if path.exists():
        return verify_existing(path, expected)
    part = path.with_name(f"{path.name}.{(expected.sha256 or expected.md5 or '')[:8]}.part")
    failures = []
    advice = ""
    for url in urls:
        source = _Source(url, path.name, expected, patience, OFFLINE_SECONDS / len(urls))
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            sha256 = _fetch(source, part)
            part.replace(path)
        except (UrlError, WrongFileError) as error:
            failures.append(f"\n  {url}: {error}")
            if alternative and isinstance(error, UrlError) and error.refused:
                advice = (
                    f"Another host has the same counts: add `--config dataset={alternative}`.\n"
                )
        except OSError as error:
            raise InputError(
                f"Could not write {part}: {error.strerror}. Free some disk space or fix the "
                "folder's permissions, and run again; the download will resume."
            ) from error
        else:
            return sha256
    raise InputError(
        f"Could not download {path.name}:{''.join(failures)}\n{advice}"
        f"Run again to resume. If you have the file, put it at {path.resolve()} or set the "
        "dataset's `path` in the config. To try the workflow offline, add `--config dataset=demo`."
    )


@dataclass(frozen=True)
class _Source:
    """One URL of the file `name`, with the seconds it may take to find that there is no network."""

    url: str
    name: str
    expected: ExpectedFile
    retries: RetrySettings
    offline_seconds: float


def _fetch(source: _Source, part: Path) -> str:
    """Make `part` the verified file, and return its SHA-256."""
    spare = part.with_suffix(".spare.part")
    if spare.exists():
        with suppress(WrongFileError, _DoubtError):
            return _fetch_beside(source, part, spare)
    inherited = _size(part)
    try:
        return _Transfer(source, part).run()
    except WrongFileError:
        if not inherited:
            part.unlink()
            raise
        # The fault may lie in the bytes that were there before, so this URL gets a clean try.
        if source.expected.size is not None:
            part.unlink()
            return _fetch(source, part)
        os.truncate(part, inherited)  # it is whole only by this server's word
    except _DoubtError:
        if not _size(part):
            raise
    return _fetch_beside(source, part, spare)


def _fetch_beside(source: _Source, part: Path, spare: Path) -> str:
    """Fetch a second copy, which replaces `part` once it is verified."""
    log.info("%s may be spoilt, so a second copy is fetched. Delete it if room is short.", part)
    try:
        sha256 = _Transfer(source, spare).run()
    except (WrongFileError, _DoubtError):
        spare.unlink(missing_ok=True)
        raise
    spare.replace(part)
    return sha256


@dataclass
class _Transfer:
    """Attempts at one URL. Each starts from the URL itself, since redirects expire."""

    source: _Source
    part: Path
    reached: bool = False
    hopeless: bool = False
    furthest: int = 0
    fruitless: int = 0
    rejected: tuple[int, WrongFileError] | None = None  # the size last hashed, and the verdict

    def run(self) -> str:
        """Returns the SHA-256. A WrongFileError means that the file is whole, yet wrong."""
        self.furthest = _size(self.part)
        return tenacity.Retrying(
            retry=tenacity.retry_if_exception_type(PassingError),
            stop=self._stop,
            wait=self._pause,
            before_sleep=self._announce,
            reraise=True,
        )(self._attempt)

    @property
    def _connect_seconds(self) -> float:
        if self.reached:
            return CONNECT_SECONDS
        return max((self.source.offline_seconds - FIRST_PAUSE) / 2, SHORTEST_CONNECT)

    def _stop(self, state: tenacity.RetryCallState) -> bool:
        if self.hopeless or self.fruitless >= self.source.retries.attempts:
            return True
        if self.reached or state.attempt_number == 1:
            return False
        end = (state.seconds_since_start or 0) + self._pause(state) + self._connect_seconds
        return end > self.source.offline_seconds

    def _pause(self, state: tenacity.RetryCallState) -> float:
        error = state.outcome.exception() if state.outcome else None
        asked = error.retry_after if isinstance(error, PassingError) else 0
        longest = LONGEST_WAIT if self.reached or state.attempt_number > 1 else FIRST_PAUSE
        return min(max(asked, self.source.retries.backoff * 2.0 ** (self.fruitless - 1)), longest)

    def _announce(self, state: tenacity.RetryCallState) -> None:
        error = state.outcome.exception() if state.outcome else None
        log.info("%s: %s. Trying again in %.3g s.", self.source.url, error, state.upcoming_sleep)

    def _attempt(self) -> str:
        have, size = _size(self.part), self.source.expected.size
        if size is not None:
            if have >= size and self.part.exists():
                return self._verify()
            _require_space(self.part, size - have)
        timeout = (self._connect_seconds, self.source.retries.timeout)
        try:
            with ask(self.source.url, have, timeout) as response:
                self.reached = True
                if response.status_code == 416 and have and size is None:
                    return self._verify_at_416(response, have)
                return self._receive(response, have)
        except requests.RequestException as error:
            raise PassingError("the connection broke or fell silent") from error
        except PassingError as error:
            if not isinstance(error, NoConnectionError):
                self.reached = True
            raise
        finally:
            self.fruitless = 0 if _size(self.part) > self.furthest else self.fruitless + 1
            self.furthest = max(self.furthest, _size(self.part))

    def _verify_at_416(self, response: requests.Response, have: int) -> str:
        """The server has nothing left to send, which takes a hash or its size to believe."""
        expected = self.source.expected
        confirmed = response.headers.get("Content-Range") == f"bytes */{have}"
        if expected.sha256 or expected.md5 or confirmed:
            with suppress(WrongFileError):
                return self._verify()
        raise _DoubtError(f"HTTP 416 {response.reason}", refused=True)

    def _receive(self, response: requests.Response, have: int) -> str:
        size = self.source.expected.size
        start, offered = extent(response, have)
        if offered is not None and size is not None and offered != size:
            raise UrlError(f"it offers {offered:,} bytes instead of {size:,}", refused=True)
        total = size if offered is None else offered
        if total is not None:
            if total < have:
                raise _DoubtError(f"it offers only {total:,} bytes", refused=True)
            _require_space(self.part, total - have)
        end = self._append(response, start, have, total)
        if end is None:
            self.hopeless = offered is not None  # it would send the same again
            raise _DoubtError("it sent something else than before", refused=True)
        is_message = not have and end < MESSAGE_BYTES
        if total is not None and end < total:
            if is_message and offered is None:
                self.part.unlink()
                raise PassingError(f"it sent {end:,} bytes instead of {total:,}", refused=True)
            raise PassingError("the transfer ended early")
        if end < have:
            raise _DoubtError("the transfer ended early")
        try:
            return self._verify()
        except WrongFileError as error:
            if is_message and size is None:
                self.part.unlink()
                raise UrlError(f"it sent {end:,} bytes, and {error}", refused=True) from error
            if total is None:  # without a length, a cut looks like the end
                raise _DoubtError(f"the transfer ended early, or {error}") from error
            raise

    def _append(
        self, response: requests.Response, start: int, have: int, total: int | None
    ) -> int | None:
        """Add what is new in the body. Returns where it ended, or None if it contradicts `part`."""
        with (
            self.part.open("a+b") as file,
            progress(f"Downloading {self.source.name}", total, start) as bar,
        ):
            position = file.seek(start)
            for chunk in response.iter_content(CHUNK):
                known = chunk[: max(have - position, 0)]
                if file.read(len(known)) != known:
                    return None
                if new := chunk[len(known) :]:
                    file.write(new)
                    file.flush()
                position += len(chunk)
                bar.update(len(chunk))
                if total is not None and position > total:
                    break
        return position

    def _verify(self) -> str:
        size = _size(self.part)
        if self.rejected and self.rejected[0] == size:
            raise self.rejected[1]
        try:
            return verify(self.part, self.source.expected)
        except WrongFileError as error:
            self.rejected = size, error
            raise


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
