"""The files that the analyses declare, found without importing them."""

import ast
from pathlib import Path

from ..declared import declaration
from . import ANALYSES

MARKER = "OUTDATED.txt"  # in a folder whose screen has changed since


def table_files() -> list[str]:
    return [name for found in _declared("TABLES") for name in ast.literal_eval(found)]


def figure_names() -> list[str]:
    return [ast.literal_eval(key) for found in _declared("FIGURES") for key in found.keys]  # type: ignore[attr-defined]


def panel_files() -> list[str]:
    """Every result that a panel's folder can hold."""
    figures = [f"figures/{name}.{ending}" for name in figure_names() for ending in ("png", "pdf")]
    return [*table_files(), *figures, "study.yaml", "report.html", "headline.txt", MARKER]


def _declared(name: str) -> list[ast.expr]:
    found = (declaration(Path(__file__).with_name(f"{module}.py"), name) for module in ANALYSES)
    return [expression for expression in found if expression]
