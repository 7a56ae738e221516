"""The settings that decide a study's numbers, grouped by the first stage that reads them."""

import re
from collections.abc import Iterable
from dataclasses import replace
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import BeforeValidator, Field, model_validator

from ..methods.registry import ConfiguredMethod, select_side_methods
from .base import Count, Levels, Number, OneOrMore, Seed, Settings, Share, Text, Whole

MAX_PREDICTORS = 30
MAX_CURVE_POINTS = 20_000

Predictors = Annotated[Whole, Field(ge=1, le=MAX_PREDICTORS)]
Repeats = Annotated[Whole, Field(ge=1, le=1000)]
SampleSize = Annotated[Whole, Field(ge=2)]
TrainingCells = SampleSize | Literal["all"]
Weights = Literal["cells", "uniform"]
Scale = Literal["log1p", "sqrt", "linear"]
Selection = Literal["fixed", "training", "cross_target", "oracle"]
SELECTIONS: tuple[str, ...] = get_args(Selection)
Alpha = Annotated[Number, Field(ge=0.0001, le=0.5)]
Strength = Annotated[Number, Field(ge=0.001, le=1)]
EffectSize = Annotated[Number, Field(ge=0, le=100)]


def _parse_adjustment(value: Any) -> Any:
    """Return the covariates of `adjust`, sorted. They may be written as "none" or "batch+depth"."""
    if isinstance(value, str):
        value = [] if value == "none" else re.split(r"[+,] *", value)
    return sorted(set(map(str, value))) if isinstance(value, list | tuple) else value


Adjusted = tuple[Literal["batch", "depth"], ...]
Adjustment = Annotated[
    Adjusted, BeforeValidator(_parse_adjustment, json_schema_input_type=Adjusted | str)
]


class Design(Settings):
    """What is trained and tested on. A change fits every method again."""

    seed: Seed = 0
    predictors: Predictors = 3
    training_cells: TrainingCells | Literal["auto"] = "auto"  # `list_tasks` settles "auto"
    repeats: Repeats = 10
    train_on: Literal["each", "predictors"] | OneOrMore = "each"
    weights: Weights = "cells"
    scale: Scale = "log1p"
    adjust: Adjustment = ()
    planted_effect: EffectSize = 0.0
    span: Literal["mean", "second_moment"] = "mean"
    span_alpha: Alpha = 0.01
    strengths: Levels[Strength] = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9)
    sample_targets: Count = 30

    @model_validator(mode="after")
    def _curves_fit_in_memory(self) -> Self:
        """Raise if `repeats` times the number of `strengths` is too large to hold in memory."""
        if (points := self.repeats * len(self.strengths)) > MAX_CURVE_POINTS:
            raise ValueError(
                f"`repeats` × the number of `strengths` is {points:,}, and the limit is "
                f"{MAX_CURVE_POINTS:,}; lower `repeats`, or give fewer `strengths`"
            )
        return self


class Coverage(Settings):
    """Training on several perturbations at once."""

    predictors: Predictors = 8
    perturbations: Levels[Predictors] = (1, 2, 4, 8)
    repeats: Repeats = 20


class Sensitivity(Settings):
    """The levels to try of each field of `Design`, one field at a time."""

    switches = ("adjust", "predictors", "scale", "training_cells", "weights")

    adjust: Levels[Adjustment] | None = ((), ("batch",), ("depth",))
    predictors: Levels[Predictors] | None = (3, 8)
    scale: Levels[Scale] | None = ("log1p", "sqrt", "linear")
    training_cells: Levels[TrainingCells] | None = (10, 20, 50)
    weights: Levels[Weights] | None = ("cells", "uniform")


class Planted(Settings):
    """The sizes of the causal effects to plant, each in place of `planted_effect`."""

    sizes: Levels[EffectSize] = (0.0, 0.1, 0.25, 0.5)


class SideStudies(Settings):
    """The other designs under which the fixed settings are tried."""

    switches = ("coverage", "sensitivity", "planted")

    coverage: Coverage | None = Field(default_factory=Coverage)
    sensitivity: Sensitivity | None = Field(default_factory=Sensitivity)
    planted: Planted | None = Field(default_factory=Planted)

    def select_methods(self, methods: Iterable[ConfiguredMethod]) -> list[ConfiguredMethod]:
        """Return the methods that any of these side studies runs, each without its grid.

        The study of planted effects runs all that have no extra knowledge. It tests on few cells,
        so it can afford those that the other two leave out as slow.
        """
        if self.planted:
            return [replace(method, grid={}) for method in methods if not method.informed]
        return select_side_methods(methods) if self.coverage or self.sensitivity else []


class Splitting(Settings):
    """How test shifts are split into regimes. A change needs no new fit."""

    overlap_threshold: Share = 0.9
    shift_alpha: Alpha = 0.01


class Scoring(Splitting):
    """How the errors in each regime are measured."""

    bound_level: Annotated[Number, Field(gt=0, lt=1)] = 0.9


class StudySettings(Scoring, SideStudies, Design):
    """All that decides a study's numbers, beyond its cells and its methods.

    Its own fields say how the measurements become tables.
    """

    selection: Selection = "fixed"
    focus: Text = "rob_id"
    unseen_shares: Levels[Share] = (0.0, 0.33, 0.67, 1.0)
    method_labels: dict[Text, Text] = Field(default_factory=dict)

    @property
    def rules(self) -> list[str]:
        """The selection rules in the tables. `training` takes more fits, so it must be asked."""
        return [rule for rule in SELECTIONS if rule != "training" or rule == self.selection]
