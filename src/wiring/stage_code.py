"""Fingerprints of code that a script reaches by name, which its own fingerprint does not cover."""

from collections.abc import Iterable

from ..analyses import ANALYSES
from ..methods.registry import ConfiguredMethod
from .fingerprints import fingerprint

TABLE_PARTS = ("measure", "tabulate")  # the parts of an analysis that make the main tables


def fingerprint_methods(methods: Iterable[ConfiguredMethod]) -> str:
    """Return the fingerprint of the functions that fit the built-in ones among these methods."""
    functions = {f"methods.{m.method}:{m.description.function}" for m in methods if m.method}
    return fingerprint(*sorted(functions))


def fingerprint_analyses(*parts: str) -> str:
    """Return the fingerprint of these parts, such as `measure`, of every analysis."""
    return fingerprint(*(f"analyses.{name}:{part}" for name in ANALYSES for part in parts))
