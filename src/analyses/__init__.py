"""One module for each question that a study answers, with its tables and its figures.

A module may define any of these. docs/contributing.md has an example.

    TABLES                  the names of its files, as a literal tuple
    measure(task)           rows for one target of the main study, by a name of its choice
    tabulate(measurements)  its tables by file name, from all rows of all analyses
    SIDE_TABLES, measure_side, tabulate_side
                            the same for the side studies, with a task for each variant
    FIGURES                 its `Plot`s by name, as a dict with literal keys
    section(results)        its part of the page; without one, its figures go under Details

The workflow reads the names without importing the modules. `shared/` has what they have in common.
"""

import ast
from collections.abc import Sequence
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

from ..methods.registry import ConfiguredMethod, side_methods
from ..settings.study import SideStudies

# In the order of the page.
ANALYSES = (
    "summary",
    "method_inputs",
    "own_shifts",
    "curves",
    "comparisons",
    "worst_case",
    "claims",
    "sensitivity",
    "hardest",
    "bounds",
    "coverage",
    "rankings",
    "tasks",
    "selection",
    "placebo",
    "statuses",
    "by_overlap",
    "span_loadings",
)
MARKER = "OUTDATED.txt"  # in a folder whose screen has changed since


def each(part: str) -> list[Any]:
    """A list of what the analyses define under that name, in the order of the page."""
    modules = (import_module(f".{name}", __name__) for name in ANALYSES)
    return [getattr(module, part) for module in modules if hasattr(module, part)]


def table_files(lists: Sequence[str] = ("TABLES", "SIDE_TABLES")) -> list[str]:
    """The file names in those lists of every analysis."""
    declared = (tables for name in lists for tables in _find_assignments(name))
    return [file for tables in declared for file in ast.literal_eval(tables)]


def figure_names() -> list[str]:
    """The keys of every `FIGURES`."""
    dicts = _find_assignments("FIGURES")
    return [ast.literal_eval(key) for figures in dicts for key in figures.keys]


def left_out(settings: SideStudies, methods: Sequence[ConfiguredMethod]) -> set[str]:
    """The figures of the studies that these settings and methods do not run."""
    has_levels = any(levels for _, levels in settings.sensitivity or ())
    runs = {
        "coverage": settings.coverage and side_methods(methods),
        "sensitivity": has_levels and side_methods(methods),
        "paths": any(len(method.settings) > 1 for method in methods),
    }
    return {name for name, is_run in runs.items() if not is_run}


def _find_assignments(name: str) -> list[Any]:
    """The syntax of each analysis's `name = …`."""
    return [
        statement.value
        for module in ANALYSES
        for statement in _parse_analysis(module)
        if isinstance(statement, ast.Assign) and ast.unparse(statement.targets[0]) == name
    ]


@cache
def _parse_analysis(module: str) -> list[ast.stmt]:
    return ast.parse(Path(__file__).with_name(f"{module}.py").read_bytes()).body
