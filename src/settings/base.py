"""The base of all groups of settings, the kinds of value that they share, and their errors."""

import difflib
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
        raise ValueError("a value is repeated")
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
Name = Annotated[str, Field(pattern=r"^\w[\w .+-]*$")]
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


def _explain_error(error: Mapping[str, Any], within: Sequence[str], advice: str) -> str:
    """Return a sentence that names the key of pydantic's `error`, and says what is wrong."""
    # pydantic also puts places in lists and the members of unions into the path.
    path = [p for p in error["loc"] if isinstance(p, str) and "[" not in p]
    if error["type"] == "unknown_key":
        key = error["ctx"]["key"]
        known = error["ctx"]["known"]
        others = f"The keys allowed here are: {', '.join(known)}. {'' if path else advice}".strip()
        close = difflib.get_close_matches(key, known, 1)
        hint = f"Did you mean `{close[0]}`?" if close else others
        return f"Unknown config key `{'.'.join([*within, *path, key])}`. {hint}"
    key = ".".join([*within, *path])
    reason = _explain_value(error, path[-1] if path else "")
    value = "" if isinstance(error["input"], Mapping) else f" ({str(error['input'])[:80]})"
    where = f"Bad value for the config key `{key}`" if key else "Bad config"
    return f"{where}{value}: {reason}."


def _explain_value(error: Mapping[str, Any], key: str) -> str:
    """Return how to write the value if the slip is a common one, and otherwise
    pydantic's reason.
    """
    given = error["input"]
    if str(given).lower() in ("none", "false", "off") and error["type"] != "value_error":
        return "write `null` to leave it out, or to give it its default"
    if error["type"] == "tuple_type":
        items = ", ".join(item.strip() for item in str(given).split(","))[:80]
        return f"write a list in brackets, on the command line as '{key}=[{items}]' with the quotes"
    if error["type"] in ("model_type", "dict_type"):
        return "it has keys of its own, so write it as {KEY: VALUE}, in quotes on the command line"
    if error["type"] == "string_pattern_mismatch" and ("[key]" in error["loc"] or key == "tag"):
        return "a name has letters, digits, spaces and _ . + - and starts with a letter or digit"
    return str(error["msg"]).removeprefix("Value error, ").replace("Input should", "it should")
