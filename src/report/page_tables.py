"""The tables of the page, as plain text. The template escapes them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import pandas as pd

from ..analyses.findings import KIND_TITLES, REGIME_TITLES, Findings
from ..analyses.measured import rows_where
from ..study.choice import SELECTIONS
from ..study.groups import MAIN_REGIMES
from .sentences import number, with_interval

MOST_ROWS = 200


@dataclass(frozen=True)
class Table:
    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[object]]


def plain(title: str, table: pd.DataFrame) -> Table:
    shown = table.drop(columns="data", errors="ignore").head(MOST_ROWS).astype(object)
    if len(table) > MOST_ROWS:
        title += f" (the first {MOST_ROWS} of {len(table):,})"
    rows = [[_cell(value) for value in row] for row in shown.itertuples(index=False)]
    return Table(title, [name.replace("_", " ") for name in shown.columns], rows)


def _cell(value: object) -> object:
    if isinstance(value, int | float) and not isinstance(value, bool) and not pd.isna(value):
        return f"{int(value):,}" if value == int(value) else number(value)
    return "" if pd.isna(value) else value


def rankings(results: Findings, table: pd.DataFrame, regimes: Iterable[str]) -> list[Table]:
    columns = ["Method", "Mean rank", "Error", "Error / control mean's", "Indefinite", "Note"]
    found = []
    for kind, title in KIND_TITLES.items():
        for regime in regimes:
            rows = rows_where(table, kind=kind, regime=regime).sort_values("rank", kind="stable")
            targets = rows["n_targets"].max()
            lines = [
                [
                    results.labels[row["method"]],
                    *(with_interval(row, value) for value in ("rank", "mse", "relative_mse")),
                    f"{row['indefinite_share']:.1%}" if row["indefinite_share"] > 0 else "",
                    _cell(row["note"]),
                ]
                for _, row in rows.iterrows()
                if targets
            ]
            found.append(
                Table(f"{title}, {REGIME_TITLES[regime]} ({targets} targets)", columns, lines)
            )
    return found


def verdicts_by_selection(results: Findings) -> Table:
    table = results.table("claims_by_selection")
    rows = [
        [own["kind"].iloc[0], own["statement"].iloc[0], *own["verdict"]]
        for _, own in table.groupby("claim", sort=False)
    ]
    columns = ["Kind", "Claim", "fixed", "cross_target", "oracle (sees the test shifts)"]
    return Table("The verdicts under each selection rule", columns, rows)


def chosen_settings(results: Findings) -> Table:
    table, rows = results.table("selected").dropna(subset="setting"), []
    table = table[table["regime"].isin(MAIN_REGIMES)]
    for (method, kind), own in table.groupby(["method", "kind"], sort=False):
        cells = []
        for selection in SELECTIONS:
            picks = rows_where(own, selection=selection)
            shares = picks["setting"].value_counts(normalize=True)
            cells.append(f"{shares.index[0]} ({shares.iloc[0]:.0%})" if len(picks) else "")
        tuned = own[own["selection"] != "fixed"]
        rows.append([results.labels[method], kind, *cells, f"{tuned['at_grid_edge'].mean():.0%}"])
    columns = ["Method", "Kind", *SELECTIONS, "At the grid's edge"]
    return Table("The most frequent choice of each rule, and its share", columns, rows)


def by_target(results: Findings) -> list[Table]:
    errors, tasks = results.table("targets"), results.table("tasks").sort_values("symbol")
    informed = (errors["selection"] == "informed") & (errors["extra_knowledge"] != "none")
    errors = errors[informed | (errors["selection"] == results.selection)]
    names, found = list(results.labels), []
    for kind, title in KIND_TITLES.items():
        for regime in MAIN_REGIMES:
            rows = rows_where(errors, kind=kind, regime=regime)
            mse = rows.pivot(index="target", columns="method", values="mse").reindex(columns=names)
            own = tasks[tasks["target"].isin(mse.index)]
            values = mse.loc[own["target"]].to_numpy()
            predictors = own["predictor_symbols"].str.replace(",", ", ")
            lines = [
                [symbol, genes, *map(number, row)]
                for symbol, genes, row in zip(own["symbol"], predictors, values, strict=True)
            ]
            columns = ["Target", "Predictors", *results.labels.values()]
            found.append(Table(f"{title}, {REGIME_TITLES[regime]}", columns, lines))
    return found


def statuses(results: Findings) -> Table:
    table = results.table("statuses")
    rows = [
        [
            name,
            ", ".join(
                f"{row['status']} {row['share']:.1%}"
                for _, row in rows_where(table, method=method).iterrows()
            ),
        ]
        for method, name in results.labels.items()
    ]
    return Table("Statuses at the fixed settings", ["Method", "Share of fits"], rows)
