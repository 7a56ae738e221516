"""The look that all figures share, and their files."""

import io
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from ..settings.config import Figures

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def figure_files(draw: Callable[[], "Figure"], name: str, style: Figures) -> dict[str, bytes]:
    """Draw a figure once, and return the content of its files, the same from run to run."""
    from matplotlib.backends.backend_agg import FigureCanvasAgg

    files = {}
    with styled(style.font_size), _without_shaping_tables():
        figure = draw()
        figure.set_dpi(style.dpi)
        FigureCanvasAgg(figure)  # the layout and the PNG then measure each text once
        figure.get_layout_engine().execute(figure)  # type: ignore[union-attr]
        figure.set_layout_engine(None)
        for ending in ("png", "pdf") if style.pdf else ("png",):
            undated, content = {"CreationDate": None} if ending == "pdf" else {}, io.BytesIO()
            figure.savefig(content, format=ending, dpi=style.dpi, metadata=undated)
            files[f"{name}.{ending}"] = content.getvalue()
    return files


@contextmanager
def _without_shaping_tables() -> Iterator[None]:
    """A PDF's text is already shaped, yet cutting a font's tables for that down to the glyphs in
    use takes a sixth of a figure's time. Should fontTools rename this list, only speed is lost."""
    from fontTools.subset import Options

    dropped = getattr(Options, "_drop_tables_default", [])
    usual = len(dropped)
    dropped += ["GDEF", "GPOS", "GSUB", "MATH"]
    try:
        yield
    finally:
        del dropped[usual:]


def styled(size: float) -> Any:
    """Matplotlib's defaults, and not the user's, with ours on top."""
    import matplotlib.style

    large = ("font.size", "axes.titlesize", "axes.labelsize", "figure.labelsize")
    small = ("xtick.labelsize", "ytick.labelsize", "legend.fontsize")
    ours = {
        **dict.fromkeys(large, size),
        **dict.fromkeys(small, size - 1),
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.axisbelow": True,
        "axes.titley": 1,  # which spares the search for a free place, each time it is drawn
        "lines.linewidth": 1.2,
        "lines.markersize": 4,
        "legend.frameon": False,
        "pdf.fonttype": 42,
        "text.parse_math": False,  # a gene or a file may have $ in its name
    }
    return matplotlib.style.context(["default", ours])
