"""Turn `methods` and `method_settings` into the methods that a study runs."""

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import replace
from functools import cache
from math import prod
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field, ValidationError, WrapValidator, create_model

from ..errors import InputError, listing, to_yaml
from ..files.paths import make_safe_name, require_file
from ..methods.adapting import is_adapting
from ..methods.registry import AUTO, DEFAULT_METHODS, METHODS, ConfiguredMethod
from .base import Levels, Number, Settings
from .config import Config

MAX_SETTINGS = 10_000
MAX_COEFFICIENTS = 20_000_000


def resolve_methods(
    config: Config, launch_folder: Path, objects: Mapping[str, Any] | None = None
) -> list[ConfiguredMethod]:
    """Return the config's methods, each with its settings, its grid and any code of the user's.

    `objects` has the estimators and functions that were passed from Python, by their names in
    `methods`. A name that is missing there, or has None, is a built-in method or a file.
    """
    objects = objects or {}
    defined = config.method_settings
    for name in defined.keys() - {*config.methods, *objects}:  # a typo shows even where unused
        is_users = "file" in defined[name] or name in map(_to_name, config.methods)
        if name in DEFAULT_METHODS or defined[name].get("method") or not is_users:
            _configure_built_in(name, defined[name])
    methods = [
        _configure(name, defined, launch_folder, objects.get(name)) for name in config.methods
    ]
    names = [method.name for method in methods]
    for entry, name in reversed(list(zip(config.methods, names, strict=True))):
        if entry != name and names.count(name) > 1:  # an entry that is not its name is a path
            raise InputError(
                f"Two entries of `methods` have the name {name!r}. Add "
                f"`method_settings: {to_yaml({'my_name': {'file': entry}})}` to the config, and "
                f"write my_name in place of {entry} in `methods`."
            )
    if all(method.informed for method in methods):
        raise InputError(
            "Every entry of `methods` has extra knowledge of the test shift, and such methods are "
            "only ranked beside others. Add one without it, such as ols or rob_id."
        )
    plain = [method.name for method in methods if not method.informed]
    if config.focus not in (*plain, Config().focus):
        raise InputError(
            f"`focus` is {config.focus!r}, which is not among the methods that the others can be "
            f"compared with. Set it to one of: {', '.join(plain)}."
        )
    _check_grid_sizes(methods, config)
    require_known_labels(config.method_labels, [*names, *defined])
    return apply_labels(methods, config.method_labels)


def require_known_labels(labels: Mapping[str, str], names: Collection[str]) -> None:
    """Raise if `method_labels` has a key that is neither one of `names` nor a built-in method."""
    if unknown := labels.keys() - {*names, *METHODS}:
        raise InputError(
            f"`method_labels` has {min(unknown)!r}, which is no method. "
            f"Use these names: {listing(dict.fromkeys(names), 20)}."
        )


def apply_labels(
    methods: Iterable[ConfiguredMethod], labels: Mapping[str, str]
) -> list[ConfiguredMethod]:
    """Return the methods with the user's labels as their titles. Raise if two would print alike."""
    methods = [replace(m, title=labels.get(m.name, m.title)) for m in methods]
    printed = [method.label for method in methods]
    for method in methods:
        if method.title and printed.count(method.label) > 1:
            raise InputError(
                f"Two methods have the label {method.title!r}. Change `method_labels`."
            )
    return methods


def get_default_method(method: ConfiguredMethod) -> ConfiguredMethod:
    """Return a built-in method with its default settings, and any other with no settings at all."""
    is_built_in = method.name == method.method
    return _configure_built_in(method.name, {}) if is_built_in else ConfiguredMethod(method.name)


def _to_name(entry: str) -> str:
    """Return the name of the method in an entry of `methods`: a .py file's stem, or the entry
    itself.
    """
    return make_safe_name(Path(entry)) if entry.endswith(".py") else entry


