"""Lay the user's config over the defaults, and refuse what the schema does not allow."""

import difflib
import math
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import jsonschema
import yaml

from ..errors import InputError
from .home import HOME
from .paths import find

LOCAL_CONFIG = "config/config.yaml"
NAMED = ("datasets", "panels", "method_settings")
OPTIONAL = ("panels", "coverage", "sensitivity")
FILE_FACTS = {"sha256", "md5", "bytes"}
# Here a value is text even if it looks like a number. Elsewhere text that does is a number,
# since YAML reads 1e-3 as text, and Snakemake every nested --config value.
TEXT_KEYS = re.compile(
    r"dataset|panel|methods|panels/[^/]+/(genes|targets|predictors|path)|method_settings/[^/]+/file"
    r"|datasets/.+/(path|file|urls|sha256|md5|sheet|panel|label|control|\w+_columns)"
)
WORDS = {"true": True, "false": False, "null": None, ".inf": math.inf}


def load_settings(overrides: Mapping[str, Any], launch_folder: Path | None) -> dict[str, Any]:
    """The catalogue, the defaults, the user's config folder, then --configfile and --config.

    A module has no `launch_folder`: the config folder there is its parent's.
    """
    layers = [read_yaml(HOME / "config" / name) for name in ("catalogue.yaml", "config.yaml")]
    if local := launch_folder and find(LOCAL_CONFIG, launch_folder):
        layers.append(read_yaml(local))
    settings: dict[str, Any] = {}
    for layer in map(_typed, [*layers, overrides]):
        settings = _merge(settings, {k: v for k, v in layer.items() if v or k not in NAMED})
    schema = read_yaml(HOME / "workflow" / "schemas" / "config.schema.yaml")
    errors = jsonschema.Draft202012Validator(schema).iter_errors(settings)
    if error := jsonschema.exceptions.best_match(errors):
        raise InputError(f"{_explain(error)} config/README.md describes every setting.")
    return {section: {} for section in OPTIONAL} | settings


def read_yaml(path: Path) -> dict[str, Any]:
    try:
        content = yaml.load(path.read_bytes(), getattr(yaml, "CSafeLoader", yaml.SafeLoader)) or {}
    except yaml.YAMLError as error:
        raise InputError(f"{path} is not valid YAML. Correct it {error}") from error
    if not isinstance(content, dict):
        raise InputError(f"{path} must hold `key: value` lines.")
    return content


def _typed(value: Any, key: str = "") -> Any:
    if isinstance(value, Mapping):
        return {str(k): _typed(v, f"{key}/{k}".lstrip("/")) for k, v in value.items()}
    if isinstance(value, list | tuple):
        return [_typed(item, key) for item in value]
    if value is None or value == "null":
        return None
    if TEXT_KEYS.fullmatch(key):
        return str(value)
    if isinstance(value, str):
        value = _number(value)
    if isinstance(value, float) and math.isnan(value):
        raise InputError(f"The config key `{key.replace('/', '.')}` is NaN. Give a number.")
    # A user's method may tell 1.0 from 1, as scikit-learn does.
    whole = isinstance(value, float) and value.is_integer()
    return int(value) if whole and not key.startswith("method_settings/") else value


def _number(text: str) -> Any:
    for kind in (int, float):
        try:
            return kind(text)
        except ValueError:
            continue
    return WORDS.get(text.lower(), text)


def _merge(base: Mapping[str, Any], over: Mapping[str, Any]) -> dict[str, Any]:
    """Mappings merge, other values replace, and null removes a key."""
    merged = dict(base)
    if any(over.get(name) not in (None, base.get(name)) for name in ("sha256", "md5")):
        # Another hash means another file, to which the old size and hashes do not belong.
        merged = {key: value for key, value in merged.items() if key not in FILE_FACTS}
    # To a user's method, None is a value like any other.
    is_users_method = str(over.get("file") or base.get("file")).endswith(".py")
    for key, value in over.items():
        if isinstance(value, Mapping):
            below = merged.get(key)
            merged[key] = _merge(below if isinstance(below, Mapping) else {}, value)
        elif value is None and not (is_users_method and key != "grid"):
            merged.pop(key, None)
        else:
            merged[key] = value
    return merged


def _explain(error: jsonschema.ValidationError) -> str:
    path = [str(part) for part in error.absolute_path if not isinstance(part, int)]
    schema: Any = error.schema
    value: Any = error.instance
    if error.validator == "additionalProperties":
        known = list(schema.get("properties", ()))
        unknown = next(key for key in value if key not in known)
        close = difflib.get_close_matches(unknown, known, 1)
        hint = f"Did you mean `{close[0]}`?" if close else f"Known here: {', '.join(known)}."
        return f"Unknown config key `{'.'.join([*path, unknown])}`. {hint}"
    where = f"Bad value for the config key `{'.'.join(path)}`" if path else "Bad config"
    rule = schema.get("description", "")
    if error.validator in ("oneOf", "anyOf", "not", "pattern"):
        return f"{where}: {str(value)[:80]}. {rule}"
    return f"{where}: {error.message[-200:]}. {rule}".rstrip()
