"""Earlier runs of a panel under other tags. They stay, and the comparison includes them."""

from collections.abc import Iterator
from pathlib import Path

from ..analyses.names import MARKER
from .records import FOLDER, Record


def siblings(dataset: Path, panel: str) -> Iterator[str]:
    """The names of the panel's folders whose tables are whole and come from the current screen."""
    folders = sorted(dataset.iterdir()) if dataset.is_dir() else []
    for folder in (f for f in folders if f.name == panel or f.name.startswith(f"{panel}.")):
        gathered, tables = (
            Record.read(folder / FOLDER / f"{stage}.json")
            for stage in ("gather_panel", "summarise")
        )
        if not (gathered and tables) or (folder / MARKER).exists():
            continue
        screen, wanted = dataset / "screen.h5ad", (folder / "rankings.tsv", folder / "study.yaml")
        current = screen in gathered.inputs and gathered.inputs[screen].fits(screen)
        if current and gathered.settings.get("name") == panel and all(map(tables.made, wanted)):
            yield folder.name
