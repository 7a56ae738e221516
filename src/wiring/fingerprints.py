"""Fingerprints of robid's code, so that an edit reruns just the stages whose result it can change.

A fingerprint is a hash of a top-level definition and of every definition that it names, across
modules. It is taken from syntax trees without docstrings, so comments, docstrings and layout do not
count. Nothing is imported for it.
"""

import ast
import hashlib
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

from ..analyses import ANALYSES
from ..files.paths import PACKAGE
from ..methods.registry import ConfiguredMethod
from .hashes import compute_once, hash_values

TABLE_PARTS = ("measure", "tabulate")  # the functions of an analysis that make the main tables
Definition = tuple[Path, str]  # a source file, and a top-level name in it or one of these two:
EVERYTHING = "*"  # all that the file defines
ON_IMPORT = ""  # the file's statements that define no name, and just run when it is imported


def fingerprint(*definitions: str) -> str:
    """Return a hash of these definitions, such as "methods.ols:fit", and of all that they use.

    The name `*` stands for a whole module.
    """
    roots = [
        _locate_definition(PACKAGE.joinpath(*module.split(".")), name)[0]
        for module, name in (definition.split(":") for definition in definitions)
    ]
    return compute_once(lambda: _hash_with_uses(roots), definitions, hash_library(), sys.version)


@cache
def fingerprint_script(script: Path) -> str:
    """Return a hash of a rule's script, and of all that it uses of the library."""
    key = _hash_source(script), hash_library(), sys.version
    return compute_once(lambda: _hash_with_uses([(script, EVERYTHING)]), *key)


def fingerprint_methods(methods: Iterable[ConfiguredMethod]) -> str:
    """Return the fingerprint of the functions that fit the built-in ones among these methods.

    Scripts look those functions up by name, so a script's own fingerprint does not cover them.
    """
    functions = {f"methods.{m.method}:{m.description.function}" for m in methods if m.method}
    return fingerprint(*sorted(functions))


def fingerprint_analyses(*parts: str) -> str:
    """Return the fingerprint of these definitions, such as `measure`, in every analysis.

    Scripts look the analyses up by name, so a script's own fingerprint does not cover them.
    """
    return fingerprint(*(f"analyses.{name}:{part}" for name in ANALYSES for part in parts))


def hash_library() -> str:
    """Return a hash of all of robid's Python files, which even an edited comment changes."""
    return _hash_sources(PACKAGE)


@cache
def _hash_sources(package: Path) -> str:
    """Return a hash of the names and bytes of all Python files in the package.

    It is the key under which fingerprints are cached, and takes a hundredth of their time.
    """
    files = sorted(package.rglob("[!.]*.py"))
    return hash_values({str(file.relative_to(package)): _hash_source(file) for file in files})


def _hash_source(path: Path) -> str:
    """Return the SHA-256 of a source file's bytes, as this process first read them."""
    return hashlib.sha256(_read_source(path)).hexdigest()


@cache
def _read_source(path: Path) -> bytes:
    """Return a file's bytes. It is read once, so a process sees one version during an edit."""
    return path.read_bytes()


def _hash_with_uses(roots: Iterable[Definition]) -> str:
    """Return a hash of these definitions, and of all that they use, however indirectly."""
    seen: set[Definition] = set()
    waiting = list(roots)
    while waiting:
        if (definition := waiting.pop()) not in seen:
            seen.add(definition)
            waiting += _list_used(*definition)
    return hash_values(*sorted({_hash_definition(*definition) for definition in seen}))


@cache
def _list_used(path: Path, name: str) -> list[Definition]:
    """Return the definitions that this one uses directly, in its own file or through imports."""
    module = _get_module(path)
    top_level = {*module.statements, *module.imports}
    names = top_level if name == EVERYTHING else (_list_names(path, name) | {ON_IMPORT}) & top_level
    inner = [used for node in _list_nodes(path, name) for _, used in module.resolve_import(node)]
    imported = module.imports.get(name, [])
    return [*((path, other) for other in names), *imported, *inner]


@cache
def _hash_definition(path: Path, name: str) -> str:
    """Return a hash of one definition's syntax tree, and of the import lines that it relies on."""
    module, names = _get_module(path), _list_names(path, name)
    if name == EVERYTHING:  # each name is hashed by itself, so only their order is left
        return hash_values(*module.statements)
    imports = sorted(line for line in module.import_lines if line.split()[0] in names)
    return hash_values(*imports, *map(ast.dump, module.statements.get(name, ())))


def _list_names(path: Path, name: str) -> set[str]:
    """Return every variable, function and class name that occurs in a definition."""
    return {node.id for node in _list_nodes(path, name) if isinstance(node, ast.Name)}


