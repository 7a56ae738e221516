"""Identify the code of a user's method, so that a study can record it and tell it from others."""

import hashlib
import inspect
from collections.abc import Iterable, Iterator, Mapping, Set
from functools import partial
from numbers import Number
from pathlib import Path
from types import CodeType
from typing import Any


def identify_code(code: Any) -> dict[str, Any]:
    """Return a dict that identifies a user's method, for the study's metadata.

    It has the name of the `file`, `function` or `class`, the `parameters` of an estimator or a
    partial function, and a hash of the code under the key `digest`.
    """
    if isinstance(code, Path):
        return {"file": code.name, "digest": _short_hash(code.read_bytes())}
    inner = code.func if isinstance(code, partial) else code
    defined = inner if hasattr(inner, "__qualname__") else type(inner)
    digest = _short_hash(repr(list(_walk_code(code, defined.__module__, {}))).encode())
    name = f"{defined.__module__}.{defined.__qualname__}"
    origin: dict[str, Any] = {"function" if defined is inner else "class": name, "digest": digest}
    if isinstance(code, partial):
        origin["parameters"] = code.keywords
    elif defined is not inner:
        origin["parameters"] = code.get_params() if hasattr(code, "get_params") else {}
    return origin


def _short_hash(content: bytes) -> str:
    """Return the first 16 hexadecimal digits of the SHA-256 of `content`."""
    return hashlib.sha256(content).hexdigest()[:16]


def _walk_code(value: Any, module: str, seen: dict[int, Any]) -> Iterator[Any]:
    """Yield the numbers, strings and bytecode that make up a value and everything that it uses.

    Bytecode is used because a notebook's code may have no source to read. What is defined outside
    `module` is left out, and `seen` holds the values that were visited already.
    """
    if isinstance(value, Number | str | bytes | None):
        yield value
    elif id(value) not in seen:
        seen[id(value)] = value  # kept alive, so that no other value gets its id
        for part in _contents(value, module):
            yield from _walk_code(part, module, seen)


def _contents(value: Any, module: str) -> Iterable[Any]:
    """Return the values that one value directly consists of, such as a list's items.

    For a function they are its code, its defaults and the variables that it uses. A function, class
    or other object from outside `module` has none.
    """
    if isinstance(value, list | tuple):
        return value
    if isinstance(value, Mapping):
        return value.items()
    if isinstance(value, Set):
        return sorted(value, key=repr)
    if isinstance(value, CodeType):
        return value.co_code, value.co_names, value.co_consts
    if isinstance(value, partial):
        return value.func, value.args, value.keywords
    if inspect.ismethod(value):
        return value.__func__, value.__self__
    if hasattr(type(value), "tobytes"):  # an array
        return [value.tobytes()]
    if getattr(value, "__module__", None) != module:
        return ()
    if inspect.isclass(value):
        return filter(inspect.isfunction, vars(value).values())
    if inspect.isfunction(value):
        used = inspect.getclosurevars(value)
        by_name = sorted({**used.nonlocals, **used.globals}.items())
        return value.__code__, value.__defaults__, value.__kwdefaults__, by_name
    if hasattr(value, "get_params"):  # whether it was ever fitted does not matter
        return type(value), value.get_params()
    return type(value), getattr(value, "__dict__", None)
