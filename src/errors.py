"""The error that a user can do something about."""


class InputError(ValueError):
    """Bad input. The message names the cause and the remedy, and is shown without a traceback."""
