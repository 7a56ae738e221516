"""Build the plan of a run in the current folder, without Snakemake."""

import re
from pathlib import Path

import yaml

from robid.wiring.plan import Invocation, Plan
from tests.advice import catch_refusal


def plan(config, typed=None, own=None):
    """`typed` is what follows `--config`, and `own` is the Snakefile's OWN_SETTINGS."""
    return Plan.from_config(config, Invocation(Path.cwd(), typed=typed or {}), own)


def refusal(config, **more):
    """Return the message with which this config is refused."""
    return catch_refusal(plan, config, **more)


def read_addition(message):
    """Return the YAML that a message says to add to the config."""
    return yaml.safe_load(re.search(r"[Aa]dd `(.*?)` to the config", message)[1])
