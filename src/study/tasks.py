"""A task is a target with its predictors."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import pandas as pd

from ..errors import InputError
from ..files import PathLike, read_json, write_json
from ..tables import write_tsv
from .cells import PanelInfo
from .design import Design


@dataclass(frozen=True)
class Skipped:
    target: str
    item: str
    reason: str


def collect_tasks(
    name: str,
    info: PanelInfo,
    shards: Iterable[PathLike],
    design: Design,
    outputs: Mapping[str, PathLike],
) -> None:
    """Write the tasks that can run, with each one's whole order of candidates, and the rest."""
    orders = {target: order for shard in shards for target, order in read_json(shard).items()}
    tasks, skipped = {}, []
    for target, order in sorted(orders.items()):
        reasons = _obstacles(info, target, order, design)
        skipped += reasons
        if not any(reason.item == "task" for reason in reasons):
            tasks[target] = order
    if not tasks:
        raise InputError(_no_task(name, info, design, skipped))
    write_json(outputs["orders"], tasks)
    rows = [
        (target, ",".join(genes), info.symbols[target], ",".join(info.symbols[g] for g in genes))
        for target, genes in (
            (target, order[: design.predictors]) for target, order in tasks.items()
        )
    ]
    table = pd.DataFrame(rows, columns=["target", "predictors", "symbol", "predictor_symbols"])
    write_tsv(outputs["tasks"], table, info.simulated)
    table = pd.DataFrame(skipped, columns=["target", "item", "reason"])
    table.insert(1, "symbol", table["target"].map(info.symbols))
    write_tsv(outputs["skipped"], table, info.simulated)


def _obstacles(
    info: PanelInfo, target: str, order: list[str] | None, design: Design
) -> list[Skipped]:
    if order is None:
        return [Skipped(target, "task", "it is constant in the control cells")]
    if len(order) < design.predictors:
        reason = f"it has {len(order)} candidate predictors and needs {design.predictors}"
        return [Skipped(target, "task", reason)]
    labels = [info.own[gene] for gene in order[: design.predictors]]
    small = [
        Skipped(
            target,
            f"training on {info.labels[e]}",
            f"it has {info.sizes[e]} cells, and training_cells is {design.training_cells}",
        )
        for e in labels
        if info.sizes[e] < design.training_cells
    ]
    if len(small) == len(labels):
        reason = f"no predictor's perturbation has training_cells = {design.training_cells} cells"
        return [Skipped(target, "task", reason)]
    return small


def _no_task(name: str, info: PanelInfo, design: Design, skipped: list[Skipped]) -> str:
    usable = len(info.candidates)
    if usable > design.predictors and skipped:
        return (
            f"No gene of the panel {name!r} can be a target. "
            f"For {info.symbols[skipped[0].target]}, {skipped[0].reason}. "
            "Lower `training_cells`, or use another panel."
        )
    remedies = ["add genes that are perturbed"]
    if usable >= 2:
        remedies.append(f"set predictors={usable - 1}")
    if info.perturbed_genes > design.predictors:
        remedies.append(f"use panel=perturbed, which has {info.perturbed_genes:,} genes here")
    return (
        f"The panel {name!r} has too few usable genes: {usable} with a perturbation of their own, "
        f"where a target and {design.predictors} predictors need {design.predictors + 1}. "
        f"To go on, {', or '.join(remedies)}."
    )
