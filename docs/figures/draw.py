"""Draw the manual's pictures: `uv run python docs/figures/draw.py [RESULTS]`.

`idea.png` is simulated here. The others come from RESULTS, a folder of the workflow's finished
results, and each is skipped if that folder lacks what it needs.
"""

import argparse
import io
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from PIL import Image

from robid import Results
from robid.analyses.shared.drawing import make_figure
from robid.methods import OLS, RobID
from robid.report.figures import render_figure
from robid.report.theory_figures import METHOD_STYLES
from robid.settings.config import Figures
from robid.theory import LinearModel, Shift

HERE = Path(__file__).parent
RPE1_STUDY = "rpe1_small/drig10"
RPE1_FIGURES = ("curves", "planted")
COPIES = {"benchmark": "comparison/ratios.png", "theory": "theory/figures/strength.png"}

GREY, TRAINING, SEEN, UNSEEN = "#666666", "#332288", "#009E73", "#B8508A"
# The columns are gene A, gene B and the predicted gene. Gene B has no effect, but is confounded.
MODEL = LinearModel([0.3, 0], np.array([[1, 0, 0], [0, 1, 0.6], [0, 0.6, 0.8]]) * 0.3)
TRAINING_SHIFTS = ([-3, 0], [-5.2, 0])
SEEN_SHIFT, UNSEEN_SHIFT = [-9, 0], [0, -6]
MAX_EFFECT = 0.6  # of gene B, which is Rob-ID's C_ker
N_CELLS = 150


def draw_idea() -> Figure:
    """Draw the two kinds of test shift, and beside them why a new direction is the hard one."""
    rng = np.random.default_rng(0)
    shifts = [[0, 0], *TRAINING_SHIFTS, SEEN_SHIFT, UNSEEN_SHIFT]
    *training, seen, unseen = (MODEL.sample(N_CELLS, rng, Shift(shift)) for shift in shifts)
    figure, [[left, right]] = make_figure(1, 2, 4.1, "Simulated illustration", width=9.6)
    draw_shifts(left, training, seen, unseen)
    draw_possible_effects(right, training, unseen)
    figure.get_layout_engine().set(w_pad=2.5)
    for axes in (left, right):
        axes.set(xticks=[], yticks=[])
    return figure


def draw_shifts(
    axes: Axes, training: list[np.ndarray], seen: np.ndarray, unseen: np.ndarray
) -> None:
    """Draw the training and test cells in the plane of the two predictor genes."""
    controls, *knock_downs = training
    draw_cells(axes, controls[:, :2], GREY)
    draw_cells(axes, np.vstack(knock_downs)[:, :2], TRAINING)
    draw_cells(axes, seen[:, :2], SEEN)
    draw_cells(axes, unseen[:, :2], UNSEEN)
    draw_arrow(axes, SEEN_SHIFT, SEEN, "--")
    draw_arrow(axes, UNSEEN_SHIFT, UNSEEN, "--")
    for shift in TRAINING_SHIFTS:
        draw_arrow(axes, shift, TRAINING, "-")
    axes.text(0.3, 1.7, "Control\ncells", color=GREY, ha="center")
    axes.text(-4.2, 1.7, "Training: gene A\nknocked down", color=TRAINING, ha="center")
    label_test(axes, -10.6, -2.5, "Identifiable test", "a direction that\ntraining showed", SEEN)
    meaning = "a new direction:\ngene B knocked down"
    label_test(axes, -8.2, -5.7, "Non-identifiable test", meaning, UNSEEN)
    axes.set_title("A test can go where training never did", weight="bold")
    axes.set(xlim=(-11, 2), ylim=(-8, 3.4))
    axes.set(xlabel="Expression of predictor gene A →", ylabel="Expression of predictor gene B →")


