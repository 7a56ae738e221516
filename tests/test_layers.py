"""Imports run one way, and a job imports only what it needs."""

import ast
import subprocess
import sys

from tests.support import ROOT

# A package may import those before it.
ORDER = [
    "shifts",
    "theory",
    "methods",
    "settings",
    "screens",
    "panels",
    "study",
    "analyses",
    "report",
    "model",
    "wiring",
]


def test_no_package_imports_a_later_one():
    found = set()
    for package in ORDER:
        for file in (ROOT / "src" / package).rglob("*.py"):
            level = len(file.relative_to(ROOT / "src").parts)
            nodes = ast.walk(ast.parse(file.read_text()))
            imports = (n for n in nodes if isinstance(n, ast.ImportFrom) and n.level == level)
            found |= {(package, (node.module or "").split(".")[0]) for node in imports}
    assert ("analyses", "study") in found
    assert [(a, b) for a, b in found if b in ORDER and ORDER.index(b) > ORDER.index(a)] == []


def test_fitting_the_default_methods_imports_neither_scikit_learn_nor_pandas():
    code = """
import runpy, sys
runpy.run_path("workflow/scripts/fit_methods.py")
from robid.methods.registry import DEFAULT_METHODS, load_fit_function
list(map(load_fit_function, DEFAULT_METHODS))
print(*sys.modules)
"""
    loaded = subprocess.check_output([sys.executable, "-c", code], cwd=ROOT, text=True)
    assert set(loaded.split()) & {"numpy", "sklearn", "pandas"} == {"numpy"}
