"""One module for each question that a study answers, with its tables and its figures.

A module may define any of these. docs/contributing.md has an example.

    TABLES                the names of its files, as a literal tuple
    measure(trial)        rows for one target of the main study, by a name of its choice
    measure_side(trial)   the same for one target under one variant of the side studies
    tabulate(measured)    its tables by file name, from all rows of all analyses
    FIGURES               its `Plot`s by name, as a dict with literal keys
    section(findings)     its part of the page; without one, its figures are listed under Details

The workflow reads the names without importing the modules.
"""

from importlib import import_module
from typing import Any

# In the order of the page.
ANALYSES = (
    "summary",
    "curves",
    "comparisons",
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
    "error_by_overlap",
    "by_overlap",
    "span_loadings",
)


def each(part: str) -> list[Any]:
    """What the analyses define under that name."""
    modules = (import_module(f".{name}", __name__) for name in ANALYSES)
    return [getattr(module, part) for module in modules if hasattr(module, part)]
