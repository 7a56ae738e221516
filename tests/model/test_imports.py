"""The files of `robid.model` can be read in an order: none needs a file that needs it in turn."""

import ast
from graphlib import CycleError, TopologicalSorter
from importlib.util import resolve_name
from pathlib import Path

import pytest

import robid.model

PACKAGE = "robid.model"
SOURCES = {file.stem: file.read_text() for file in Path(robid.model.__file__).parent.glob("*.py")}


def find_imported_files(source):
    """Return the package's files that the source imports, in functions and under `if` too."""
    names = []
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), PACKAGE)
            names += [f"{module}.{alias.name}" for alias in node.names]
    return {name.split(".")[2] for name in names if name.startswith(f"{PACKAGE}.")}


def sort_by_imports(sources):
    """Return the files, each after those that it imports. A circle raises a CycleError."""
    graph = {name: find_imported_files(source) for name, source in sources.items()}
    return list(TopologicalSorter(graph).static_order())


def test_no_files_import_each_other_in_a_circle():
    order = sort_by_imports(SOURCES)
    assert order.index("schema") < order.index("storage") < order.index("model")


@pytest.mark.parametrize(
    "hidden",
    [
        "if TYPE_CHECKING:\n    from .model import Model",
        "def load():\n    from . import model",
        "def load():\n    import robid.model.model",
    ],
)
def test_a_hidden_circle_is_found(hidden):
    with pytest.raises(CycleError):
        sort_by_imports(SOURCES | {"storage": hidden})
