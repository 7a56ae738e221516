"""List the tasks that a study can run. A task is a target with its predictors."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TypeVar

from ..errors import InputError
from ..panels.entry import MAX_PANEL_GENES
from ..settings.study import Design
from .cells import MIN_CONTROLS_PER_BATCH, Cells
from .draws import MIN_TRAINING_CELLS, min_training_cells, pick_targets, wanted_labels
from .training_cells import TRAINING_CELL_LEVELS, choose_training_cells

SomeDesign = TypeVar("SomeDesign", bound=Design)
# Each target's candidate predictors, the best first. A constant target has None.
Orders = Mapping[str, list[str] | None]
AIMED_AT = "every perturbation in train_on aims at it"
# What can be skipped, as the `item` in skipped.tsv. A perturbation's label follows `TRAINING_ON`.
TASK, CELLS, TRAINING_ON = "task", "cells", "training on "


@dataclass(frozen=True)
class Skipped:
    """A row of skipped.tsv: an `item` that was left out for a `target`, or for all if that is "".

    The item is the whole task, the training on one perturbation, or some cells.
    """

    target: str
    item: str
    reason: str


@dataclass(frozen=True)
class Tasks:
    """The tasks of a study.

    `orders` has the candidate predictors of each target that can run, the best first. The slow
    parts of a study run only on the targets in `sample`. `training_cells` is the design's, or the
    number that was chosen for "auto".
    """

    orders: dict[str, list[str]]
    sample: set[str]
    skipped: list[Skipped]
    training_cells: int | str

    @property
    def sampled(self) -> dict[str, list[str]]:
        """Each sampled target's candidate predictors, the best first."""
        return {target: order for target, order in self.orders.items() if target in self.sample}

    def fill_in_training_cells(self, design: SomeDesign) -> SomeDesign:
        """Return the settings with the chosen number in place of `training_cells: auto`."""
        return design.model_copy(update={"training_cells": self.training_cells})


def list_tasks(cells: Cells, orders: Orders, design: Design) -> Tasks:
    """Return the tasks that can run under the design, with the reasons why others cannot.

    It also chooses the number for `training_cells: auto`. If no task can run, it raises an error.
    """
    if design.training_cells == "auto":
        fewest = design.model_copy(update={"training_cells": TRAINING_CELL_LEVELS[0]})
        count = choose_training_cells(cells, list_tasks(cells, orders, fewest).orders, fewest)
        design = design.model_copy(update={"training_cells": count})
    usable = {}
    skipped = []
    adjusted = cells.view(design.scale, design.adjust)
    for target, order in sorted(orders.items()):
        reasons = _list_skipped(adjusted, target, order, design)
        skipped += reasons
        if order and not any(reason.item == TASK for reason in reasons):
            usable[target] = order
    if not usable:
        raise InputError(_explain_no_task(adjusted, orders, design, skipped))
    if left_out := sum(cells.perturbations.sizes) - sum(adjusted.perturbations.sizes):
        reason = (
            f"{left_out:,} cells are left out, as their batch has under "
            f"{MIN_CONTROLS_PER_BATCH} controls"
        )
        skipped.append(Skipped("", CELLS, reason))
    sample = pick_targets(usable, design.sample_targets, design.seed)
    return Tasks(usable, sample, skipped, design.training_cells)


def _list_skipped(
    cells: Cells, target: str, order: list[str] | None, design: Design
) -> list[Skipped]:
    """Return what is left out for a target: its task, or perturbations too small to train on."""
    if order is None:
        return [Skipped(target, TASK, "it is constant in the control cells")]
    if len(order) < design.predictors:
        reason = f"it has {len(order)} candidate predictors and needs {design.predictors}"
        return [Skipped(target, TASK, reason)]
    perturbations = cells.perturbations
    needed = min_training_cells(design)
    if not (labels := wanted_labels(cells, [*order[: design.predictors], target], design.train_on)):
        return [Skipped(target, TASK, AIMED_AT)]
    small = [
        Skipped(
            target,
            TRAINING_ON + perturbations.labels[e],
            f"it has {perturbations.sizes[e]} cells, and training_cells is {design.training_cells}",
        )
        for e in labels
        if perturbations.sizes[e] < needed
    ]
    if len(small) == len(labels):
        which = (
            "predictor's perturbation"
            if isinstance(design.train_on, str)
            else "perturbation in train_on"
        )
        return [Skipped(target, TASK, f"no {which} has training_cells = {needed} cells"), *small]
    return small


def _explain_no_task(cells: Cells, orders: Orders, design: Design, skipped: list[Skipped]) -> str:
    """Return the message for a panel in which no task can run, with what would help.

    It is about the target that came closest to running, so that its remedy is all that is needed.
    """
    panel = cells.panel
    varying = {target: order for target, order in sorted(orders.items()) if order is not None}
    most = max(map(len, varying.values()), default=0)
    if most < design.predictors and (varying or not orders):
        return _explain_too_few_genes(cells, design, most)
    sizes = cells.perturbations.sizes
    largest = {}  # the cells of the largest perturbation that each target could be trained on
    for target, order in varying.items():
        if len(order) >= design.predictors:
            labels = wanted_labels(cells, [*order[: design.predictors], target], design.train_on)
            largest[target] = max((sizes[e] for e in labels), default=0)
    target = max(largest, key=largest.__getitem__, default=min(orders))
    if largest.get(target, 0) >= MIN_TRAINING_CELLS:
        remedy = f"Set training_cells={largest[target]}, or a lower number"
    elif largest and not isinstance(design.train_on, str):
        remedy = "Name other perturbations in `train_on`"
    else:
        remedy = "Use a panel with other genes"
    reason = next(row.reason for row in skipped if row.target == target)
    return (
        f"No gene of the panel {panel.name!r} can be predicted. For {panel.symbols[target]}, "
        f"{reason}. {remedy}."
    )


def _explain_too_few_genes(cells: Cells, design: Design, most: int) -> str:
    """Return the message for a panel whose targets have `most` candidate predictors at best."""
    panel = cells.panel
    perturbed = panel.perturbed_in_screen
    remedies = [f"set predictors={most}"] if most else []
    if perturbed > max(design.predictors, len(panel.candidates)):
        larger = "perturbed" if perturbed <= MAX_PANEL_GENES else "most_expressed_100"
        remedies += [
            f"add some of the screen's {perturbed:,} perturbed genes",
            f"use panel={larger}",
        ]
    to_go_on = f"To go on, {', or '.join(remedies)}. " if remedies else ""
    return (
        f"The panel {panel.name!r} has too few usable genes: {len(panel.candidates)} with a "
        f"perturbation of their own, where a predicted gene needs {design.predictors} others as "
        f"its predictors. {to_go_on}To predict from genes that are not perturbed, use "
        "`robid.fit_model`."
    )
