"""The fields of a saved model, with their types, ranges and shapes."""

from itertools import product
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, StrictBool, model_validator

from ..screens.read.genes import Gene
from .validation import KINDS, METHODS

Number = Annotated[float, Field(strict=True, allow_inf_nan=False)]
Value = Annotated[Number, Field(ge=-1e100, le=1e100)]  # whose square is a number too
Positive = Annotated[Value, Field(gt=0)]
Error = Annotated[Number, Field(ge=0)]
Share = Annotated[Number, Field(ge=0, le=1)]
Whole = Annotated[int, Field(strict=True, ge=0)]
Count = Annotated[Whole, Field(ge=1)]


def _require(condition: Any, problem: str) -> None:
    if not condition:
        raise ValueError(problem)


class Fields(BaseModel):
    model_config = ConfigDict(extra="forbid", defer_build=True)


class Table(Fields):
    """A list for each column."""

    @model_validator(mode="after")
    def _is_rectangular(self) -> Self:
        lengths = {len(column) for _, column in self if column is not None}
        _require(len(lengths) == 1, "its columns differ in length")
        return self


class Validation(Table):
    kind: list[str]
    method: list[str]
    mse: list[Error | None]
    mse_low: list[Error | None]
    mse_high: list[Error | None]
    ratio: list[Error | None]
    ratio_low: list[Error | None]
    ratio_high: list[Error | None]
    n_perturbations: list[Whole]
    bound: list[Error | None]
    note: list[str]


class Hits(Table):
    perturbation: list[str]
    kind: list[Literal["predictor", "other"]]
    n_cells: list[Count]
    shift: list[Value]
    predicted_shift: list[Value]
    mse: list[Error]
    control_mean_mse: list[Error]
    mse_without_hits: list[Error] | None = None  # earlier releases did not write it


class Controls(Fields):
    n: Positive
    mean: list[Value]
    second: list[list[Value]]


class Span(Fields):
    frame: list[list[Value]]
    rank: Whole
    identified: list[Value]


class Base(Fields):
    coef: list[Value]
    intercept: Value


class Predictor(Fields):
    centre: list[Value]
    controls: Controls
    shifts: list[list[Value]]
    span: Span
    base: Base
    spread: Positive
    df: Positive


class Normalisation(Fields):
    target_sum: Positive | None
    n_genes: Count
    genes: tuple[Gene, ...]
    excluded: tuple[Gene, ...]
    depth: Positive | None = None
    rest_total: Positive | None = None
    landmarks: Any = None  # earlier releases wrote them with a target_sum; they are not used


class ScaleCheck(Fields):
    levels: list[tuple[Gene, Value, Positive]]
    zero_chances: tuple[Share, ...]
    response_zeros: tuple[Share, ...] = ()


class Settings(BaseModel):
    """Of the settings, which are a record, only the level is used."""

    model_config = ConfigDict(extra="allow", defer_build=True)
    bound_level: Annotated[Number, Field(gt=0, lt=1)]


class SavedModel(Fields):
    format: str
    format_version: Count
    response: Gene
    signature: tuple[Gene, ...]
    genes: Annotated[list[Gene], Field(min_length=1)]
    is_score: StrictBool
    trained_on: list[str]
    n_cells: Count
    kept_candidates: Count | None
    simulated: StrictBool
    settings: Settings
    version: str
    validation: Validation
    hits: Hits | None
    predictor: Predictor
    effect_intervals: tuple[list[Value], list[Value]] | None
    normalisation: Normalisation
    scale_check: ScaleCheck

    @model_validator(mode="after")
    def _has_its_shapes(self) -> Self:
        d = len(self.genes)
        predictor = self.predictor
        shapes: dict[str, tuple[Any, tuple[int, ...]]] = {
            "centre": (predictor.centre, (d + 1,)),
            "controls.mean": (predictor.controls.mean, (d + 1,)),
            "controls.second": (predictor.controls.second, (d + 1, d + 1)),
            "shifts": (predictor.shifts or np.empty((0, d)), (len(self.trained_on), d)),
            "span.frame": (predictor.span.frame, (d, d)),
            "span.identified": (predictor.span.identified, (d,)),
            "base.coef": (predictor.base.coef, (d,)),
        }
        for name, (values, shape) in shapes.items():
            found = np.array(values, object).shape
            _require(found == shape, f"predictor.{name} has the shape {found}, not {shape}")
        rank = predictor.span.rank
        _require(rank <= min(d, len(predictor.shifts)), f"predictor.span.rank cannot be {rank}")
        frame = np.array(predictor.span.frame)
        is_orthonormal = np.allclose(frame.T @ frame, np.eye(d), atol=1e-6)
        _require(is_orthonormal, "predictor.span.frame is not orthonormal")
        second = np.array(predictor.controls.second)
        rounding = 1e-8 * abs(second).max()
        is_symmetric = np.allclose(second, second.T, atol=rounding)
        is_covariance = is_symmetric and np.linalg.eigvalsh(second).min() >= -rounding
        _require(is_covariance and rounding, "predictor.controls.second is no covariance")
        return self

    @model_validator(mode="after")
    def _agrees_with_itself(self) -> Self:
        d = len(self.genes)
        _require(len({*self.genes, self.response}) == d + 1, "genes has a gene twice")
        rows = list(zip(self.validation.kind, self.validation.method, strict=True))
        kinds = KINDS if self.hits else KINDS[:-1]
        _require(rows == list(product(kinds, METHODS)), "validation has other rows than it should")
        scale = self.normalisation
        if scale.target_sum is None:
            _require(not (scale.depth or scale.landmarks), "normalisation.target_sum is missing")
        else:
            _require(not scale.rest_total, "normalisation has both target_sum and rest_total")
        chances = self.scale_check.zero_chances
        if self.hits is None:  # first saved in format 1
            later = (scale.genes, scale.excluded, chances, self.signature, self.effect_intervals)
            _require(not any(later), "hits is missing")
            return self
        _require(len(chances) == d, f"scale_check.zero_chances needs {d} values")
        low, high = self.effect_intervals or ([], [])
        is_ordered = len(low) == len(high) == d and np.less_equal(low, high).all()
        _require(is_ordered, f"effect_intervals needs {d} lower ends and as many upper ones")
        _require(len(scale.genes) == scale.n_genes, "normalisation.genes differs from n_genes")
        own = () if self.is_score else self.signature or (self.response,)
        zeros = self.scale_check.response_zeros
        _require(len(zeros) in (0, len(own)), f"scale_check.response_zeros needs {len(own)} values")
        is_apart = set(own) <= set(scale.excluded) and set(scale.genes).isdisjoint(scale.excluded)
        _require(is_apart, "normalisation.excluded must keep the response out of the total")
        return self
