"""List the settings that differ from their defaults, by dotted key and as a user would
type them.
"""

from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

from ..files.paths import VERSION
from ..methods.code_identity import identify_code
from ..methods.registry import ConfiguredMethod
from .config import Config
from .dataset import DatasetSettings, Preprocessing
from .layers import load_config
from .methods import get_default_method
from .study import StudySettings

MAX_SHOWN = 80
_defaults = cache(load_config)


def _list_changed_settings(
    config: Config, methods: Sequence[ConfiguredMethod], name: str, dataset: DatasetSettings
) -> dict[str, str]:
    """Return the settings that decide a study's numbers and differ from their defaults.

    They are written as by `flatten_settings`. The catalogue's values count as a dataset's defaults.
    """
    usual = _defaults()
    changed = _drop_equal(config.part(StudySettings).to_dict(), usual.to_dict())
    changed.pop("method_labels", None)  # they change no number
    if (names := [method.name for method in methods]) != list(usual.methods):
        changed["methods"] = names
    for method in methods:
        default = get_default_method(method)
        grid = {key: method.grid.get(key) for key in {**default.grid, **method.grid}}
        changed[method.name] = _drop_equal(
            {**method.fixed, "grid": grid}, {**default.fixed, "grid": default.grid}
        )
    keys: dict[str, Any] = dict.fromkeys([*Preprocessing.model_fields, "simulate"], True)
    keys["strong_perturbations"] = {"sheet"}  # its other keys only say where the file is
    given, catalogued = (
        d.model_dump(include=keys) for d in (dataset, usual.datasets.get(name, DatasetSettings()))
    )
    return flatten_settings(changed) | flatten_settings(_drop_equal(given, catalogued))


def _drop_equal(given: Mapping[str, Any], usual: Mapping[str, Any]) -> dict[str, Any]:
    """Return the entries of a nested mapping that `usual` lacks or has another value for."""
    differing = {}
    for key, value in given.items():
        if isinstance(value, Mapping) and isinstance(usual.get(key), Mapping):
            differing[key] = _drop_equal(value, usual[key])
        elif key not in usual or value != usual[key]:
            differing[key] = value
    return differing


def flatten_settings(nested: Mapping[str, Any], prefix: str = "") -> dict[str, str]:
    """Return nested settings by dotted key, each value as a user would type it, but cut short."""
    texts: dict[str, str] = {}
    for key, value in nested.items():
        if isinstance(value, Mapping) and len(value) <= 10:
            texts |= flatten_settings(value, f"{prefix}{key}.")
        else:
            text = _format_value(value)
            texts[f"{prefix}{key}"] = text if len(text) <= MAX_SHOWN else f"{text[:MAX_SHOWN]}…"
    return texts


def _format_value(value: Any) -> str:
    """Return a value as a user would type it on the command line, such as `[1,2]` or `null`."""
    if isinstance(value, list | tuple):
        return f"[{','.join(map(_format_value, value))}]"
    return "null" if value is None else str(value).removesuffix(".0")


def describe_inputs(
    config: Config,
    methods: Sequence[ConfiguredMethod],
    name: str,
    dataset: DatasetSettings,
    panel: Mapping[str, Any],
) -> dict[str, Any]:
    """Return what `study.yaml` says of a study's dataset, panel, version and changed settings."""
    return {
        "dataset": {"preprocessing": dataset.part(Preprocessing).changed(), "sheet": dataset.sheet},
        "panel": panel,
        "citation": dataset.citation,
        "terms": dataset.terms,
        "tag": config.tag,
        "version": VERSION,
        "code": {
            method.name: identify_code(method.code) for method in methods if method.code is not None
        },
        "changed": _list_changed_settings(config, methods, name, dataset),
    }
