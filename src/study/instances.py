"""A method as the config names it, with its settings and its grid."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from itertools import product
from typing import Any

from ..methods.registry import METHODS

SELECTIONS = ("fixed", "cross_target", "oracle")


@dataclass(frozen=True)
class Instance:
    """`method` is a built-in method's name, or None for a user's file."""

    name: str
    method: str | None = None
    fixed: Mapping[str, Any] = field(default_factory=dict)
    grid: Mapping[str, list[Any]] = field(default_factory=dict)

    @property
    def knows(self) -> str:
        return METHODS[self.method].knows if self.method else "nothing"

    @property
    def informed(self) -> bool:
        return self.knows != "nothing"

    @property
    def settings(self) -> list[dict[str, Any]]:
        """The fixed setting, then every other point of the grid."""
        found = [dict(self.fixed)]
        names = sorted(self.grid)
        for values in product(*(self.grid[name] for name in names)):
            setting = {**self.fixed, **dict(zip(names, values, strict=True))}
            if setting not in found:
                found.append(setting)
        return found


def instances(definitions: Iterable[Mapping[str, Any]]) -> list[Instance]:
    return [Instance(**definition) for definition in definitions]


def roles(methods: Iterable[Instance]) -> dict[str, str]:
    """The instance that speaks for each built-in method: the one of its name, else the first."""
    found: dict[str, str] = {}
    for instance in methods:
        if instance.method and (instance.method not in found or instance.name == instance.method):
            found[instance.method] = instance.name
    return found


def describe(setting: Mapping[str, Any]) -> str:
    return ", ".join(
        f"{name}={value:g}" if isinstance(value, float) else f"{name}={value}"
        for name, value in sorted(setting.items())
    )
