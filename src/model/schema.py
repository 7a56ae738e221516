"""What a model holds: the one definition from which it is saved, loaded and checked.

`ModelFields` and the dataclasses in it are both the model in memory and the schema of its file. A
field that is added to one of them is saved and loaded without further code. Give it a default, so
that older files and pickles still open.
"""

from dataclasses import dataclass, replace
from itertools import product
from typing import Annotated, Any

import numpy as np
import pandas as pd
from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field, StrictBool, with_config

from ..screens.read.genes import Gene
from ..screens.read.symbols import add_perturbation_symbols
from .field_types import (
    HitColumns,
    IntFromOne,
    SavedMatrix,
    ValidationColumns,
    require_that,
    saved_as,
)
from .normalisation import Normalisation
from .recipe import Predictor
from .scale_check import ScaleCheck
from .validation import COMPARED_METHODS, VALIDATION_KINDS

# The fields that format 2 added, with the values that they take in a model of format 1.
FORMAT_1_DEFAULTS = {
    "signature": (),
    "kept_candidates": None,
    "effect_intervals": None,
    "hits": None,
    "scale_check": ScaleCheck((), ()),
}


def _drop_landmarks(saved: Any) -> Any:
    """Return a saved normalisation without `landmarks`, which releases up to 0.4 wrote.

    They are no longer used. But they were only written beside a `target_sum`, so they show that a
    file has lost it.
    """
    if isinstance(saved, dict) and saved.pop("landmarks", None):
        require_that(saved.get("target_sum") is not None, "target_sum is missing")
    return saved


def _read_hits(columns: HitColumns) -> pd.DataFrame:
    """Return the saved hits as a DataFrame, with the perturbed genes' symbols where known."""
    return add_perturbation_symbols(columns.to_frame())


@with_config(ConfigDict(extra="forbid"))
@dataclass(frozen=True, repr=False, eq=False)
class ModelFields:
    """The fields of a `Model`, in the order in which they are saved. `Model` explains them."""

    response: Gene
    signature: tuple[Gene, ...]
    genes: Annotated[list[Gene], Field(min_length=1)]
    is_score: StrictBool
    trained_on: list[str]
    n_cells: IntFromOne
    kept_candidates: IntFromOne | None
    simulated: StrictBool
    version: str
    settings: dict[str, Any]
    effect_intervals: SavedMatrix | None
    validation: Annotated[
        pd.DataFrame,
        saved_as(ValidationColumns, ValidationColumns.to_frame, ValidationColumns.list_columns),
    ]
    hits: Annotated[pd.DataFrame, saved_as(HitColumns, _read_hits, HitColumns.list_columns)] | None
    predictor: Predictor
    scale_check: ScaleCheck
    normalisation: Annotated[Normalisation, BeforeValidator(_drop_landmarks)]


def _check_predictor(model: ModelFields) -> ModelFields:
    """Return the loaded model, or raise if its predictor's arrays cannot be those of a fit."""
    d = len(model.genes)
    predictor = model.predictor
    if not len(predictor.shifts):  # an empty list in JSON does not say how many columns it has
        predictor = replace(predictor, shifts=np.empty((0, d)))
    frame = predictor.span.frame
    second = predictor.controls.second
    shapes = {
        "centre": (predictor.centre, (d + 1,)),
        "controls.mean": (predictor.controls.mean, (d + 1,)),
        "controls.second": (second, (d + 1, d + 1)),
        "shifts": (predictor.shifts, (len(model.trained_on), d)),
        "span.frame": (frame, (d, d)),
        "span.identified": (predictor.span.identified, (d,)),
        "base.coef": (predictor.base.coef, (d,)),
    }
    for name, (array, shape) in shapes.items():
        problem = f"predictor.{name} has the shape {array.shape}, not {shape}"
        require_that(array.shape == shape, problem)
    rank = predictor.span.rank
    require_that(rank <= min(d, len(predictor.shifts)), f"predictor.span.rank cannot be {rank}")
    is_orthonormal = np.allclose(frame.T @ frame, np.eye(d), atol=1e-6)
    require_that(is_orthonormal, "predictor.span.frame is not orthonormal")
    rounding = 1e-8 * abs(second).max()
    is_symmetric = np.allclose(second, second.T, atol=rounding)
    is_covariance = is_symmetric and np.linalg.eigvalsh(second).min() >= -rounding
    require_that(is_covariance and rounding, "predictor.controls.second is no covariance")
    return replace(model, predictor=predictor)


def _check_consistency(model: ModelFields) -> ModelFields:
    """Return the loaded model, or raise if its fields contradict each other."""
    d = len(model.genes)
    require_that(len({*model.genes, model.response}) == d + 1, "genes has a gene twice")
    level = model.settings.get("bound_level")
    is_level = isinstance(level, float) and 0 < level < 1
    require_that(is_level, "settings.bound_level must be a number between 0 and 1")
    rows = list(zip(model.validation["kind"], model.validation["method"], strict=True))
    kinds = VALIDATION_KINDS[:-1] if model.hits is None else VALIDATION_KINDS
    expected = list(product(kinds, COMPARED_METHODS))
    require_that(rows == expected, "validation has other rows than it should")
    scale = model.normalisation
    if scale.target_sum is None:
        require_that(not scale.depth, "normalisation.target_sum is missing")
    else:
        require_that(not scale.rest_total, "normalisation has both target_sum and rest_total")
    chances = model.scale_check.zero_chances
    ends = model.effect_intervals
    if model.hits is None:  # the model was first saved in format 1
        of_format_2 = (scale.genes, scale.excluded, chances, model.signature, ends is not None)
        require_that(not any(of_format_2), "hits is missing")
        return model
    require_that(len(chances) == d, f"scale_check.zero_chances needs {d} values")
    is_ordered = ends is not None and ends.shape == (2, d) and (ends[0] <= ends[1]).all()
    require_that(is_ordered, f"effect_intervals needs {d} lower ends and as many upper ones")
    require_that(len(scale.genes) == scale.n_genes, "normalisation.genes differs from n_genes")
    own = () if model.is_score else model.signature or (model.response,)
    zeros = model.scale_check.response_zeros
    require_that(len(zeros) in (0, len(own)), f"scale_check.response_zeros needs {len(own)} values")
    is_apart = set(own) <= set(scale.excluded) and set(scale.genes).isdisjoint(scale.excluded)
    require_that(is_apart, "normalisation.excluded must keep the response out of the total")
    return model


CheckedFields = Annotated[
    ModelFields, AfterValidator(_check_predictor), AfterValidator(_check_consistency)
]
