"""Find what an entry of the config's `panel` means, before any screen is at hand."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..errors import InputError
from ..files.paths import find_builtin_panels, find_file, make_safe_name, require_file
from ..settings.config import PanelSettings
from .gene_files import GeneFile, read_gene_file

MAX_PANEL_GENES = 3000
RULES = ("always_active", "perturbed")
MOST_EXPRESSED = re.compile(r"most_expressed_([1-9]\d*)")


@dataclass(frozen=True)
class PanelDefinition:
    """A panel's name, and what defines its genes.

    `definition` has the keys of `PanelSettings`, with a file's `sha256` in place of its path. It
    goes into the results, so it holds nothing of the file's content, which is in `file`.
    `named` is false if the name is a file's stem.
    """

    name: str
    definition: dict[str, Any]
    file: GeneFile | None = None
    named: bool = True

    @property
    def path(self) -> Path | None:
        """The path of its file, if it has one."""
        return self.file.path if self.file else None

    @property
    def size(self) -> int | None:
        """About how many targets it has. None if only the screen can tell."""
        for key in ("targets", "genes"):
            if key in self.definition:
                return len(self.definition[key])
        if self.file:  # the shortest sheet, so that an unrelated one never adds any
            rows = min(self.file.sheets.values(), key=len)
            of_set = [row for row in rows if self.file.keys.get("set") in row]
            return min(len(of_set or rows), MAX_PANEL_GENES)
        size: int | None = self.definition.get("most_expressed")
        return size

    @property
    def deciding_keys(self) -> dict[str, Any]:
        """The definition with a hash of only that part of its file which can hold the genes.

        The workflow fits again when this changes, and so not after an edit of a comment.
        """
        keys = {key: value for key, value in self.definition.items() if key != "sha256"}
        return keys | {"content": self.file.content_hash} if self.file else keys


def resolve_panel_entry(
    entry: str, defined: Mapping[str, PanelSettings], launch_folder: Path
) -> PanelDefinition:
    """Return the definition of one entry of `panel`, which is a name, a rule or a path.

    `defined` are the config's `panels`, whose names go before the built-in ones.
    """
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
            path = require_file(definition.pop("path"), launch_folder, f"panels.{entry}.path")
    elif entry in RULES:
        definition = {"rule": entry}
    elif most_expressed := MOST_EXPRESSED.fullmatch(entry):
        definition = {"most_expressed": int(most_expressed[1])}
    elif entry in find_builtin_panels():
        path = find_builtin_panels()[entry]
    elif path := find_file(entry, launch_folder):
        name = make_safe_name(path)
        named = False
    else:
        names = ", ".join([*RULES, "most_expressed_<N>", *find_builtin_panels(), *defined])
        raise InputError(
            f"`panel` is {entry!r}, which is neither a file nor a panel's name ({names}). "
            "Correct it. A list of genes goes under `panels: {my_name: {genes: [...]}}`."
        )
    file = read_gene_file(path, definition) if path else None
    if file:
        definition["sha256"] = file.sha256
    panel = PanelDefinition(name, definition, file, named)
    if panel.size is not None and panel.size > MAX_PANEL_GENES:
        raise InputError(
            f"The panel {name!r} has {panel.size:,} genes, and the limit is "
            f"{MAX_PANEL_GENES:,}. Use a smaller one."
        )
    return panel
