"""The errors and warnings that a user can do something about."""

import errno
import json
import shlex
from collections.abc import Iterable
from concurrent.futures import BrokenExecutor
from contextvars import ContextVar

INTERRUPTED = "Interrupted. Run the same command again to finish."
REMEDIES = {
    errno.EACCES: "Fix the permissions",
    errno.EROFS: "Choose a folder that you can write to",
    errno.EEXIST: "Move that file away",
    errno.ENOSPC: "Free some disk space",
    errno.EDQUOT: "Free some quota",
    errno.EFBIG: "Raise the limit on a file's size (`ulimit -f`)",
}
# Whether the settings came as flags of the `robid` command, so that messages name those.
IN_SHELL = ContextVar("in_shell", default=False)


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


def argument(name: str, value: object = None) -> str:
    """An argument as the user writes it: `rescale=False`, or in the shell `--no-rescale`."""
    if IN_SHELL.get():
        return _flag(name, value)
    return f"`{name}`" if value is None else f"`{name}={value!r}`"


def setting(name: str, value: object = None) -> str:
    """A setting as the user writes it: `values: counts`, or in the shell `--values counts`."""
    if IN_SHELL.get():
        return _flag(name, value)
    if isinstance(value, dict):
        [(key, item)] = value.items()
        written = json.dumps(item, ensure_ascii=False) if isinstance(item, list) else item
        value = f"{{{key}: {written}}}"
    elif isinstance(value, list):
        value = f"[{', '.join(value)}]"
    return f"`{name}`" if value is None else f"`{name}: {value}`"


def dataset_key(name: str, value: object = None) -> str:
    """A `setting`, with where it belongs in the config."""
    return setting(name, value) if IN_SHELL.get() else f"the dataset's {setting(name, value)}"


def _flag(name: str, value: object) -> str:
    flag = name.replace("_", "-")
    if value is False:
        return f"`--no-{flag}`"
    if value is None or value is True:
        return f"`--{flag}`"
    prefix = ""
    if isinstance(value, dict):
        [(key, value)] = value.items()
        prefix = f"{key}="
    items = value if isinstance(value, list) else [value]
    return "`" + " ".join(f"--{flag} {shlex.quote(f'{prefix}{item}')}" for item in items) + "`"
