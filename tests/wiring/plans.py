"""Build the plan of a run in the current folder, without Snakemake."""

import re
from pathlib import Path

import pytest
import yaml

from robid.errors import InputError
from robid.wiring.plan import Invocation, Plan


def plan(config, typed=None, own=None):
    """`typed` is what follows `--config`, and `own` is the Snakefile's OWN_SETTINGS."""
    return Plan.from_config(config, Invocation(Path.cwd(), typed=typed or {}), own)


def refusal(config, **more):
    """Return the message with which this config is refused."""
    with pytest.raises(InputError) as caught:
        plan(config, **more)
    return str(caught.value)


def read_addition(message):
    """Return the YAML that a message says to add to the config."""
    return yaml.safe_load(re.search(r"[Aa]dd `(.*?)` to the config", message)[1])
