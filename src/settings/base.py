"""The base of all groups of settings, the kinds of value that they share, and their errors."""

import difflib
import shlex
from collections.abc import Hashable, Mapping, Sequence
from contextlib import suppress
from pathlib import PurePath
from typing import Annotated, Any, ClassVar, Self, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    model_validator,
)
from pydantic_core import PydanticCustomError

from ..errors import InputError

Item = TypeVar("Item", bound=Hashable)
Part = TypeVar("Part", bound="Settings")
NAME_PATTERN = r"^\w[\w .+-]*$"


def _parse_number(value: Any) -> Any:
    """Convert text such as "1e3" to a number, and refuse true and false, which would pass as 1 and
    0.
    """
    if isinstance(value, bool):
        raise ValueError("a number is needed")
    if isinstance(value, str):  # YAML reads 1e3 as text, and --config every nested value
        with suppress(ValueError):
            return value if value.isdigit() else float(value.replace(".inf", "inf"))
    return value


def _to_text(value: Any) -> Any:
    """Convert a path, or a word that YAML took for true or false, to text. Leave all else alone."""
    return str(value) if isinstance(value, PurePath | bool) else value


def _require_distinct(items: tuple[Item, ...]) -> tuple[Item, ...]:
    """Return the items, or raise if one is repeated."""
    if len(set(items)) < len(items):
        raise ValueError("a value is repeated; give each only once")
    return items


def as_list(value: Any) -> Any:
    """Return a list or tuple as it is, and any other value as a list of one."""
    return value if isinstance(value, list | tuple) else [value]


# The kinds of value, as annotations for the fields of a group.
Whole = Annotated[int, BeforeValidator(_parse_number)]
Number = Annotated[float, BeforeValidator(_parse_number)]
Count = Annotated[Whole, Field(ge=1)]
Seed = Annotated[Whole, Field(ge=0)]
Share = Annotated[Number, Field(ge=0, le=1)]
Text = Annotated[str, Field(min_length=1), BeforeValidator(_to_text)]
Name = Annotated[str, Field(pattern=NAME_PATTERN)]
Texts = Annotated[tuple[Text, ...], Field(min_length=1)]
OneOrMore = Annotated[Texts, BeforeValidator(as_list, json_schema_input_type=Text | Texts)]
NoneOrMore = Annotated[tuple[Text, ...], BeforeValidator(as_list)]
Levels = Annotated[
    tuple[Item, ...], Field(min_length=1, max_length=10_000), AfterValidator(_require_distinct)
]


class Settings(BaseModel):
    """A frozen group of settings that refuses unknown keys.

    `null` gives a key its default back, or turns it off if the key is listed in `switches`.
    """

    model_config = ConfigDict(
        frozen=True, extra="forbid", coerce_numbers_to_str=True, defer_build=True
    )
    switches: ClassVar[tuple[str, ...]] = ()

    @model_validator(mode="before")
    @classmethod
    def _drop_nulls_and_check_keys(cls, given: Any) -> Any:
        """Drop the keys that are null, other than switches, and raise for an unknown key."""
        if not isinstance(given, Mapping):
            return given
        given = {k: v for k, v in given.items() if v is not None or k in cls.switches}
        if unknown := [str(key) for key in given if key not in cls.model_fields]:
            facts = {"key": unknown[0], "known": list(cls.model_fields)}
            raise PydanticCustomError("unknown_key", "Unknown key {key}", facts)
        return given

    @classmethod
    def checked(
        cls, given: Mapping[str, Any], within: Sequence[str] = (), advice: str = ""
    ) -> Self:
        """Validate a mapping and return it as settings, or raise an `InputError` that names the
        key.

        `within` is the path of `given` itself in the config. `advice` is added to the error for an
        unknown key that resembles no known one.
        """
        try:
            return cls.model_validate(given)
        except ValidationError as error:
            problem = _explain_error(error.errors()[0], within, advice)
            raise InputError(f"{problem} config/README.md describes every setting.") from None

    def part(self, group: type[Part]) -> Part:
        """Return only the settings of `group`, a class from which this one inherits."""
        return group.model_construct(**{name: getattr(self, name) for name in group.model_fields})

    def changed(self) -> dict[str, Any]:
        """Return the settings that differ from their defaults, as a dict."""
        return self.model_dump(exclude_defaults=True, warnings=False)

    def to_dict(self) -> dict[str, Any]:
        """Return all settings as a dict."""
        return self.model_dump(warnings=False)


def suggest_key(key: str, known: Sequence[str], advice: str = "") -> str:
    """Return a sentence that names the known key most like `key`, or else all, with `advice`."""
    if close := difflib.get_close_matches(key, known, 1):
        return f"Did you mean `{close[0]}`?"
    return f"The keys allowed here are: {', '.join(known)}. {advice}".strip()


def spell_for_command_line(path: Sequence[str], value: str) -> str:
    """Return what to type after `--config` to set the key at `path`, such as 'a={b: 1}'."""
    for key in reversed(path[1:]):
        value = f"{{{key}: {value}}}"
    return shlex.quote(f"{path[0]}={value}")


def _explain_error(error: Mapping[str, Any], within: Sequence[str], advice: str) -> str:
    """Return a sentence that names the key of pydantic's `error`, and says what is wrong."""
    # pydantic also puts places in lists and the members of unions into the path.
    keys = (p for p in error["loc"] if isinstance(p, str))
    path = [*within, *(key for key in keys if "[" not in key and key != "constrained-str")]
    if error["type"] == "unknown_key":
        key = error["ctx"]["key"]
        hint = suggest_key(key, error["ctx"]["known"], "" if path else advice)
        return f"Unknown config key `{'.'.join([*path, key])}`. {hint}"
    value = "" if isinstance(error["input"], Mapping) else f" ({str(error['input'])[:80]})"
    where = f"Bad value for the config key `{'.'.join(path)}`" if path else "Bad config"
    return f"{where}{value}: {_explain_value(error, path)}."


def _explain_value(error: Mapping[str, Any], path: Sequence[str]) -> str:
    """Return how to write the value if the slip is a common one, and otherwise
    pydantic's reason.
    """
    given = error["input"]
    means_null = given is not None and str(given).lower() in ("none", "false", "off")
    is_in_list = any(isinstance(place, int) for place in error["loc"])  # where null is no value
    if means_null and not is_in_list and error["type"] != "value_error":
        return "write `null` (in Python, `None`) to leave it out, or to give it its default"
    if error["type"] == "tuple_type":
        items = given if isinstance(given, Mapping) else str(given).split(",")
        typed = spell_for_command_line(path, f"[{', '.join(str(item).strip() for item in items)}]")
        return f"write a list in brackets, on the command line as {typed} with the quotes"
    if error["type"] in ("model_type", "dict_type"):
        return "it has keys of its own, so write it as {KEY: VALUE}, in quotes on the command line"
    if error["type"] == "string_pattern_mismatch" and error["ctx"]["pattern"] == NAME_PATTERN:
        return "a name has letters, digits, spaces and _ . + - and starts with a letter or digit"
    return str(error["msg"]).removeprefix("Value error, ").replace("Input should", "it should")
