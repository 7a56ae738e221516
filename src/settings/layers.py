"""Lay the user's settings over the catalogue and over each other."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import yaml
from pydantic import create_model

from ..errors import InputError
from ..files.paths import HOME
from ..files.text import is_plain_number
from .base import Settings, spell_for_command_line
from .config import DATASET_KEYS, Config

NAMED = ("datasets", "panels", "method_settings")
FILE_FACTS = {"sha256", "md5", "bytes"}
WORDS = {"true": True, "false": False, ".inf": math.inf}


def load_config(*layers: Mapping[str, Any], advice: str = "") -> Config:
    """Merge these layers of settings over the catalogue, and return the validated config.

    Later layers win. Mappings merge, other values replace, and null removes a key. `advice` is
    added to the error for an unknown key.
    """
    merged = read_yaml(HOME / "config" / "catalogue.yaml")
    for layer in layers:
        merged = _merge(merged, {k: v for k, v in layer.items() if k not in NAMED or v})
    for section in NAMED:
        if isinstance(entries := merged.get(section), Mapping):
            merged[section] = {name: entry for name, entry in entries.items() if entry is not None}
    return Config.checked(merged, advice=advice)


def load_with_own_keys(
    layers: Sequence[Mapping[str, Any]], defaults: Mapping[str, Any]
) -> tuple[Config, dict[str, Any]]:
    """Return the config, and apart from it the values of the keys that a user's own rules read.

    `defaults` names those keys, and each value must have the type of its default.
    """
    if taken := defaults.keys() & Config.model_fields.keys():
        raise InputError(f"OWN_SETTINGS has `{min(taken)}`, which is a setting already. Rename it.")
    added = dict(defaults)
    for layer in layers:
        added = _merge(added, {key: value for key, value in layer.items() if key in defaults})
    fields: Any = {key: (object if v is None else type(v), v) for key, v in defaults.items()}
    added = dict(create_model("Own", __base__=Settings, **fields).checked(added))
    usual = [{k: v for k, v in layer.items() if k not in defaults} for layer in layers]
    given = {key: value for layer in usual for key, value in layer.items()}
    if misplaced := [key for key in given if key in DATASET_KEYS and given[key] is not None]:
        key = misplaced[0]
        raise InputError(
            f"`{key}` is a key of a dataset. Move it under `datasets`, on the command line as "
            f"{spell_for_command_line(['datasets', 'NAME', key], 'VALUE')}, where NAME is the "
            "dataset's name, or the name of its file without the ending."
        )
    advice = "A key for a rule of your own goes into OWN_SETTINGS in workflow/Snakefile."
    return load_config(*usual, advice=advice), added


def read_yaml(path: Path) -> dict[str, Any]:
    """Return the mapping in a YAML file. An empty file gives an empty one."""
    try:
        content = yaml.load(path.read_bytes(), getattr(yaml, "CSafeLoader", yaml.SafeLoader)) or {}
    except yaml.YAMLError as error:
        raise InputError(f"{path} is not valid YAML. Correct this mistake:\n{error}") from error
    if not isinstance(content, dict):
        raise InputError(f"{path} must hold `key: value` lines.")
    return content


def restore_types(value: Any, on_command_line: bool = False, path: tuple[str, ...] = ()) -> Any:
    """Return a config with the nulls, numbers and truth values restored that arrived as text.

    YAML and `--config` leave some as text. "null" is restored anywhere, and the rest only under
    `method_settings`, since a user's method declares no types. Text such as "007" stays text.
    """
    if isinstance(value, Mapping):
        return {
            str(k): restore_types(v, on_command_line, (*path, str(k))) for k, v in value.items()
        }
    if isinstance(value, list):
        return [restore_types(item, on_command_line, path) for item in value]
    if value == "null":
        return None
    if not isinstance(value, str) or path[0] != "method_settings":
        return value
    # YAML reads 1e-3 as text, and Snakemake reads every nested --config value as text.
    if value in ("inf", "+inf", "-inf") or (is_plain_number(value) and "e" in value.lower()):
        return float(value)
    if on_command_line and is_plain_number(value):
        return float(value) if "." in value else int(value)
    return WORDS.get(value.lower(), value) if on_command_line else value


def _merge(base: Mapping[str, Any], over: Mapping[str, Any]) -> dict[str, Any]:
    """Return `base` with the entries of `over` laid over it, merging nested mappings."""
    merged = dict(base)
    if any(over.get(name) not in (None, base.get(name)) for name in ("sha256", "md5")):
        # Another hash means another file, to which the old size and hashes do not belong.
        merged = {key: value for key, value in merged.items() if key not in FILE_FACTS}
    for key, value in over.items():
        below = merged.get(key)
        both = isinstance(value, Mapping) and isinstance(below, Mapping)
        merged[key] = _merge(merged[key], value) if both else value
    return merged
