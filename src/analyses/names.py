"""The files that the analyses declare, found without importing them."""

import ast
from pathlib import Path

from ..declared import declaration
from . import ANALYSES

MARKER = "OUTDATED.txt"  # in a folder whose screen has changed since


def table_files() -> list[str]:
    return [name for found in _declared("TABLES") for name in ast.literal_eval(found)]


def figure_names() -> list[str]:
    plots = (found for found in _declared("FIGURES") if isinstance(found, ast.Dict))
    return [ast.literal_eval(key) for found in plots for key in found.keys if key]


def _declared(name: str) -> list[ast.expr]:
    found = (declaration(Path(__file__).with_name(f"{module}.py"), name) for module in ANALYSES)
    return [expression for expression in found if expression]
