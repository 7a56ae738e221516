"""The errors and warnings that a user can do something about."""

import errno
from collections.abc import Iterable
from concurrent.futures import BrokenExecutor

INTERRUPTED = "Interrupted. Run the same command again to finish."
REMEDIES = {
    errno.EACCES: "Fix the permissions",
    errno.EROFS: "Choose a folder that you can write to",
    errno.EEXIST: "Move that file away",
    errno.ENOSPC: "Free some disk space",
    errno.EDQUOT: "Free some quota",
    errno.EFBIG: "Raise the limit on a file's size (`ulimit -f`)",
}


class InputError(ValueError):
    """Bad input. The message names the cause and the remedy, and is shown without a traceback."""


class ScreenWarning(UserWarning):
    """A check doubts the screen, so results may mislead. The message names the remedy."""


class ModelWarning(UserWarning):
    """A fitted model's assumptions fail, on its training data or on the cells that it is given."""


def plain_message(error: BaseException) -> str | None:
    """The cause and the remedy, or None for an error that needs its traceback."""
    if isinstance(error, InputError | BrokenExecutor):
        return str(error)
    if isinstance(error, OSError) and error.errno in REMEDIES:
        return f"{error}. {REMEDIES[error.errno]} and run again."
    return None


def listing(items: Iterable[object], most: int = 8) -> str:
    """The first few items for a message, as in "A, B and 7 more"."""
    names = [str(item) for item in items]
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more