def draw_possible_effects(axes: Axes, training: list[np.ndarray], unseen: np.ndarray) -> None:
    """Draw where three effects of gene B would put the test cells, and two methods' predictions.

    Other confounding makes up for each effect, so all three give the very same training cells.
    """
    draw_cells(axes, training[0][:, 1:], GREY)
    axes.text(0.8, 1.7, "Control\ncells", color=GREY, ha="center")
    knock_down = UNSEEN_SHIFT[1]
    for effect, outcome in ((-MAX_EFFECT, "up?"), (0, "same?"), (MAX_EFFECT, "down?")):
        draw_cells(axes, unseen[:, 1:] + [0, effect * knock_down], UNSEEN)
        axes.text(-7.6, effect * knock_down, outcome, color=UNSEEN, ha="right", va="center")
    note = "If gene B is knocked down, the training\ndata fit all three outcomes equally well"
    axes.text(-9.2, 7.2, note, color=UNSEEN, va="top")

    cells, labels = np.vstack(training), np.repeat(range(len(training)), N_CELLS)
    methods = {
        "ols": (OLS(), "Least squares bets\non the correlation", (-3.9, -4.4)),
        "rob_id": (RobID(c_ker=MAX_EFFECT), "Rob-ID guards\nagainst the\nworst case", (-4.4, 0.4)),
    }
    for name, (method, text, place) in methods.items():
        slope = method.fit(cells[:, :2], cells[:, 2], environment=labels, reference=0).coef_[1]
        colour, ends = METHOD_STYLES[name]["color"], np.array([knock_down, 1.2])
        axes.plot(ends, slope * ends, color=colour, lw=2.5, marker="o", ms=8, markevery=[0])
        axes.text(*place, text, color=colour, weight="bold")
    axes.set_title("There, training cannot tell the outcome", weight="bold")
    axes.set(xlim=(-9.5, 2), ylim=(-5.6, 7.5))
    axes.set(xlabel="Expression of predictor gene B →", ylabel="Expression of the predicted gene →")


def draw_cells(axes: Axes, points: np.ndarray, colour: str) -> None:
    """Draw a dot for each cell."""
    axes.scatter(*points.T, s=9, color=colour, alpha=0.3, linewidths=0)


def draw_arrow(axes: Axes, shift: list[float], colour: str, dash: str) -> None:
    """Draw an arrow from the control mean along a shift."""
    arrow = {"arrowstyle": "-|>", "color": colour, "lw": 2, "ls": dash, "mutation_scale": 20}
    axes.annotate("", shift, (0, 0), arrowprops=arrow)


def label_test(axes: Axes, x: float, y: float, name: str, meaning: str, colour: str) -> None:
    """Write a test shift's name in bold, with its meaning below."""
    axes.text(x, y, name, color=colour, weight="bold")
    axes.text(x, y - 0.2, meaning, color=colour, va="top")


def render_png(draw: Callable[[], Figure], **style: float) -> bytes:
    """Return the figure as a PNG in robid's style."""
    return render_figure(draw, "figure", Figures.checked(style | {"pdf": False}))["figure.png"]


def reduce_colours(png: bytes) -> bytes:
    """Return the picture in 256 colours, which makes its file much smaller."""
    image, smaller = Image.open(io.BytesIO(png)).convert("RGB"), io.BytesIO()
    image.quantize(method=Image.Quantize.MAXCOVERAGE).save(smaller, "png", optimize=True)
    return smaller.getvalue()


def save(name: str, png: bytes) -> None:
    """Write a picture beside this script, compressed as far as it can be without loss."""
    path = HERE / f"{name}.png"
    Image.open(io.BytesIO(png)).save(path, optimize=True)
    print(f"Drew {path.name} ({path.stat().st_size // 1000} kB).")


def redraw_results(folder: Path) -> None:
    """Redraw each picture that comes from results, or say what the folder lacks for it."""
    study = folder / RPE1_STUDY
    results = Results.read(study) if (study / "rankings.tsv").exists() else None
    for name in RPE1_FIGURES:
        if results and name in results.figures:
            save(f"rpe1_{name}", render_png(partial(results.figure, name)))
        else:
            print(f"Skipped rpe1_{name}.png: {study} has no results for it.")
    for name, file in COPIES.items():
        if (folder / file).exists():
            save(name, (folder / file).read_bytes())
        else:
            print(f"Skipped {name}.png: there is no {folder / file}.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", nargs="?", type=Path, default=Path("results"))
    folder = parser.parse_args().results
    save("idea", reduce_colours(render_png(draw_idea, font_size=12, dpi=160)))
    redraw_results(folder)
