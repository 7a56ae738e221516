"""What a study records of a user's method: how to make it again, and what tells it apart."""

import hashlib
import inspect
from collections.abc import Iterator
from functools import partial
from numbers import Number
from pathlib import Path
from types import CodeType
from typing import Any


def origin_of(code: Any) -> dict[str, Any]:
    """Its file, its function, or its class and parameters, with a `digest` of the code."""
    if isinstance(code, Path):
        return {"file": code.name, "digest": _digest(code.read_bytes())}
    if isinstance(code, partial):
        return origin_of(code.func) | {"parameters": code.keywords}
    is_instance = not hasattr(code, "__qualname__")
    defined = type(code) if is_instance else code
    name = f"{defined.__module__}.{defined.__qualname__}"
    digest = _digest(repr(list(_parts(defined, defined.__module__, set()))).encode())
    if not is_instance:
        return {"function": name, "digest": digest}
    parameters = code.get_params() if hasattr(code, "get_params") else {}
    return {"class": name, "digest": digest, "parameters": parameters}


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


def _parts(value: Any, module: str, seen: set[int]) -> Iterator[Any]:
    """The compiled code and the constants of a function or class, and of those that it uses.

    A notebook's code may have no source to read. What other modules define is left out.
    """
    inner: list[Any] = []
    if isinstance(value, Number | str | bytes | None):
        yield value
    elif isinstance(value, tuple):
        inner = list(value)
    elif isinstance(value, CodeType):
        inner = [value.co_code, value.co_names, value.co_consts]
    elif getattr(value, "__module__", None) == module and id(value) not in seen:
        seen.add(id(value))
        if inspect.isclass(value):
            inner = list(filter(inspect.isfunction, vars(value).values()))
        elif inspect.isfunction(value):
            used = inspect.getclosurevars(value)
            by_name = {**(value.__kwdefaults__ or {}), **used.nonlocals, **used.globals}
            inner = [value.__code__, value.__defaults__, tuple(sorted(by_name.items()))]
    for part in inner:
        yield from _parts(part, module, seen)
