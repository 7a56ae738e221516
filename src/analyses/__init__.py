"""The analyses turn a study's fits into its tables, figures and sentences.

Each module answers one question. It measures rows for each target, combines the rows of all targets
into tables, and draws its figures and its part of the page from those tables alone. Start with
`span_loadings.py`, the shortest, and then read `rankings.py`, whose errors most others build on.
`shared/` has what they have in common.

A module may define any of the following. docs/contributing.md has an example.

    TABLES                  the names of its files, as a literal tuple
    measure(task)           rows for one target of the main study, under names of its choice
    tabulate(measurements)  its tables by file name, from the rows of all targets and analyses
    SIDE_TABLES, measure_side, tabulate_side
                            the same for the side studies, with a task for each variant
    FIGURES                 its `Plot`s by name, as a dict with literal keys
    section(results)        its part of the page, which may show those of `PAGE_FIGURES`

The names of tables and figures must be literals, because the workflow reads them from the source.
That spares it the time of importing the modules.
"""

import ast
from collections.abc import Sequence
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

from ..methods.registry import ConfiguredMethod, select_side_methods
from ..settings.study import SideStudies

# In the order of the page.
ANALYSES = (
    "summary",
    "gains",
    "method_inputs",
    "curves",
    "rankings",
    "comparisons",
    "planted",
    "tasks",
    "own_shifts",
    "sensitivity",
    "claims",
    "worst_case",
    "hardest",
    "bounds",
    "coverage",
    "selection",
    "placebo",
    "statuses",
    "by_overlap",
    "span_loadings",
)
# The figures that the page shows. A run writes the others only under `figures: {all: true}`.
PAGE_FIGURES = (
    *("summary", "curves", "ranks", "comparisons"),
    *("planted", "targets", "own_shifts", "sensitivity"),
)
OUTDATED_MARKER = "OUTDATED.txt"  # in a folder whose screen has changed since


def collect_definitions(part: str) -> list[Any]:
    """Return what each analysis defines under the name `part`, in the order of the page.

    `part` is a name such as "measure" or "FIGURES". Analyses that do not define it are skipped.
    """
    modules = (import_module(f".{name}", __name__) for name in ANALYSES)
    return [getattr(module, part) for module in modules if hasattr(module, part)]


def table_files(lists: Sequence[str] = ("TABLES", "SIDE_TABLES")) -> list[str]:
    """Return the file names that the analyses declare in `lists`, without importing them."""
    declared = (tables for name in lists for tables in _find_assignments(name))
    return [file for tables in declared for file in ast.literal_eval(tables)]


def figure_names() -> list[str]:
    """Return the names of the figures of all analyses, without importing them."""
    dicts = _find_assignments("FIGURES")
    return [ast.literal_eval(key) for figures in dicts for key in figures.keys]


def list_figures_not_run(settings: SideStudies, methods: Sequence[ConfiguredMethod]) -> set[str]:
    """Return the names of the figures that a study with these settings and methods lacks.

    The figure of a side study needs that study to run, and `paths` needs a method with a grid.
    """
    has_levels = any(levels for _, levels in settings.sensitivity or ())
    runs = {
        "coverage": settings.coverage and select_side_methods(methods),
        "sensitivity": has_levels and select_side_methods(methods),
        "planted": settings.planted,
        "paths": any(len(method.settings) > 1 for method in methods),
    }
    return {name for name, is_run in runs.items() if not is_run}


def _find_assignments(name: str) -> list[Any]:
    """Return the syntax tree of the value in `name = …`, for each analysis that assigns it."""
    return [
        statement.value
        for module in ANALYSES
        for statement in _parse_analysis(module)
        if isinstance(statement, ast.Assign) and ast.unparse(statement.targets[0]) == name
    ]


@cache
def _parse_analysis(module: str) -> list[ast.stmt]:
    """Return the top-level statements of an analysis's source file, without running it."""
    return ast.parse(Path(__file__).with_name(f"{module}.py").read_bytes()).body