@cache
def _list_nodes(path: Path, name: str) -> list[ast.AST]:
    """Return all nodes of a definition's syntax tree, and remove the docstrings from that tree."""
    nodes = [node for part in _get_module(path).statements.get(name, ()) for node in ast.walk(part)]
    for node in nodes:
        if isinstance(node, ast.FunctionDef | ast.ClassDef):
            node.body = [statement for statement in node.body if not _is_docstring(statement)]
    return nodes


@dataclass(frozen=True)
class _Module:
    """One source file, parsed into its top-level definitions and its imports."""

    path: Path

    @cached_property
    def statements(self) -> dict[str, list[ast.stmt]]:
        """The top-level statements that define each name. Imports are left out."""
        by_name: dict[str, list[ast.stmt]] = defaultdict(list)
        for statement in self._body:
            if isinstance(statement, ast.FunctionDef | ast.ClassDef):
                by_name[statement.name].append(statement)
            elif name := _get_assigned_name(statement):
                by_name[name].append(statement)
            elif not isinstance(statement, ast.Import | ast.ImportFrom):
                by_name[ON_IMPORT].append(statement)
        return dict(by_name)

    @cached_property
    def imports(self) -> dict[str, list[Definition]]:
        """The definitions in robid that each name imported at the top of the file stands for."""
        sources = defaultdict(list)
        for statement in self._body:
            for name, source in self.resolve_import(statement):
                sources[name].append(source)
        return dict(sources)

    @cached_property
    def import_lines(self) -> list[str]:
        """Each top-level import as "name module.original", also of other libraries.

        They enter the hash, because `from a import x` and `from b import x` are different code.
        """
        lines = (line for line in self._body if isinstance(line, ast.Import | ast.ImportFrom))
        return [
            f"{alias.asname or alias.name.split('.')[0]} {getattr(line, 'module', '')}.{alias.name}"
            for line in lines
            for alias in line.names
        ]

    def resolve_import(self, node: ast.AST) -> Iterator[tuple[str, Definition]]:
        """Yield each name that an import statement binds, with each definition that it may mean.

        It yields nothing for an import from outside robid, or for a node that is no import.
        """
        if isinstance(node, ast.Import):
            for alias in node.names:
                for place in self._resolve_module(alias.name, 0):
                    name = alias.asname or alias.name.split(".")[0]
                    yield from ((name, source) for source in _locate_definition(place, EVERYTHING))
        elif isinstance(node, ast.ImportFrom):
            for place in self._resolve_module(node.module or "", node.level):
                for alias in node.names:
                    sources = [
                        *_locate_definition(place / alias.name, EVERYTHING),
                        *_locate_definition(place, alias.name),
                    ]
                    yield from ((alias.asname or alias.name, source) for source in sources)

    def _resolve_module(self, dotted: str, level: int) -> list[Path]:
        """Return a list with the path of an imported module, without `.py`; empty outside robid.

        `level` is the number of leading dots of a relative import.
        """
        parts = dotted.split(".")
        if level:
            return [self.path.parents[level - 1].joinpath(*parts)]
        return [PACKAGE.joinpath(*parts[1:])] if parts[0] == "robid" else []

    @cached_property
    def _body(self) -> list[ast.stmt]:
        """The top-level statements, without docstrings and imports that only serve typing."""
        try:
            body = ast.parse(_read_source(self.path), self.path).body
        except (SyntaxError, ValueError):  # the job that loads the file will explain
            return [ast.Expr(ast.Constant(_read_source(self.path)))]
        statements: list[ast.stmt] = []
        for statement in body:
            if isinstance(statement, ast.If) and ast.unparse(statement.test) == "TYPE_CHECKING":
                if self.path.name == "__init__.py":  # there it lists the names that load lazily
                    statements += statement.body
            elif not _is_docstring(statement):
                statements.append(statement)
        return statements


_get_module = cache(_Module)


def _locate_definition(place: Path, name: str) -> list[Definition]:
    """Return a list with the definition `name` in the module or package at `place`.

    `place` has no `.py`. The list is empty if there is no such module; the name is not checked.
    """
    for file in (place / "__init__.py", place.with_name(f"{place.name}.py")):
        if file.is_file():
            return [(file, name)]
    return []


def _get_assigned_name(statement: ast.stmt) -> str | None:
    """Return the name that `name = …` or `name: type = …` assigns, and otherwise None."""
    if isinstance(statement, ast.Assign) and len(statement.targets) == 1:
        return getattr(statement.targets[0], "id", None)
    return getattr(statement.target, "id", None) if isinstance(statement, ast.AnnAssign) else None


def _is_docstring(statement: ast.stmt) -> bool:
    """Return whether the statement is a bare constant, as a docstring is."""
    return isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)
