"""The look that all figures share, and their files."""

import io
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from ..settings.config import Figures

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def draw(make: Callable[[], "Figure"], font_size: float) -> "Figure":
    """The figure in our style. Matplotlib makes ticks late, so it is laid out now."""
    with _styled(font_size):
        figure = make()
        figure.draw_without_rendering()
    return figure


def figure_files(figure: "Figure", name: str, style: Figures) -> dict[str, bytes]:
    """The content of its files by name, the same from run to run."""
    files = {}
    with _styled(style.font_size):
        for ending in ("png", "pdf") if style.pdf else ("png",):
            undated, content = {"CreationDate": None} if ending == "pdf" else {}, io.BytesIO()
            figure.savefig(content, format=ending, dpi=style.dpi, metadata=undated)
            figure.set_layout_engine("none")  # laying out once is enough
            files[f"{name}.{ending}"] = content.getvalue()
    return files


def _styled(size: float) -> Any:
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
        "lines.linewidth": 1.2,
        "lines.markersize": 4,
        "legend.frameon": False,
        "pdf.fonttype": 42,
        "text.parse_math": False,  # a gene or a file may have $ in its name
    }
    return matplotlib.style.context(["default", ours])
