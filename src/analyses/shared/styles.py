"""The colour, marker and dash by which a reader recognises a method in every figure."""

from collections.abc import Sequence
from itertools import cycle

from ...methods.registry import ConfiguredMethod
from .drawing import Looks
from .result_tables import ResultTables

# Built-in methods have the Okabe-Ito colours, and others Tol's. Marker and dash repeat the colour.
SPARE_STYLES = (
    ("#999933", "<", "-"),
    ("#AA4499", ">", "--"),
    ("#44AA99", "H", "-."),
    ("#777777", "d", "-"),
    ("#661100", "8", "--"),
)


def assign_styles(methods: Sequence[ConfiguredMethod]) -> Looks:
    """Matplotlib's keywords for each method, by its name."""
    spare = cycle(SPARE_STYLES)
    styles = {}
    for method in methods:
        built_in = method.description.look if method.name == method.method else None
        colour, marker, dash = built_in or next(spare)
        styles[method.name] = {"color": colour, "marker": marker, "ls": dash, "label": method.label}
        if method.name == "drig":  # it often lies right on top of anchor regression
            styles[method.name]["markerfacecolor"] = "none"
    return styles


def get_styles(results: ResultTables, methods: Sequence[ConfiguredMethod]) -> Looks:
    """The looks of these methods. Each is the same in every figure, whichever are beside it."""
    styles = assign_styles(results.about.methods)
    return {method.name: styles[method.name] for method in methods}
