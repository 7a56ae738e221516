"""The errors and warnings that a user can do something about."""

from collections.abc import Iterable


class InputError(ValueError):
    """Bad input. The message names the cause and the remedy, and is shown without a traceback."""


class ScreenWarning(UserWarning):
    """A check doubts the screen, so results may mislead. The message names the remedy."""


class ModelWarning(UserWarning):
    """A fitted model's assumptions fail, on its training data or on the cells that it is given."""


def listing(items: Iterable[object], most: int = 8) -> str:
    """The first few items for a message, as in "A, B and 7 more"."""
    names = [str(item) for item in items]
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more
