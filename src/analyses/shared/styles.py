"""The colour, marker and dash by which a reader recognises a method in every figure."""

from collections.abc import Sequence
from itertools import cycle

from ...methods.registry import ConfiguredMethod
from .drawing import PlotStyles
from .result_tables import ResultTables

# Colour, marker and dash. Built-in methods have the Okabe-Ito colours, and others these of Tol's.
# Marker and dash tell the methods apart without colour too.
SPARE_STYLES = (
    ("#999933", "<", "-"),
    ("#AA4499", ">", "--"),
    ("#44AA99", "H", "-."),
    ("#777777", "d", "-"),
    ("#661100", "8", "--"),
)


def assign_styles(methods: Sequence[ConfiguredMethod]) -> PlotStyles:
    """Return Matplotlib's keywords (colour, marker, dash and label) for each method, by its name.

    A built-in method has a style of its own. Other methods take the `SPARE_STYLES` in turn.
    """
    spare = cycle(SPARE_STYLES)
    styles = {}
    for method in methods:
        built_in = method.description.look if method.name == method.method else None
        colour, marker, dash = built_in or next(spare)
        styles[method.name] = {"color": colour, "marker": marker, "ls": dash, "label": method.label}
        if method.name == "drig":  # it often lies right on top of anchor regression
            styles[method.name]["markerfacecolor"] = "none"
    return styles


def get_styles(results: ResultTables, methods: Sequence[ConfiguredMethod]) -> PlotStyles:
    """Return the plot styles of some of a study's methods, by name.

    Styles are assigned among all of the study's methods, so that a method looks the same in every
    figure, whichever others are shown with it.
    """
    styles = assign_styles(results.about.methods)
    return {method.name: styles[method.name] for method in methods}
