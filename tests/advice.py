"""Provoke a refusal or a warning, and read the advice that it spells out."""

import ast
import re
import shlex

import pytest

from robid import InputError


def catch_refusal(function, *arguments, **keywords):
    """Return the text of the `InputError` that the call must raise."""
    with pytest.raises(InputError) as raised:
        function(*arguments, **keywords)
    return str(raised.value)


def complain(function, *arguments, **keywords):
    """Return the text of the call's refusal or first warning.

    Warnings are errors in these tests, so a call that returns has made no complaint.
    """
    with pytest.raises((InputError, UserWarning)) as raised:
        function(*arguments, **keywords)
    return str(raised.value)


def read_keywords(message):
    """Return the keywords that a message spells out, as in `rescale=False`."""
    return {key: ast.literal_eval(text) for key, text in re.findall(r"`(\w+)=(.*?)`", message)}


def read_flags(message):
    """Return the words of each flag that a message names, as in `--target A,B`."""
    return [shlex.split(text) for text in re.findall(r"`(--.*?)`", message)]
