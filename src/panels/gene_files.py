"""Read a file of genes, as far as that is possible without a screen."""

import hashlib
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import zip_longest
from pathlib import Path

from ..errors import InputError, listing
from ..files.text import TextRows, read_sheets, read_text
from ..files.writing import hash_file

Keys = Mapping[str, str]  # a panel's `sheet`, `column`, `set_column` and `set`, where it has them
LIST_LAYOUT = "Write one gene on each line."
SET_LAYOUT = "A set has a name, a description and then its genes, with tabs between them."


@dataclass(frozen=True)
class GeneFile:
    """The sheets that may hold a panel's genes, and the keys of the panel that are yet to be used.

    A set of a .gmt or .gmx file is one sheet of one column, and has a `description`.
    """

    path: Path
    sha256: str
    sheets: dict[str, TextRows]
    keys: Keys
    description: str = ""

    @cached_property
    def content_hash(self) -> str:
        """A hash of all that can decide the genes, which other sets and comments cannot."""
        return hashlib.sha256(ascii([self.sheets, self.description]).encode()).hexdigest()


def read_gene_file(path: Path, keys: Keys) -> GeneFile:
    """Return the part of the file that a panel's keys name, where the format alone tells that."""
    sha256 = hash_file(path)
    gsea_format = min({*map(str.lower, path.suffixes[-2:])} & {".gmt", ".gmx", ".grp"}, default="")
    has_sets = gsea_format in (".gmt", ".gmx")
    if not (sheets := _parse(path, gsea_format, sha256)):
        raise InputError(f"{path} names no genes. {SET_LAYOUT if has_sets else LIST_LAYOUT}")
    if has_sets:
        [description], *members = sheets[choose_name(keys.get("set"), sheets, "set", path)]
        return GeneFile(path, sha256, {"": members}, {}, description)
    if "sheet" in keys:
        sheets = {"": sheets[choose_name(keys["sheet"], sheets, "sheet", path)]}
    return GeneFile(path, sha256, sheets, keys)


def choose_name(
    wanted: str | None, names: Collection[str], key: str, where: str | Path, advice: str = ""
) -> str:
    """Return the `wanted` one of the names, in any letter case. If None, the only one.

    Otherwise raise an error that lists the names, and shows how the panel's `key` picks one.
    """
    fitting = {name for name in names if wanted is None or name.lower() == wanted.lower()}
    fitting = (fitting & {wanted}) or fitting  # the exact spelling goes first
    if len(fitting) == 1:
        return fitting.pop()
    if not (names := list(dict.fromkeys(filter(None, names)))):
        raise InputError(f"{where} has nothing that `{key}: {wanted}` could name. Remove that key.")
    fault = "several sets of genes" if wanted is None else f"no {key} {wanted!r}, but these"
    raise InputError(
        f"{where} has {fault}: {listing(map(repr, names), 50)}. Name one with `{key}`, as in "
        f"`panels: {{mine: {{path: FILE, {key}: {names[0]!r}}}}}` with `panel: mine`.{advice}"
    )


@lru_cache(maxsize=64)  # many panels often come from a few collections, in any order
def _parse(path: Path, gsea_format: str, sha256: str) -> dict[str, TextRows]:
    """Return the file's sheets. Each set of a .gmt or .gmx file is one, led by its description."""
    if not gsea_format:
        return read_sheets(path)
    lines = [line for line in read_text(path).strip().splitlines() if line.strip(" ")]
    lines = [line for line in lines if not line.lstrip().startswith("#")]
    if gsea_format == ".grp":
        return {"": [[line.strip()] for line in lines]} if lines else {}
    rows = [[cell.strip(' "') for cell in line.split("\t")] for line in lines]
    sets: dict[str, TextRows] = {}
    for name, *cells in zip_longest(*rows, fillvalue="") if gsea_format == ".gmx" else rows:
        if any(cells[1:]):
            sets[f"{name} ({len(sets) + 1})" if name in sets else name] = [[c] for c in cells]
    return sets
