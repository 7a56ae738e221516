"""The figure that compares the rankings of several datasets and panels."""

from collections.abc import Sequence
from functools import partial

from ..files import PathLike
from ..study.instances import Instance
from ..tables import read_tsv
from .rank_figures import rank_tables
from .style import Style


def draw_comparison(
    rankings: PathLike, methods: Sequence[Instance], style: Style, outputs: Sequence[PathLike]
) -> None:
    table = read_tsv(rankings)
    table["row"] = table["dataset"] + ", " + table["panel"]
    if "data" in table:
        table.loc[table["data"] == "simulated", "row"] += " (simulated)"
    plain = [method for method in methods if not method.informed]
    heading = "Rankings by dataset and panel, fixed settings."
    style.save(partial(rank_tables, table, plain, heading), "rankings", outputs)
