"""The summary stage: join the shards into the panel's result tables."""

import logging
from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from ..files import PathLike
from ..methods.result import Status
from ..tables import read_tsv, write_parquet, write_tsv
from ..text import listing
from . import rankings
from .cells import PanelInfo
from .claims import claims
from .instances import SELECTIONS, Instance, roles
from .rank import COLUMNS, FAILED_IN_GRID, INFORMED

log = logging.getLogger(__name__)


def summarise(
    info: PanelInfo,
    inputs: Mapping[str, Any],
    methods: Sequence[Instance],
    selection: str,
    unseen_shares: Sequence[float],
    outputs: Mapping[str, PathLike],
) -> None:
    """`selection` is the rule on which the claims and the curves rest."""
    shards = {name: _join(inputs[name]) for name in COLUMNS}
    errors, statuses = shards["errors"], shards["statuses"]
    no_span_share = float((read_tsv(inputs["draws"])["span_rank"] == 0).mean())
    missing = statuses["status"].isin([Status.FAILED.label, Status.SKIPPED.label])
    failures = statuses[missing | (statuses["status"] == FAILED_IN_GRID)]
    unranked = {name: _unranked(rows, info) for name, rows in statuses[missing].groupby("method")}
    for method, reason in unranked.items():
        log.warning("The method %s is %s", method, reason)

    def under(rule: str, table: pd.DataFrame) -> pd.DataFrame:
        return table[table["selection"] == rule]

    def ranking(rule: str) -> pd.DataFrame:
        knows = {m.name: m.knows for m in methods if rule == INFORMED or not m.informed}
        table = rankings.ranking(under(rule, errors), list(knows), unranked)
        return table.assign(
            no_span_share=no_span_share,
            selection="fixed" if rule == INFORMED else rule,
            extra_knowledge=table["method"].map(knows).replace("nothing", "none"),
        )

    ranked = {rule: ranking(rule) for rule in SELECTIONS}
    verdicts = {
        rule: claims(under(rule, errors), roles(methods), no_span_share).assign(selection=rule)
        for rule in SELECTIONS
    }
    tables = {
        "rankings": ranked["fixed"],
        "informed": ranking(INFORMED),
        "rankings_by_selection": pd.concat(ranked.values()),
        "claims": verdicts[selection],
        "claims_by_selection": pd.concat(verdicts.values()),
        "curves": rankings.curves(under(selection, shards["curves"]), unseen_shares).assign(
            selection=selection
        ),
        "by_overlap": rankings.by_overlap(under(selection, shards["by_overlap"])).assign(
            selection=selection
        ),
        "targets": _with_symbols(_marking_knowledge(errors, methods), info),
        "statuses": _marking_knowledge(_status_shares(statuses), methods),
        "failures": _with_symbols(failures, info),
    }
    for name, table in tables.items():
        write_tsv(outputs[name], table, info.simulated)
    write_parquet(outputs["coefficients"], shards["coefficients"], info.simulated)


def _unranked(failures: pd.DataFrame, info: PanelInfo) -> str:
    first, targets = failures.iloc[0], listing(failures["target"].map(info.symbols), 4)
    return f"unranked: {first['status']} on {targets} ({first['message']})"


def _join(paths: Sequence[PathLike]) -> pd.DataFrame:
    """The shards' rows in the order of the targets, whatever the sharding was."""
    parts = [pd.read_parquet(path) for path in paths]
    table = pd.concat([part for part in parts if len(part)] or parts[:1])
    return table.sort_values("target", kind="stable", ignore_index=True)


def _with_symbols(table: pd.DataFrame, info: PanelInfo) -> pd.DataFrame:
    named = table.assign(symbol=table["target"].map(info.symbols))
    return named[["target", "symbol", *table.columns.drop("target")]]


def _marking_knowledge(table: pd.DataFrame, methods: Sequence[Instance]) -> pd.DataFrame:
    knows = {method.name: method.knows if method.informed else "none" for method in methods}
    return table.assign(extra_knowledge=table["method"].map(knows))


def _status_shares(statuses: pd.DataFrame) -> pd.DataFrame:
    attempted = statuses[~statuses["status"].isin([Status.NOT_SAMPLED.label, FAILED_IN_GRID])]
    table = attempted.groupby(["method", "status"], sort=False)["n_fits"].sum().reset_index()
    return table.assign(share=table["n_fits"] / table.groupby("method")["n_fits"].transform("sum"))
