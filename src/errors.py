"""The errors and warnings that a user can act on, and helpers that word their messages."""

import errno
import json
import os
import re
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
# Text that YAML reads as it stands, and not as a number, a truth value or a structure.
PLAIN_TEXT = re.compile(r"(?!(true|false|yes|no|on|off|null)$)[a-z][\w/.+-]*", re.IGNORECASE)
# Whether the settings came as flags of the `robid` command, so that messages name those.
IN_SHELL = ContextVar("in_shell", default=False)


class InputError(ValueError):
    """Bad input. The message names the cause and the remedy, and is shown without a traceback."""


class ScreenWarning(UserWarning):
    """A check doubts the screen, so results may mislead. The message names the remedy."""


class ModelWarning(UserWarning):
    """A fitted model's assumptions fail, on its training data or on the cells that it is given."""


def explain_without_traceback(error: BaseException) -> str | None:
    """Return an error's cause and remedy for the user, or None if it needs its traceback."""
    if isinstance(error, InputError | BrokenExecutor):
        return str(error)
    if isinstance(error, OSError) and error.errno in REMEDIES:
        return f"{error}. {REMEDIES[error.errno]} and run again."
    # If HDF5 cannot finish a file, h5py raises a `RuntimeError` with the number only in its text.
    found = re.search(r"\berrno = (\d+)", str(error)) if isinstance(error, RuntimeError) else None
    if found and (code := int(found[1])) in REMEDIES:
        return f"{os.strerror(code)}. {REMEDIES[code]} and run again."
    return None


def listing(items: Iterable[object], most: int = 8) -> str:
    """Return the first `most` items as text for a message, as in "A, B and 7 more"."""
    names = [str(item) for item in items]
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more


def argument(name: str, value: object = None) -> str:
    """Return an argument as the user writes it: `rescale=False`, or in the shell `--no-rescale`."""
    if IN_SHELL.get():
        return _to_flag(name, value)
    return f"`{name}`" if value is None else f"`{name}={value!r}`"


def setting(name: str, value: object = None) -> str:
    """Return a setting as the user writes it: `values: counts`, or in the shell
    `--values counts`.
    """
    if IN_SHELL.get():
        return _to_flag(name, value)
    return f"`{name}`" if value is None else f"`{name}: {to_yaml(value)}`"


def to_yaml(value: object) -> str:
    """Return a value on one line of YAML. Text is quoted where YAML would read it otherwise."""
    if isinstance(value, dict):
        pairs = (f"{to_yaml(key)}: {to_yaml(item)}" for key, item in value.items())
        return "{" + ", ".join(pairs) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(to_yaml, value)) + "]"
    is_plain = isinstance(value, str) and PLAIN_TEXT.fullmatch(value)
    return str(value) if is_plain else json.dumps(value, ensure_ascii=False)


def dataset_key(name: str, value: object = None) -> str:
    """Return a dataset's setting for a message: "the dataset's `label`", or in the
    shell the flag.
    """
    return setting(name, value) if IN_SHELL.get() else f"the dataset's {setting(name, value)}"


def _to_flag(name: str, value: object) -> str:
    """Return a setting and its value as flags of the `robid` command, in backticks."""
    flag = name.replace("_", "-")
    if value is False:
        return f"`--no-{flag}`"
    if value is None or value is True:
        return f"`--{flag}`"
    if isinstance(value, dict):
        value = [f"{key}={item}" for key, items in value.items() for item in _to_list(items)]
    return "`" + " ".join(f"--{flag} {shlex.quote(str(item))}" for item in _to_list(value)) + "`"


def _to_list(value: object) -> list[object]:
    return value if isinstance(value, list) else [value]


def advise_rename(new_names: dict[str, str]) -> str:
    """Return the advice to add these names to `rename`, which in the shell is a table."""
    if not IN_SHELL.get():
        return f"add {setting('rename', new_names)} to the dataset's settings"
    rows = "; ".join(f"{old},{new}" for old, new in new_names.items())
    return f"give `--rename` a table with the rows {rows}"
