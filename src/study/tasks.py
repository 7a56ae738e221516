"""A task is a target with its predictors."""

from collections.abc import Mapping
from dataclasses import dataclass

from ..errors import InputError
from ..settings.study import Design
from .cells import Cells
from .seeds import sample_of

# Each target's candidate predictors, the best first. A constant target has None.
Orders = Mapping[str, list[str] | None]


@dataclass(frozen=True)
class Skipped:
    target: str
    item: str
    reason: str


@dataclass(frozen=True)
class Tasks:
    """The `orders` of the targets that can run, the `sample` of them that slow parts keep to,
    and what was skipped."""

    orders: dict[str, list[str]]
    sample: set[str]
    skipped: list[Skipped]

    @property
    def sampled(self) -> dict[str, list[str]]:
        return {target: order for target, order in self.orders.items() if target in self.sample}


def list_tasks(cells: Cells, orders: Orders, design: Design) -> Tasks:
    usable, skipped = {}, []
    for target, order in sorted(orders.items()):
        reasons = _obstacles(cells, target, order, design)
        skipped += reasons
        if order and not any(reason.item == "task" for reason in reasons):
            usable[target] = order
    if not usable:
        raise InputError(_no_task(cells, design, skipped))
    return Tasks(usable, sample_of(usable, design.sample_targets, design.seed), skipped)


def _obstacles(cells: Cells, target: str, order: list[str] | None, design: Design) -> list[Skipped]:
    if order is None:
        return [Skipped(target, "task", "it is constant in the control cells")]
    if len(order) < design.predictors:
        reason = f"it has {len(order)} candidate predictors and needs {design.predictors}"
        return [Skipped(target, "task", reason)]
    known = cells.perturbations
    labels = [known.own[gene] for gene in order[: design.predictors]]
    small = [
        Skipped(
            target,
            f"training on {known.labels[e]}",
            f"it has {known.sizes[e]} cells, and training_cells is {design.training_cells}",
        )
        for e in labels
        if known.sizes[e] < design.training_cells
    ]
    if len(small) == len(labels):
        reason = f"no predictor's perturbation has training_cells = {design.training_cells} cells"
        return [Skipped(target, "task", reason)]
    return small


def _no_task(cells: Cells, design: Design, skipped: list[Skipped]) -> str:
    panel, usable = cells.panel, len(cells.panel.candidates)
    if usable > design.predictors and skipped:
        return (
            f"No gene of the panel {panel.name!r} can be a target. "
            f"For {panel.symbols[skipped[0].target]}, {skipped[0].reason}. "
            "Lower `training_cells`, or use another panel."
        )
    remedies = ["add genes that are perturbed"]
    if usable >= 2:
        remedies.append(f"set predictors={usable - 1}")
    if panel.perturbed_in_screen > design.predictors:
        remedies.append(f"use panel=perturbed, which has {panel.perturbed_in_screen:,} genes here")
    return (
        f"The panel {panel.name!r} has too few usable genes: {usable} with a perturbation of their "
        f"own, where a target and {design.predictors} predictors need {design.predictors + 1}. "
        f"To go on, {', or '.join(remedies)}."
    )