def _configure(
    entry: str, defined: Mapping[str, Any], launch_folder: Path, code: Any
) -> ConfiguredMethod:
    """Return the method for one entry of `methods`, be it built in, a file or the object `code`."""
    name = entry if entry in defined else _to_name(entry)
    given = dict(defined.get(name, {})) | ({"file": entry} if name != entry else {})
    if code is None and given.get("file") is None:
        return _configure_built_in(name, given)
    if name in DEFAULT_METHODS:
        raise InputError(f"{name!r} is a built-in method. Give your own another name.")
    key = f"method_settings.{name}"
    grid = given.pop("grid", None) or {}
    if given.pop("method", None):
        raise InputError(f"`{key}` has both a `method` and code of its own. Remove one.")
    if code is None:
        code = require_file(str(given.pop("file")), launch_folder, f"{key}.file")
    if not isinstance(grid, Mapping) or not all(map(_is_axis, grid.values())):
        raise InputError(f"`{key}.grid` needs a list of values for each setting.")
    grid = {setting: list(values) for setting, values in grid.items() if values is not None}
    adapts = is_adapting(name, code, given)
    if adapts and grid:
        raise InputError(
            f"The method {name!r} adapts to the test shift, so it runs at its fixed setting only. "
            f"Remove `{key}.grid`, and give each further setting an entry of its own in "
            "`method_settings` and in `methods`."
        )
    if missing := sorted(set(grid) - set(given)):
        raise InputError(f"`{key}.grid` varies {missing[0]}, so also give `{key}.{missing[0]}`.")
    return ConfiguredMethod(name, None, given, grid, code, adapts=adapts)


def _is_axis(values: Any) -> bool:
    """Return whether a grid's entry for one setting is valid: a list with values, or null."""
    return values is None or (isinstance(values, list | tuple) and len(values) > 0)


def _configure_built_in(name: str, given: Mapping[str, Any]) -> ConfiguredMethod:
    """Validate the settings given for a built-in method, and return it with them and its grid."""
    method = given.get("method") or name
    if not isinstance(method, str) or method not in METHODS:
        raise InputError(
            f"The method {method!r} is not built in ({', '.join(METHODS)}). Correct it, "
            f"or define it as `method_settings.{name}` with a built-in `method` or a `file`."
        )
    if name in DEFAULT_METHODS and method != name:
        raise InputError(
            f"`method_settings.{name}` would run {method} under the name of the built-in {name}. "
            "Give the entry a name of its own, and list that name in `methods`."
        )
    fixed = _build_schema(method).checked(given, ("method_settings", name)).to_dict()
    grid = fixed.pop("grid", None) or {}
    if name == method and given.get("grid", {}) is not None:  # another name inherits no grid
        defaults = {key: setting.grid for key, setting in METHODS[name].settings.items()}
        grid = defaults | {setting: grid.get(setting) for setting in given.get("grid", ())}
    del fixed["method"]
    grid = {
        setting: [value if value == AUTO else float(value) for value in values]
        for setting, values in grid.items()
        if values
    }
    for key, setting in METHODS[method].settings.items():
        stays_zero = fixed[key] == setting.default == 0 and key not in grid
        if setting.optional and (fixed[key] is None or stays_zero):
            del fixed[key]
    return ConfiguredMethod(name, method, fixed, grid)


@cache
def _build_schema(method: str) -> type[Settings]:
    """Return the pydantic class that validates a built-in method's entry in `method_settings`."""
    description = METHODS[method]
    fields: dict[str, Any] = {"method": (str, method)}
    axes: dict[str, Any] = {}
    for name, setting in description.settings.items():
        kind: Any = Annotated[Number, Field(ge=setting.least, le=setting.most)]
        if setting.auto:
            kind = Annotated[kind, WrapValidator(_validate_number_or_auto)]
        fields[name] = (kind, description[name])
        axes[name] = (Levels[kind] | None, None)
    if axes and description.knows == "nothing":
        fields["grid"] = (create_model("Grid", __base__=Settings, **axes) | None, None)
    return create_model(method, __base__=Settings, **fields)


def _validate_number_or_auto(value: Any, validate_number: Callable[[Any], float]) -> float | str:
    """Return `auto` as it is, and any other value as a validated number."""
    if isinstance(value, str) and value == AUTO:
        return AUTO
    try:
        return validate_number(value)
    except ValidationError as error:
        if error.errors()[0]["type"] == "float_parsing":
            raise ValueError(f"a number or `{AUTO}` is needed") from None
        raise


def _check_grid_sizes(methods: Iterable[ConfiguredMethod], config: Config) -> None:
    """Raise if the largest grid has too many points, or would give too many coefficients."""
    points, name = max((prod(map(len, method.grid.values())), method.name) for method in methods)
    key = f"`method_settings.{name}.grid`"
    if points > MAX_SETTINGS:
        raise InputError(
            f"{key} has {points:,} points, and the limit is {MAX_SETTINGS:,}. Give it fewer values."
        )
    if (values := points * config.repeats * config.predictors**2) > MAX_COEFFICIENTS:
        raise InputError(
            f"{key} would give each predicted gene {values:,} coefficients (points × repeats × "
            f"predictors²), and the limit is {MAX_COEFFICIENTS:,}. Give it fewer values, or lower "
            f"`repeats` to {MAX_COEFFICIENTS * config.repeats // values}."
        )
