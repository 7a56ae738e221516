"""The types of a model's fields, which tell pydantic how each is written as JSON and checked.

They take effect only when a model is saved or loaded. To all other code, a `SavedVector` is an
ordinary array and a `SavedFloat` an ordinary float.
"""

from collections.abc import Callable
from typing import Annotated, Any, Literal

import numpy as np
import pandas as pd
from pydantic import AfterValidator, BaseModel, Field, GetPydanticSchema, PlainSerializer

from ..shifts.linalg import Array

AnyFinite = Annotated[float, Field(strict=True, allow_inf_nan=False)]
SavedFloat = Annotated[AnyFinite, Field(ge=-1e100, le=1e100)]  # so that its square is finite too
AboveZero = Annotated[SavedFloat, Field(gt=0)]
NotNegative = Annotated[AnyFinite, Field(ge=0)]
Probability = Annotated[AnyFinite, Field(ge=0, le=1)]
IntFromZero = Annotated[int, Field(strict=True, ge=0)]
IntFromOne = Annotated[int, Field(strict=True, ge=1)]
# JSON has no NaN, so a table's missing numbers are written as null.
NotNegativeOrNan = Annotated[
    NotNegative | None, AfterValidator(lambda x: np.nan if x is None else x)
]


def require_that(condition: Any, problem: str) -> None:
    """Raise a ValueError unless the condition holds. pydantic adds the name of the field to it."""
    if not condition:
        raise ValueError(problem)


def saved_as(
    json_type: Any, read: Callable[[Any], Any], write: Callable[[Any], Any] = lambda value: value
) -> GetPydanticSchema:
    """Return the annotation for a field whose value is saved in the form of `json_type`.

    On loading, the JSON is checked against `json_type`, and `read` makes the field's value of it.
    On saving, `write` does the reverse. Arrays and dataclasses need no `write`.
    """
    form = Annotated[json_type, AfterValidator(lambda value: read(value)), PlainSerializer(write)]
    return GetPydanticSchema(lambda _, handler: handler.generate_schema(form))


def _make_matrix(rows: list[list[float]]) -> Array:
    """Return the rows as an array, or raise if they differ in length."""
    require_that(len(set(map(len, rows))) <= 1, "its rows differ in length")
    return np.array(rows)


SavedVector = Annotated[Array, saved_as(list[SavedFloat], np.array)]
SavedMatrix = Annotated[Array, saved_as(list[list[SavedFloat]], _make_matrix)]


class SavedTable(BaseModel, extra="forbid"):
    """A DataFrame as it is saved, with a list for each column. A subclass declares the columns."""

    def to_frame(self) -> pd.DataFrame:
        """Return the columns as a DataFrame, without the optional ones that the file lacks."""
        columns = {name: column for name, column in self if column is not None}
        require_that(len(set(map(len, columns.values()))) == 1, "its columns differ in length")
        return pd.DataFrame(columns)

    @classmethod
    def list_columns(cls, table: pd.DataFrame) -> Any:
        """Return each declared column of the table as a list, by its name, with None for NaN."""
        table = table.filter(cls.model_fields)
        return table.astype(object).where(table.notna(), None).to_dict("list")


class ValidationColumns(SavedTable):
    """The columns of `Model.validation`."""

    kind: list[str]
    method: list[str]
    mse: list[NotNegativeOrNan]
    mse_low: list[NotNegativeOrNan]
    mse_high: list[NotNegativeOrNan]
    ratio: list[NotNegativeOrNan]
    ratio_low: list[NotNegativeOrNan]
    ratio_high: list[NotNegativeOrNan]
    n_perturbations: list[IntFromZero]
    bound: list[NotNegativeOrNan]
    note: list[str]


class HitColumns(SavedTable):
    """The columns of `Model.hits`."""

    perturbation: list[str]
    kind: list[Literal["predictor", "other"]]
    n_cells: list[IntFromOne]
    shift: list[SavedFloat]
    predicted_shift: list[SavedFloat]
    mse: list[NotNegative]
    control_mean_mse: list[NotNegative]
    mse_without_hits: list[NotNegative] | None = None  # releases up to 0.4 did not write it
