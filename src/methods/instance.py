"""A method as one study runs it: under a name, with a fixed setting and a grid."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import product
from typing import Any

from .method import Method
from .registry import METHODS, description


@dataclass(frozen=True)
class Instance:
    """`method` names a built-in method. A user's has `code`: a file, an estimator or a function."""

    name: str
    method: str | None = None
    fixed: Mapping[str, Any] = field(default_factory=dict)
    grid: Mapping[str, list[Any]] = field(default_factory=dict)
    code: Any = None

    @property
    def about(self) -> Method:
        return description(self.method) if self.method else Method(self.name)

    @property
    def informed(self) -> bool:
        """Whether it knows something of the test shift."""
        return self.about.knows != "nothing"

    @property
    def label(self) -> str:
        name = self.about.label if self.name in METHODS else self.name
        return name + " †" * self.informed + "*" * self.about.addition

    @property
    def prose(self) -> str:
        """Its name within a sentence."""
        name = (self.about.prose or self.about.label) if self.name in METHODS else self.name
        return name + "*" * self.about.addition

    @cached_property
    def settings(self) -> list[dict[str, Any]]:
        """The fixed setting, then every other point of the grid. 1 and 1.0 are two points."""
        names = sorted(self.grid)
        points = (dict(zip(names, p, strict=True)) for p in product(*map(self.grid.get, names)))  # type: ignore[arg-type]
        every = [dict(self.fixed), *({**self.fixed, **point} for point in points)]
        return list({repr(setting): setting for setting in every}.values())

    def describe(self, setting: Mapping[str, Any]) -> str:
        """Such as "c_ker=1, gamma=50". Settings that differ get texts that differ."""

        def text(value: Any) -> str:
            short = isinstance(value, float) and self.method and float(f"{value:g}") == value
            return f"{value:g}" if short else str(value)

        return ", ".join(f"{name}={text(setting[name])}" for name in sorted(setting))

    def plain(self) -> dict[str, Any]:
        """All but the code."""
        return {"name": self.name, "method": self.method, "fixed": self.fixed, "grid": self.grid}


def side_methods(methods: Iterable[Instance]) -> list[Instance]:
    """Those that the side studies run, at their fixed settings. A user's method always runs."""
    return [
        replace(method, grid={})
        for method in methods
        if not method.informed and method.about.takes == "moments"
    ]


def roles(methods: Iterable[Instance]) -> dict[str, str]:
    """The instance that speaks for each built-in method: the one of its name, else the first."""
    found: dict[str, str] = {}
    for instance in methods:
        if instance.method and (instance.method not in found or instance.name == instance.method):
            found[instance.method] = instance.name
    return found
