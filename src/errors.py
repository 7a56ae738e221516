"""The errors and warnings that a user can do something about."""


class InputError(ValueError):
    """Bad input. The message names the cause and the remedy, and is shown without a traceback."""


class ScreenWarning(UserWarning):
    """A check doubts the screen, so results may mislead. The message names the remedy."""
