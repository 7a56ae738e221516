"""Read the table of guides and their targets that `rename` may name."""

from pathlib import Path
from typing import TypeVar

from ..errors import InputError, listing
from ..files.paths import require_file
from ..files.text import filter_by_patterns, read_rows
from ..settings.dataset import ReadOptions

Settings = TypeVar("Settings", bound=ReadOptions)

_ENDING = r"s?([-_ .]?(id|name|symbol|label)s?)?"
# The likeliest first.
OLD_HEADINGS = (
    rf"(guide(.?rna)?|s?grna|sg|protospacer|feature){_ENDING}(_ab)?",
    rf"(label|old|from|alias|previous|perturbation){_ENDING}",
    r"id",
    r"name",
)
NEW_HEADINGS = (
    r"((guide|s?grna).?)?target(ed)?(.?gene)?s?(.?(name|symbol))?",
    rf"(new|to|approved|current){_ENDING}",
    r"genes?(.?(name|symbol))?|symbol",
    r"(target.?)?(gene|ensembl|target).?id",
)


def with_renames(settings: Settings, launch_folder: Path) -> Settings:
    """Return the settings, with a path under `rename` replaced by the mapping in that table."""
    if not isinstance(settings.rename, str):
        return settings
    path = require_file(settings.rename, launch_folder, "rename")
    return settings.model_copy(update={"rename": _read_renames(path)})


def _read_renames(path: Path) -> dict[str, str]:
    """Return the gene for each label in a table, which has known headings or just two columns."""
    rows = read_rows(path) or [[]]  # an empty table is refused below, for lack of columns
    old, new = _find_heading(rows[0], OLD_HEADINGS), _find_heading(rows[0], NEW_HEADINGS)
    filled = sorted({i for row in rows for i, cell in enumerate(row) if cell})
    if old is not None or new is not None:
        rows = rows[1:]
    if len(filled) == 2:
        old = next(i for i in filled if i != new) if old is None else old
        new = next(i for i in filled if i != old)
    if old is None or new is None or not rows:
        raise InputError(
            f"The `rename` table {path} needs two columns, the labels and then their genes. "
            "In a wider table, head them `guide` and `target`."
        )
    targets: dict[str, set[str]] = {}
    for row in rows:
        label, gene = (row[i] if i < len(row) else "" for i in (old, new))
        gene = gene.partition(" #")[0].rstrip()  # a comment at the end of the row
        if label and gene:
            targets.setdefault(label, set()).add(gene)
    if several := [label for label, genes in targets.items() if len(genes) > 1]:
        raise InputError(
            f"The `rename` table {path} gives more than one gene for {listing(several)}. "
            "Keep one row for each, and write a pair of genes as A+B."
        )
    return {label: genes.pop() for label, genes in targets.items()}


def _find_heading(row: list[str], patterns: tuple[str, ...]) -> int | None:
    """Return the position of the cell of a row that matches the earliest pattern, or None."""
    return next(map(row.index, filter_by_patterns(row, patterns)), None)
