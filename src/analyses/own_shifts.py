"""How far does each perturbation move its own gene, and which ones are weak?

This reads `labels.tsv`, whose shifts are from before any filter. The knock-down filter picks the
cells in which the gene is low, so after it even a guide that does nothing would look strong.
"""

import numpy as np
import pandas as pd

from ..screens.read.genes import ENSEMBL
from .shared.drawing import Axes, Figure, PlotStyles, add_legend, annotate_empty, make_figure
from .shared.ranges import spread_over_line
from .shared.result_tables import ResultTables
from .shared.section import Plot, Section
from .shared.words import join_names

# In standard deviations of the controls. A test has 80 % power for such a shift at 32 cells.
MAX_WEAK_SHIFT = 0.5
Z_95 = 1.96
MAX_NAMES = 25  # on one axis
MAX_NAME_LENGTH = 28
VERDICT_STYLES: PlotStyles = {
    "clear": {"color": "#0072B2", "marker": "o", "ls": "", "label": "Not weak"},
    "undecided": {"color": "#888888", "marker": "s", "ls": "", "label": "Too close to call"},
    "weak": {"color": "#D55E00", "marker": "D", "ls": "", "label": "Weak"},
}


def judge_own_shifts(results: ResultTables) -> pd.DataFrame:
    """Return how far each perturbation shifts its own gene, and whether that is weak.

    The table has the columns `name`, `gene`, `n_cells`, `shift`, its interval from `low` to `high`,
    and a `verdict`: "weak", "clear" or "undecided". Perturbations without a known shift are left
    out. The interval assumes that the cells vary as the controls do, which they would under a
    perturbation that does nothing.
    """
    labels = results.table("labels")
    table = (
        results.table("labels", role="perturbation")
        .dropna(subset="own_shift_sd")
        .groupby("perturbation")  # several labels may have become one perturbation
        .agg(gene=("genes", "first"), n_cells=("n_cells", "sum"), shift=("own_shift_sd", "first"))
        .astype({"gene": str, "shift": float})
    )
    symbols = results.table("tasks").set_index("target")["symbol"]
    table["gene"] = [symbols.get(gene, gene) for gene in table["gene"]]
    table["name"] = list(map(_name_with_gene, table.index, table["gene"]))
    controls = labels["n_cells"][labels["role"] == "control"].sum()
    margin = Z_95 * np.sqrt(1 / table["n_cells"] + 1 / controls)
    size = table["shift"].abs()
    is_weak, is_clear = size + margin < MAX_WEAK_SHIFT, size - margin > MAX_WEAK_SHIFT
    verdict = np.select([is_weak, is_clear], ["weak", "clear"], "undecided")
    return table.assign(low=table["shift"] - margin, high=table["shift"] + margin, verdict=verdict)


def _name_with_gene(perturbation: str, gene: str) -> str:
    """Return a name for the perturbation that shows its gene, such as "ACTB: sg7".

    An Ensembl id in the label is replaced by `gene`. If the label still lacks it, it is put first.
    """
    name = ENSEMBL.sub(lambda _: gene, perturbation)
    return name if gene.lower() in name.lower() else f"{gene}: {name}"


def draw_own_shifts(results: ResultTables) -> Figure:
    """Draw each perturbation's shift of its own gene, and name the weak ones in a second panel."""
    table = judge_own_shifts(results)
    if table.empty:
        figure, [[axes]] = make_figure(1, 1, 0.8, results.mark())
        axes.set_axis_off()
        annotate_empty(axes, "no perturbation has a known shift of its own gene")
        return figure
    weak = table[table["verdict"] == "weak"].sort_values("shift", key=abs, kind="stable")
    genes = table["gene"].nunique()
    # Where each has a row of its own with its name, a second panel would only repeat them.
    names_apart = len(weak) > 0 and (genes > MAX_NAMES or genes < len(table))
    rows = min(max(genes, len(weak), len(table) / 2, 4), MAX_NAMES)
    figure, [panels] = make_figure(1, 1 + names_apart, 1.2 + 0.17 * rows, results.mark())
    _draw_by_gene(panels[0], table)
    if names_apart:
        _draw_weakest(panels[1], weak)
    add_legend(figure, VERDICT_STYLES)
    return figure


