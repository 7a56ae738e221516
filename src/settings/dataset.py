"""The keys of an entry under `datasets`."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from .base import Count, Name, NoneOrMore, Number, OneOrMore, Seed, Settings, Text, Texts, Whole

MAX_SIMULATED_VALUES = 100_000_000


class ReadOptions(Settings):
    """How to read a screen. What is None or empty is detected.

    `rename` may be the path of a table, which `with_renames` reads before a screen is opened.
    """

    label: Text | None = None
    control: OneOrMore | None = None
    matrix: Text | None = None
    values: Literal["counts", "normalised"] | None = None
    metadata_columns: tuple[Text, ...] = ()
    gene_columns: tuple[Text, ...] = ()
    symbols: Text | None = None
    guide: Text | None = None
    guide_matrix: Text | None = None
    batch: Text | None = None
    subset: dict[Text, OneOrMore] = Field(default_factory=dict)
    split_by: NoneOrMore = ()
    rename: dict[Text, Text] | Text = Field(default_factory=dict)


class Preprocessing(ReadOptions):
    """How to read a screen, and which cells and genes to keep."""

    knockdown_percentile: Annotated[Number, Field(ge=0, le=100)] | None = None
    min_cells: Count = 30
    restore_zeros: bool = False


class FileSettings(Settings):
    """A file that the user has, or where to download it, and what is known of its content."""

    path: Text | None = None
    urls: tuple[Annotated[str, Field(pattern="^https?://")], ...] = ()
    file: Name | None = None
    bytes: Count | None = None
    sha256: Annotated[str, Field(pattern="^[0-9a-fA-F]{64}$")] | None = None
    md5: Annotated[str, Field(pattern="^[0-9a-fA-F]{32}$")] | None = None
    alternative: Text | None = None


class StrongPerturbations(FileSettings):
    """Table S2 of Replogle et al. 2022, and the sheet to use."""

    sheet: Text


class KnownFigures(Settings):
    """A dataset's known numbers of cells and genes, with which the preprocessing is compared."""

    source_cells: Count | None = None
    source_genes: Count | None = None
    controls: Count | None = None
    strong_perturbations: Count | None = None
    cells: Count | None = None
    genes: Count | None = None
    always_active: Count | None = None
    always_active_include: Texts | None = None
    always_active_among: Texts | None = None


class Simulation(Settings):
    """A simulated screen with `cells` cells for each knock-down."""

    seed: Seed = 0
    genes: Annotated[Whole, Field(ge=2, le=1000)] = 14
    unmeasured: Annotated[Whole, Field(ge=0, le=1000)] = 20
    controls: Annotated[Whole, Field(ge=10, le=100_000)] = 3000
    cells: Annotated[Whole, Field(ge=1, le=1000)] = 120

    @model_validator(mode="after")
    def _fits_in_memory(self) -> Self:
        """Raise if the simulated matrix would be too large to hold in memory."""
        cells = self.controls + self.cells * (self.genes + self.unmeasured)
        if cells * (self.genes + 100) > MAX_SIMULATED_VALUES:
            raise ValueError(
                f"{cells:,} cells × (genes + 100) exceed the limit of {MAX_SIMULATED_VALUES:,} "
                "values; lower `cells`, `genes` or both"
            )
        return self


# The further files of a dataset: the key and the usual ending for each role.
COMPANIONS = {"strong": ("strong_perturbations", ".xlsx"), "test_cells": ("test_cells", ".csv")}


class DatasetSettings(Preprocessing, FileSettings):
    """One screen: where it comes from, and how it is preprocessed."""

    strong_perturbations: StrongPerturbations | None = None
    test_cells: FileSettings | None = None
    simulate: Simulation | None = None
    expected: KnownFigures = Field(default_factory=KnownFigures)
    panel: Text = "auto"
    citation: OneOrMore = ()
    terms: dict[Text, Text] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _restores_only_what_it_can(self) -> Self:
        if self.restore_zeros and not self.test_cells:
            raise ValueError("`restore_zeros` is only for the two files of rpe1_small; turn it off")
        return self

    @property
    def sheet(self) -> str:
        """The sheet of `strong_perturbations` to use, or "" if there is none."""
        return self.strong_perturbations.sheet if self.strong_perturbations else ""
