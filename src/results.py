"""`Results`: the tables and figures of one study, in memory, and how they are read and written."""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from os import PathLike
from pathlib import Path
from textwrap import fill
from typing import TYPE_CHECKING, Any

import pandas as pd

from .analyses import OUTDATED_MARKER, table_files
from .analyses.shared.metadata import METADATA_FILE, StudyMetadata
from .analyses.shared.result_tables import ResultTables
from .analyses.shared.upgrade import infer_metadata, upgrade_tables
from .errors import InputError
from .files import ownership
from .pipeline import write_report
from .report.figures import draw_figure, find_plots, write_caption
from .report.headline import write_headline
from .screens import SCREEN_TABLES
from .settings.config import Figures

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Results(ResultTables):
    """The tables and figures of one panel of one screen.

    Each table is an attribute that is named as its file: `results.rankings`, `results.claims`,
    `results.shifts` and so on. `tables` and `figures` list the names, and docs/outputs.md
    describes the columns. `about` has the settings and the methods.
    """

    def __init__(
        self, about: StudyMetadata, files: Mapping[str, bytes], input_files: Iterable[Path] = ()
    ) -> None:
        super().__init__(about, files)
        self.input_files = [path.resolve() for path in input_files]

    @classmethod
    def read(cls, folder: str | PathLike[str]) -> "Results":
        """Open the results that are stored in a folder.

        Parameters
        ----------
        folder
            A panel's folder under `results/`, or one that `write` made, of any release. The
            tables of an earlier release gain the newer columns that figures and sentences need,
            which are blank unless their values follow exactly.
        """
        folder = Path(folder).expanduser().resolve()
        if not (folder / "rankings.tsv").is_file():
            raise InputError(
                f"{folder} holds no rankings.tsv. Give a panel's folder, such as "
                "results/demo/always_active."
            )
        of_screen = [f"{name}.tsv" for name in SCREEN_TABLES]
        paths = [folder / name for name in (METADATA_FILE, *table_files())]
        # `write` puts the screen's tables beside the others. The workflow keeps them one level up.
        has_its_own = (folder / "inputs.tsv").exists() and not (folder / "made_from").exists()
        if (folder / OUTDATED_MARKER).exists():
            warnings.warn(f"{folder} is outdated: its screen has changed since.", stacklevel=2)
        elif has_its_own or (folder.parent / "screen.h5ad").exists():
            paths += [(folder if has_its_own else folder.parent) / name for name in of_screen]
        return read_result_files([path for path in paths if path.is_file()])

    def write(self, folder: str | PathLike[str], **style: float | bool) -> None:
        """Write the tables, the figures and `report.html`.

        It replaces what an earlier call wrote there, and refuses to replace any other file. A file
        that was edited since is first moved to `NAME.edited`, with a warning.

        Parameters
        ----------
        folder
            Where to write them.
        **style
            The keys of the config's `figures`: `dpi`, `font_size`, `pdf` and `all`. Without
            `all=True`, only the page's figures are written.
        """
        folder = Path(folder).expanduser().resolve()
        files = self.files | {METADATA_FILE: self.about.text.encode()}
        files |= write_report(self, Figures.checked(style))
        ownership.write_folder(folder, ownership.RESULTS, files, self.input_files)

    @property
    def figures(self) -> list[str]:
        """The names of the figures that these tables allow."""
        return list(find_plots(self))

    def figure(self, name: str, font_size: float = Figures().font_size) -> "Figure":
        """Draw one of `figures`, and return it as a new Matplotlib figure."""
        if name not in self.figures:
            raise InputError(
                f"There is no figure {name!r}. Choose from: {', '.join(self.figures)}."
            )
        return draw_figure(self, name, font_size)

    def caption(self, name: str) -> str:
        """Return the caption of one of `figures`."""
        return write_caption(self, name)

    def __getattr__(self, name: str) -> pd.DataFrame:
        """Return the table of that name, so that `results.rankings` works."""
        if name.startswith("_") or name not in self._names:
            raise AttributeError(f"Results has no table or attribute {name!r}.")
        return self.table(name)

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Restore pickled results, which may be of an earlier release, as `read` would."""
        vars(self).update(state, files=upgrade_tables(state["files"]), _tables={})

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self.tables]

    def __repr__(self) -> str:
        """Return the study's findings as text, followed by the names of its tables and figures."""
        lists = {"Tables": self.tables, "Figures": self.figures}
        lines = (fill(f"{title}: {', '.join(names)}", 100) for title, names in lists.items())
        return "\n".join([write_headline(self), *lines])


def read_result_files(paths: Sequence[Path]) -> Results:
    """Return the results that consist of just these files, upgraded if they are of an old release.

    The first of the `paths` must lie in the study's own folder.
    """
    files = {path.name: path.read_bytes() for path in paths}
    text = files.pop(METADATA_FILE, None)
    about = StudyMetadata.parse(text) if text else infer_metadata(paths[0].parent, files)
    return Results(about, upgrade_tables(files))
