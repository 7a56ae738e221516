"""A panel as the user named it, before any screen is at hand."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..errors import InputError
from ..files.paths import builtin_panels, find, name_of, require
from ..files.text import WORKBOOKS
from ..settings.config import PanelSettings
from .gene_files import find_set, read_sets, read_tables, which_set

MAX_PANEL_GENES = 3000
RULES = ("always_active", "perturbed")
MOST_EXPRESSED = re.compile(r"most_expressed_([1-9]\d*)")


@dataclass(frozen=True)
class PanelDefinition:
    """`definition` has the keys of `PanelSettings`, with a file's `genes` or `rows` for its path.

    So only a change of its genes reruns a panel. Where only a screen can tell which sheet is meant,
    it has `sheets` of rows. A .gmt file's `description` is there if it may be a gene.
    `named` is false if the name is a file's stem.
    """

    name: str
    definition: dict[str, Any]
    path: Path | None = None
    named: bool = True

    @property
    def size(self) -> int | None:
        """About how many targets it has. None if only the screen can tell."""
        definition = self.definition
        for key in ("targets", "genes"):
            if key in definition:
                return len(definition[key])
        if "rows" in definition:
            return max(len(definition["rows"]), len(definition["rows"][-1]))
        if "sheets" in definition:
            return max(map(len, definition["sheets"].values()))
        size: int | None = definition.get("most_expressed")
        return size


def resolve_entry(
    entry: str, defined: Mapping[str, PanelSettings], launch_folder: Path
) -> PanelDefinition:
    """The definition behind one entry of `panel`: a name, a rule or a path."""
    if entry == "auto":
        if "always_active" not in defined:
            return PanelDefinition("always_active", {"rule": "auto"})
        entry = "always_active"
    name = entry
    path = None
    named = True
    definition: dict[str, Any] = {}
    if entry in defined:
        definition = defined[entry].model_dump(exclude_none=True)
        if "path" in definition:
            path = require(definition.pop("path"), launch_folder, f"panels.{entry}.path")
    elif entry in RULES:
        definition = {"rule": entry}
    elif most_expressed := MOST_EXPRESSED.fullmatch(entry):
        definition = {"most_expressed": int(most_expressed[1])}
    elif entry in builtin_panels():
        path = builtin_panels()[entry]
    elif path := find(entry, launch_folder):
        name = name_of(path)
        named = False
    else:
        names = ", ".join([*RULES, "most_expressed_<N>", *builtin_panels(), *defined])
        raise InputError(
            f"`panel` is {entry!r}, which is neither a file nor a panel's name ({names}). "
            "Correct it. A list of genes goes under `panels: {my_name: {genes: [...]}}`."
        )
    if path:
        definition |= _listed(path, definition.pop("set", None))
    panel = PanelDefinition(name, definition, path, named)
    # Rows may be titles or repeats, so the exact count has to wait for the screen.
    limit = 2 * MAX_PANEL_GENES if path else MAX_PANEL_GENES
    if panel.size is not None and panel.size > limit:
        raise InputError(
            f"The panel {name!r} lists about {panel.size:,} genes, and the limit is "
            f"{MAX_PANEL_GENES:,}. Use a smaller one."
        )
    return panel


def _listed(path: Path, wanted: str | None) -> dict[str, Any]:
    """The keys of a definition that stand for a file and its `set`."""
    if sets := read_sets(path):
        if wanted is None and len(sets) == 1:
            [wanted] = sets
        if (name := find_set(wanted, sets)) is None:
            raise which_set(wanted, sets, str(path))
        return sets[name]
    tables = read_tables(path)
    if (name := find_set(wanted, tables)) is not None:
        return {"rows": tables[name]}
    undecided = {} if wanted is None else {"set": wanted}
    if len(tables) > 1 and path.suffix.lower() in WORKBOOKS:
        return {"sheets": tables, **undecided}
    [(name, rows), *others] = tables.items()
    if others or (wanted and name and path.suffix.lower() not in WORKBOOKS):
        raise which_set(wanted, tables, str(path))
    return {"rows": rows, **undecided}