def _draw_by_gene(axes: Axes, table: pd.DataFrame) -> None:
    """Draw the shifts with a row for each perturbed gene, in the order of the genes' mean shifts.

    Perturbations of the same gene share its row. Genes are named only if there are few.
    """
    table = table.sort_values("shift", kind="stable")
    genes = table.groupby("gene")["shift"].mean().sort_values(kind="stable").index
    _draw_shifts(
        axes, table, genes.get_indexer(table["gene"]) + spread_over_line(table, "gene").to_numpy()
    )
    axes.set(ylim=(len(genes) - 0.5, -0.5), title=f"All {len(table):,}, by gene")
    if len(genes) > MAX_NAMES:
        axes.set(yticks=[], ylabel=f"{len(genes):,} genes, in order")
        axes.set_ylim(1.02 * len(genes), -0.02 * len(genes) - 1)
        return
    axes.set_yticks(range(len(genes)), list(map(_shorten, genes)))
    if len(genes) < len(table):
        between = np.arange(1, len(genes)) - 0.5
        axes.hlines(between, 0, 1, transform=axes.get_yaxis_transform(), color="0.85", lw=0.5)


def _draw_weakest(axes: Axes, weak: pd.DataFrame) -> None:
    """Draw the first `MAX_NAMES` of the `weak` perturbations, each with its name and its cells."""
    shown = weak.head(MAX_NAMES)
    _draw_shifts(axes, shown, np.arange(len(shown)))
    names = [f"{_shorten(row.name)} ({row.n_cells:,})" for row in shown.itertuples()]
    axes.set_yticks(range(len(shown)), names)
    which = f"{len(shown)} weakest of {len(weak):,}" if len(shown) < len(weak) else "The weak ones"
    axes.set(ylim=(len(shown) - 0.5, -0.5), title=f"{which} (cells)")


def _draw_shifts(axes: Axes, table: pd.DataFrame, places: np.ndarray) -> None:
    """Draw each shift with its interval at the heights `places`, coloured by its verdict."""
    axes.axvspan(-MAX_WEAK_SHIFT, MAX_WEAK_SHIFT, color="0.94", linewidth=0, zorder=0)
    axes.axvline(0, color="0.4", linewidth=0.6)
    size, width = (3.5, 0.8) if len(table) <= 4 * MAX_NAMES else (1.5, 0.2)
    for verdict, style in VERDICT_STYLES.items():
        chosen = (table["verdict"] == verdict).to_numpy()
        rows = table[chosen]
        axes.hlines(places[chosen], rows["low"], rows["high"], color=style["color"], lw=width)
        axes.plot(rows["shift"], places[chosen], markersize=size, **style)
    axes.set_xlabel("Shift of its own gene (control SDs)")


def _shorten(name: str) -> str:
    """Return the name, with its middle replaced by "…" if it is too long.

    The end is kept, because the guides of one gene may differ only there.
    """
    half = MAX_NAME_LENGTH // 2
    return name if len(name) <= MAX_NAME_LENGTH else f"{name[:half]}…{name[1 - half :]}"


def _write_caption(results: ResultTables) -> str:
    """Return the figure's caption, which says how many perturbations it cannot show."""
    labels = results.table("labels", role="perturbation")
    cells = "before robid's filters"
    # A study of any release has this note if its screen is of the first one, which kept only the
    # cells that passed the filters.
    if labels["note"].notna().any():
        cells = "after the filters, which may flatter them"
    text = (
        f"Mean shifts {cells}, with 95% intervals from the controls' spread. A weak one's interval "
        f"lies within {MAX_WEAK_SHIFT:g} SD (grey), a shift that takes over 30 cells to detect."
    )
    if others := labels["perturbation"].nunique() - len(judge_own_shifts(results)):
        text += f" Not shown: {others:,} that aim at no single measured, varying gene."
    return text


def section(results: ResultTables) -> Section | None:
    """Return the page's section that counts the weak and the clear perturbations."""
    if "labels" not in results.tables:
        return None
    table = judge_own_shifts(results)
    title = "How far perturbations move their own gene"
    if table.empty:
        return Section(title, figures=["own_shifts"], folded=True)
    clear = table["shift"][table["verdict"] == "clear"]
    lowered, raised = (clear < 0).sum(), (clear > 0).sum()
    weak, undecided = ((table["verdict"] == verdict).sum() for verdict in ("weak", "undecided"))
    if len(table) in (lowered, raised):
        verb = "lower" if lowered else "raise"
        text = f"All {len(table):,} perturbations clearly {verb} the gene that they aim at."
    else:
        counts = {"clearly lower": lowered, "clearly higher": raised, "barely changed": weak}
        counts["too close to call"] = undecided
        cases = join_names([f"{verdict} for {n:,}" for verdict, n in counts.items() if n])
        text = f"Of {len(table):,} perturbations, the gene that they aim at is {cases}."
    lowers_genes = table["shift"].median() < 0 and "gene" not in results.about.terms
    if weak and lowers_genes:
        text += (
            " A weak one may still work: a knock-out can leave the transcript alone, and a rarely "
            "detected gene has little room to fall."
        )
    return Section(title, [text], figures=["own_shifts"])


FIGURES = {
    "own_shifts": Plot(
        "Shifts of the perturbed genes", "labels", draw_own_shifts, _write_caption, settings="any"
    ),
}
