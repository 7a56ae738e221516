"""A study's finished tables. Figures and sentences are made from these alone."""

import io
from collections.abc import Mapping

import pandas as pd

from ..tables import read_tsv
from .about import About
from .measured import rows_where

KIND_TITLES = {"predictor": "Predictor shifts", "other": "Other shifts"}
REGIME_TITLES = {
    "identifiable": "identifiable",
    "non_identifiable": "non-identifiable",
    "no_shift": "no shift",
    "no_span": "no span",
}
SELECTION_TITLES = {
    "fixed": "fixed settings",
    "cross_target": "settings chosen on the other targets",
    "oracle": "oracle settings, chosen on the test shifts themselves",
}


class Findings:
    """`files` holds each table as the bytes of its file, so memory and disk can never differ."""

    def __init__(self, about: About, files: Mapping[str, bytes]) -> None:
        self.about, self.files = about, dict(files)
        self._names = {name.rpartition(".")[0]: name for name in files}
        self._tables: dict[str, pd.DataFrame] = {}

    @property
    def tables(self) -> list[str]:
        """The names of the tables."""
        return sorted(self._names)

    def table(self, name: str, **values: object) -> pd.DataFrame:
        """A table, named as its file without the ending, or its rows with the given values."""
        if name not in self._tables:
            file = self._names[name]
            read = pd.read_parquet if file.endswith(".parquet") else read_tsv
            self._tables[name] = read(io.BytesIO(self.files[file]))
        return rows_where(self._tables[name], **values).copy()

    def optional(self, name: str, **values: object) -> pd.DataFrame:
        """The same, but empty if the table is absent, as some are from an earlier release's."""
        return self.table(name, **values) if name in self._names else pd.DataFrame()

    @property
    def selection(self) -> str:
        return self.about.settings.selection

    @property
    def ranking(self) -> pd.DataFrame:
        """The ranking under the study's selection rule."""
        return self.table("rankings_by_selection", selection=self.selection)

    @property
    def labels(self) -> dict[str, str]:
        return {method.name: method.label for method in self.about.methods}

    @property
    def no_span(self) -> str:
        none = self.table("draws")["span_rank"] == 0
        return (
            f"Training showed no shift in {none.sum():,} of {len(none):,} draws ({none.mean():.0%})"
        )

    def heading(self, rule: str | None = None) -> str:
        """What a figure says of the data that it shows."""
        return f"{self.about.title}{f', {SELECTION_TITLES[rule]}' if rule else ''}."
