"""Which settings differ from their defaults, by dotted key and as a user would type them."""

from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

from ..methods.registry import ConfiguredMethod
from .config import Config
from .dataset import DatasetSettings, Preprocessing
from .layers import load_config
from .methods import default_instance
from .study import StudySettings

LONGEST = 80
_defaults = cache(load_config)


def changed_settings(
    config: Config, methods: Sequence[ConfiguredMethod], name: str, dataset: DatasetSettings
) -> dict[str, str]:
    """All that decides a study's numbers. The catalogue's values count as a dataset's defaults."""
    usual = _defaults()
    found = _differing(config.part(StudySettings).plain(), usual.part(StudySettings).plain())
    if (names := [method.name for method in methods]) != list(usual.methods):
        found["methods"] = names
    for method in methods:
        default = default_instance(method)
        grid = {key: method.grid.get(key) for key in {**default.grid, **method.grid}}
        own = _differing({**method.fixed, "grid": grid}, {**default.fixed, "grid": default.grid})
        found[method.name] = own
    keys = {*Preprocessing.model_fields, "simulate", "strong_perturbations"}
    mine, theirs = (
        d.model_dump(include=keys, exclude={"strong_perturbations": {"urls", "path"}})
        for d in (dataset, usual.datasets.get(name, DatasetSettings()))
    )
    return changes(found) | changes(_differing(mine, theirs))


def _differing(given: Mapping[str, Any], usual: Mapping[str, Any]) -> dict[str, Any]:
    found = {}
    for key, value in given.items():
        if isinstance(value, Mapping) and isinstance(usual.get(key), Mapping):
            found[key] = _differing(value, usual[key])
        elif key not in usual or value != usual[key]:
            found[key] = value
    return found


def changes(nested: Mapping[str, Any], prefix: str = "") -> dict[str, str]:
    found: dict[str, str] = {}
    for key, value in nested.items():
        if isinstance(value, Mapping) and len(value) <= 10:
            found |= changes(value, f"{prefix}{key}.")
        else:
            text = _typed(value)
            found[f"{prefix}{key}"] = text if len(text) <= LONGEST else f"{text[:LONGEST]}…"
    return found


def _typed(value: Any) -> str:
    if isinstance(value, list | tuple):
        return f"[{','.join(map(_typed, value))}]"
    return "null" if value is None else str(value).removesuffix(".0")


def provenance(
    config: Config,
    methods: Sequence[ConfiguredMethod],
    name: str,
    dataset: DatasetSettings,
    panel: Mapping[str, Any],
) -> dict[str, Any]:
    """What a study records of its cells and of its config."""
    return {
        "dataset": {"preprocessing": dataset.part(Preprocessing).changed(), "sheet": dataset.sheet},
        "panel": panel,
        "citation": dataset.citation,
        "tag": config.tag,
        "changed": changed_settings(config, methods, name, dataset),
    }
