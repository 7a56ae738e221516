"""From the config's `methods` and `method_settings` to method instances."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from ..errors import InputError
from ..methods.registry import METHODS
from ..study.instances import Instance
from .code import fingerprint, script_fingerprint
from .paths import name_of, require


@dataclass(frozen=True)
class MethodEntry:
    instance: Instance
    file: Path | None = None

    def definition(self, grid: bool = True) -> dict[str, Any]:
        return asdict(self.instance) | ({} if grid else {"grid": {}})

    @property
    def code(self) -> str:
        """Changes with this method's source, and with no other method's."""
        if self.file:
            return script_fingerprint(self.file)
        return fingerprint(f"methods.{self.instance.method}:fit")


def resolve_methods(settings: Mapping[str, Any], launch_folder: Path) -> dict[str, MethodEntry]:
    entries = [
        _entry(name, settings["method_settings"], launch_folder) for name in settings["methods"]
    ]
    found = {entry.instance.name: entry for entry in entries}
    if len(found) < len(entries):
        raise InputError("Two entries of `methods` have one name. Rename one in `method_settings`.")
    if all(entry.instance.informed for entry in entries):
        raise InputError("`methods` needs a method without extra knowledge, such as ols or rob_id.")
    return found


def _entry(name: str, defined: Mapping[str, Any], launch_folder: Path) -> MethodEntry:
    fixed = dict(defined.get(name, {}))
    if name.endswith(".py") and name not in defined:
        file, name = name, name_of(Path(name))
        fixed = {**defined.get(name, {}), "file": file}
    key, grid = f"method_settings.{name}", fixed.pop("grid", {})
    method, file = fixed.pop("method", name), fixed.pop("file", None)
    if file and name in METHODS:
        raise InputError(f"{name!r} is a built-in method. Give {file} another name.")
    if not file and method not in METHODS:
        raise InputError(
            f"`methods` lists {name!r}, which is not built in ({', '.join(METHODS)}). Correct it, "
            f"or define it as `{key}` with a `method` or a `file`."
        )
    if missing := sorted(set(grid) - set(fixed)):
        raise InputError(f"`{key}.grid` varies {missing[0]}, so also give `{key}.{missing[0]}`.")
    if file:
        return MethodEntry(
            Instance(name, None, fixed, grid), require(file, launch_folder, f"{key}.file")
        )
    numbers = {setting: float(value) for setting, value in fixed.items()}
    grid = {setting: [float(value) for value in values] for setting, values in grid.items()}
    return MethodEntry(Instance(name, method, numbers, grid))
