"""Download a large file, resuming after interruptions.

The bytes go to a file that ends in ".part", which gets its final name only once it is verified.
"""

import logging
import os
import shutil
import time
from collections.abc import Sequence
from pathlib import Path

import requests

from ...errors import InputError
from ...settings.config import RetrySettings
from .checksums import ExpectedFile, WrongFileError, show_progress, verify, verify_existing
from .replies import NoConnectionError, TransientError, UrlError, locate_body, request_file

log = logging.getLogger(__name__)

CHUNK_BYTES = 1 << 18  # at most this much is fetched twice after a cut
# A shorter part is deleted after a failure, since it may be an error message and not the file.
MIN_BYTES_TO_RESUME = 1 << 12
FIRST_CONNECT_SECONDS = 2.5  # until a server is reached, so that a missing network shows soon
CONNECT_SECONDS = 10  # once a server has been reached
MAX_WAIT_SECONDS = 300


def verify_or_download(
    path: Path,
    urls: Sequence[str],
    expected: ExpectedFile,
    retries: RetrySettings,
    alternative: str | None = None,
) -> str:
    """Return the SHA-256 of the verified file at `path`, after downloading it if it is absent.

    The `urls` are tried in turn. `alternative` names a dataset with the same counts on another
    host, which the error suggests if a server was reached but did not give the file.
    """
    if path.exists():
        return verify_existing(path, expected, can_download=True)
    part = path.with_name(f"{path.name}.{(expected.sha256 or expected.md5 or '')[:8]}.part")
    failures = []
    advice = ""
    for url in urls:
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            sha256 = _download(url, part, expected, retries)
            part.replace(path)
            return sha256
        except (UrlError, WrongFileError) as error:
            failures.append(f"  {url}: {error}\n")
            if alternative and not isinstance(error, NoConnectionError):
                advice = (
                    f"Another host has the same counts: add `--config dataset={alternative}`.\n"
                )
        except OSError as error:
            raise InputError(
                f"Could not write {part}: {error.strerror}. Free some disk space or fix the "
                "folder's permissions, and run again; the download will resume."
            ) from error
    afresh = f", or delete {part} to start afresh" if part.exists() else ""
    raise InputError(
        f"Could not download {path.name}:\n{''.join(failures)}{advice}"
        f"Run again to resume{afresh}. If you have the file, put it at {path.resolve()} or link "
        "to it from there. To try the workflow offline, add `--config dataset=demo`."
    )


def _download(url: str, part: Path, expected: ExpectedFile, retries: RetrySettings) -> str:
    """Complete the partial file `part` from one URL, verify it, and return its SHA-256.

    If the result is wrong and its first bytes came from an earlier download, start once more from
    nothing. Where the file's size is unknown, keep those bytes for the next URL instead, and raise.
    """
    inherited = _size_or_zero(part)
    try:
        return _keep_trying(url, part, expected, retries)
    except WrongFileError:
        if inherited and expected.size is None:
            os.truncate(part, inherited)  # only this server said that the file ends here
            raise
        part.unlink()
        if not inherited:
            raise
    # The fault may lie in the bytes that were there before, so this URL gets a clean try.
    return _download(url, part, expected, retries)


def _keep_trying(url: str, part: Path, expected: ExpectedFile, retries: RetrySettings) -> str:
    """Repeat the download into `part` with growing pauses, and return the verified file's SHA-256.

    Give up after `retries.attempts` attempts in a row that add no bytes, or after two if no server
    was ever reached. Each attempt starts from the URL itself, since redirects expire.
    """
    reached = False
    fruitless = 0
    while True:
        before = _size_or_zero(part)
        connect_seconds = CONNECT_SECONDS if reached else FIRST_CONNECT_SECONDS
        try:
            return _attempt(url, part, expected, (connect_seconds, retries.timeout))
        except TransientError as error:
            if _size_or_zero(part) < MIN_BYTES_TO_RESUME:
                part.unlink(missing_ok=True)
            reached = reached or not isinstance(error, NoConnectionError)
            fruitless = 0 if _size_or_zero(part) > before else fruitless + 1
            if fruitless >= retries.attempts or (fruitless == 2 and not reached):
                raise
            pause = max(error.retry_after, retries.backoff * 2.0 ** (fruitless - 1))
            pause = min(pause, MAX_WAIT_SECONDS if reached else 1)
            log.info("%s: %s. Trying again in %.3g s.", url, error, pause)
            time.sleep(pause)


def _attempt(url: str, part: Path, expected: ExpectedFile, timeout: tuple[float, float]) -> str:
    """Try once to download the bytes that `part` lacks, and return the verified file's SHA-256.

    `TransientError` means that it may be incomplete, and `WrongFileError` that it is whole but
    wrong.
    """
    have = _size_or_zero(part)
    if expected.size is not None:
        if have >= expected.size and part.exists():
            return verify(part, expected)
        _require_space(part, expected.size - have)
    with request_file(url, have, timeout) as response:
        has_only_a_hash = expected.size is None and (expected.sha256 or expected.md5)
        if response.status_code == 416 and have and has_only_a_hash:  # nothing is left to send
            return verify(part, expected)
        start, offered = locate_body(response, have)
        total = offered if expected.size is None else expected.size
        if offered is not None and offered != total:
            raise UrlError(f"it offers {offered:,} bytes instead of {total:,}")
        if total is not None:
            _require_space(part, total - have)
        end = _append_body(response, part, start, total)
    if end < max(have, total or 0):
        raise TransientError(f"the transfer ended early, after {end:,} bytes")
    try:
        return verify(part, expected)
    except WrongFileError as error:
        if total is None:  # without a length, a cut looks like the end
            raise TransientError(f"the transfer ended early, or {error}") from error
        raise


def _append_body(response: requests.Response, part: Path, start: int, total: int | None) -> int:
    """Append to `part` those bytes of the response that it lacks, and return where the body ended.

    The body begins at byte `start` of the file. Reading stops once it has passed the size `total`.
    """
    have = _size_or_zero(part)
    position = start
    with part.open("ab") as file, show_progress(f"Downloading {part.name}", total, start) as bar:
        try:
            for chunk in response.iter_content(CHUNK_BYTES):
                file.write(chunk[max(have - position, 0) :])
                file.flush()
                position += len(chunk)
                bar.update(len(chunk))
                if total is not None and position > total:
                    break
        except requests.RequestException as error:
            raise TransientError("the connection broke or fell silent") from error
    return position


def _require_space(part: Path, needed: int) -> None:
    """Raise `InputError` unless the disk that holds `part` has `needed` bytes free."""
    free = shutil.disk_usage(part.parent).free
    if needed > free:
        raise InputError(
            f"Not enough disk space in {part.parent.resolve()}: the download needs "
            f"{needed / 1e9:.3g} GB more, and {free / 1e9:.3g} GB are free. "
            "Free some, or run on a larger disk with --directory."
        )


def _size_or_zero(path: Path) -> int:
    """Return the file's size in bytes, or 0 if it does not exist."""
    return path.stat().st_size if path.exists() else 0
