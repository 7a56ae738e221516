"""Read a file of genes, as far as that is possible without a screen."""

import hashlib
import json
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import dropwhile, zip_longest
from pathlib import Path
from typing import Any

from ..errors import InputError, listing
from ..files.text import TextRows, read_sheets, read_text
from ..files.writing import hash_file


@dataclass(frozen=True)
class GeneFile:
    """The sheets that may hold a panel's genes, and the keys of the panel that are yet to be used.

    A set of a .gmt or .gmx file is one sheet of one column, and has a `description`.
    """

    path: Path
    sha256: str
    sheets: dict[str, TextRows]
    column: str | None = None
    set_column: str | None = None
    set_name: str | None = None
    description: str = ""

    @cached_property
    def content_hash(self) -> str:
        """A hash of all that can decide the genes, which other sets and comments cannot."""
        return hashlib.sha256(json.dumps([self.sheets, self.description]).encode()).hexdigest()

    @cached_property
    def estimated_genes(self) -> int:
        """The number of rows of the shortest sheet, so that an unrelated one never adds any."""
        rows = min(self.sheets.values(), key=len)
        return len([row for row in rows if self.set_name in row] or rows)


def read_gene_file(path: Path, keys: Mapping[str, Any]) -> GeneFile:
    """Return the part of the file that a panel's keys name, where the format alone tells that."""
    sha256 = hash_file(path)
    endings = {ending.lower() for ending in path.suffixes[-2:]}
    gsea_format = min(endings & {".gmt", ".gmx", ".grp"}, default="")
    sheets = _parse(path, gsea_format, sha256)
    set_name = keys.get("set")
    if gsea_format in (".gmt", ".gmx"):
        [description], *members = sheets[choose_name(set_name, sheets, "set", str(path))]
        return GeneFile(path, sha256, {"": members}, description=description)
    if "sheet" in keys:
        sheet = choose_name(keys["sheet"], sheets, "sheet", str(path))
        sheets = {sheet: sheets[sheet]}
    return GeneFile(path, sha256, sheets, keys.get("column"), keys.get("set_column"), set_name)


def choose_name(
    wanted: str | None, names: Collection[str], key: str, where: str, advice: str = ""
) -> str:
    """Return the `wanted` one of the names, in any letter case. If None, the only one."""
    fitting = [name for name in names if wanted is None or name.lower() == wanted.lower()]
    if wanted is not None and wanted in fitting:
        return wanted
    if len(fitting) != 1:
        raise ask_for_key(wanted, names, key, where, advice)
    return fitting[0]


def ask_for_key(
    wanted: str | None, names: Collection[str], key: str, where: str, advice: str = ""
) -> InputError:
    """Return the refusal that lists what the panel's `key` may name."""
    if not (names := [name for name in names if name]):
        return InputError(
            f"{where} has nothing that `{key}: {wanted}` could name. Remove that key."
        )
    fault = "several sets of genes" if wanted is None else f"no {key} {wanted!r}, but these"
    return InputError(
        f"{where} has {fault}: {listing(map(repr, names), 50)}. Name one with `{key}`, as in "
        f"`panels: {{mine: {{path: FILE, {key}: {names[0]!r}}}}}` with `panel: mine`.{advice}"
    )


@lru_cache(maxsize=64)  # many panels often come from a few collections, in any order
def _parse(path: Path, gsea_format: str, sha256: str) -> dict[str, TextRows]:
    """Return the file's sheets. Each set of a .gmt or .gmx file is one, led by its description."""
    if not gsea_format:
        return read_sheets(path)
    lines = [line for line in read_text(path).splitlines() if not line.lstrip().startswith("#")]
    if gsea_format == ".grp":
        return {"": [[line.strip()] for line in lines if line.strip()]}
    # A line of tabs alone stays, since in a .gmx file it may be the row of empty descriptions.
    lines = [line for line in dropwhile(lambda line: not line.strip(), lines) if line.strip(" ")]
    rows = [[cell.strip(' "') for cell in line.split("\t")] for line in lines]
    sets: dict[str, TextRows] = {}
    for name, *cells in zip_longest(*rows, fillvalue="") if gsea_format == ".gmx" else rows:
        if any(cells[1:]):
            sets[f"{name} ({len(sets) + 1})" if name in sets else name] = [[c] for c in cells]
    if not sets:
        raise InputError(
            f"{path} names no genes. A set has a name, a description and then its genes, "
            "with tabs between them."
        )
    return sets
