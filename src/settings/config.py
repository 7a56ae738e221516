"""The whole config, and the groups that change no number of a study."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from ..methods.registry import DEFAULT_METHODS
from .base import Count, Levels, Name, Number, OneOrMore, Settings, Text, Texts, Whole, as_list
from .dataset import DatasetSettings
from .study import Repeats, SampleSize, StudySettings

MAX_THEORY_SAMPLE = 50_000_000
MAX_THEORY_VALUES = 20_000_000_000

Finite = Annotated[Number, Field(ge=0, le=1e12)]
Positive = Annotated[Number, Field(gt=0, le=1e12)]
Tag = Annotated[Name, Field(max_length=100)]


class PanelSettings(Settings):
    """A panel's genes. `targets` and `predictors` replace them in that role.

    `sheet`, `column`, `set_column` and `set` say where in the file at `path` the genes are.
    """

    genes: Texts | None = None
    path: Text | None = None
    sheet: Text | None = None
    column: Text | None = None
    set_column: Text | None = None
    set: Text | None = None
    rule: Literal["always_active", "perturbed"] | None = None
    most_expressed: Count | None = None
    targets: Texts | None = None
    predictors: Texts | None = None

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        """Raise unless the genes are given in exactly one way, with only the keys of that way."""
        if sum(map(bool, (self.genes, self.path, self.rule, self.most_expressed))) != 1:
            raise ValueError("a panel has exactly one of `genes`, `path`, `rule`, `most_expressed`")
        if not self.path and any((self.sheet, self.column, self.set_column, self.set)):
            raise ValueError(
                "`sheet`, `column`, `set_column` and `set` are only for a file; remove them, or "
                "give the genes by `path` instead"
            )
        return self


class Figures(Settings):
    """How figures are drawn and saved. Without `all`, a run writes only those of its page."""

    dpi: Annotated[Whole, Field(ge=30, le=1200)] = 200
    font_size: Annotated[Number, Field(ge=4, le=16)] = 9.0
    pdf: bool = True
    all: bool = False


class RetrySettings(Settings):
    """Attempts in a row without progress, the first pause, and the longest silence, in seconds."""

    attempts: Count = 5
    backoff: Finite = 1.0
    timeout: Positive = 60.0


class Theory(Settings):
    """The simulations in the linear model."""

    dimension: Annotated[Whole, Field(ge=2, le=100)] = 10
    rank: Count = 4
    c_ker: Positive = 1.0
    gamma: Positive = 5.0
    strengths: Levels[Finite] = (0.0, 1.0, 2.0, 3.0, 4.0, 6.0, 8.0, 10.0)
    training_cells: SampleSize = 10_000
    test_cells: Count = 5000
    sample_sizes: Levels[SampleSize] = (30, 100, 300, 1000, 3000, 10_000)
    repeats: Repeats = 50

    @model_validator(mode="after")
    def _is_feasible(self) -> Self:
        """Raise if the rank is not below the dimension, or the samples would be too large."""
        if self.rank >= self.dimension:
            raise ValueError("`theory.rank` must be below `theory.dimension`; lower it")
        training = [(self.rank + 1) * n for n in (self.training_cells, *self.sample_sizes)]
        largest = {
            "training_cells": training[0],
            "test_cells": self.test_cells,
            "sample_sizes": max(training[1:]),
        }
        if keys := [key for key, n in largest.items() if n * self.dimension > MAX_THEORY_SAMPLE]:
            raise ValueError(
                f"one sample may have {MAX_THEORY_SAMPLE:,} values (cells × environments × "
                f"dimension); lower {' and '.join(f'`theory.{key}`' for key in keys)}"
            )
        cells = sum(training) + 8 * len(self.strengths) * self.test_cells  # 2 cases, 4 methods
        if self.repeats * cells * self.dimension > MAX_THEORY_VALUES:
            raise ValueError(
                f"all samples together may have {MAX_THEORY_VALUES:,} values; lower "
                "`theory.repeats`, the numbers of cells under `theory`, or both"
            )
        return self


def _list_tags(value: Any) -> Any:
    """Return one tag as a list, and `null` among them as "", since both mean the untagged run."""
    return ["" if tag is None else tag for tag in as_list(value)]


class Config(StudySettings):
    """The robid config."""

    dataset: OneOrMore = ("k562",)
    panel: OneOrMore = ("auto",)
    tag: Tag | None = None
    compare_tags: Annotated[tuple[Tag | Literal[""], ...], BeforeValidator(_list_tags)] = ()
    methods: Levels[Text] = DEFAULT_METHODS
    datasets: dict[Name, DatasetSettings] = Field(default_factory=dict)
    panels: dict[Name, PanelSettings] = Field(default_factory=dict)
    method_settings: dict[Name, dict[str, Any]] = Field(default_factory=dict)
    shards: Annotated[Whole, Field(ge=1, le=256)] | Literal["auto"] = "auto"
    figures: Figures = Field(default_factory=Figures)
    download: RetrySettings = Field(default_factory=RetrySettings)
    theory: Theory = Field(default_factory=Theory)


# The keys that only an entry under `datasets` has.
DATASET_KEYS = DatasetSettings.model_fields.keys() - Config.model_fields.keys()
