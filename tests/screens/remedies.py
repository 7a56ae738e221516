"""What the tests of remedies share."""

import re
from functools import cache

import numpy as np
import yaml

import robid
from tests.screens.files import load_with_warnings, small_screen


@cache
def load_clean_screen():
    return robid.load_screen(small_screen())


def assert_mended(data, **settings):
    """Assert that the data give the labels and values of `small_screen`, without a warning."""
    screen, warned = load_with_warnings(data, **settings)
    expected = load_clean_screen()
    assert warned == ""
    assert list(screen.obs["perturbation"]) == list(expected.obs["perturbation"])
    np.testing.assert_allclose(screen[:, screen.var["perturbed"]].X, expected.X, atol=1e-4)


def find_keys(text):
    """Return the names of the settings that a text mentions without a value."""
    return re.findall(r"`(\w+)`", text)


def find_settings(text):
    """Return all the settings that a text spells out with their values."""
    return yaml.safe_load("\n".join(re.findall(r"`(\w+: .*?)`", text)))
