"""Read what a module declares about itself without importing it.

Every invocation of Snakemake needs to know the methods and the analyses, and must not pay for the
NumPy, scikit-learn and Matplotlib that their modules import.
"""

import ast
from functools import cache
from pathlib import Path


@cache
def source_of(path: Path) -> bytes:
    """Read once, so that a process sees one version of a file even while it is being edited."""
    return path.read_bytes()


@cache
def syntax(path: Path) -> ast.Module:
    return ast.parse(source_of(path), path)


def declaration(path: Path, name: str) -> ast.expr | None:
    """The right-hand side of the module's `name = …`."""
    for statement in syntax(path).body:
        if isinstance(statement, ast.Assign) and getattr(statement.targets[0], "id", "") == name:
            return statement.value
        if isinstance(statement, ast.AnnAssign) and getattr(statement.target, "id", "") == name:
            return statement.value
    return None
