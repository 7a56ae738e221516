"""A study's finished tables. Figures and sentences are made from these alone."""

import io
from collections.abc import Mapping, Sequence

import pandas as pd

from ...methods.registry import ConfiguredMethod
from ...tables import read_tsv
from .measurements import rows_where
from .metadata import StudyMetadata


class ResultTables:
    """`files` holds each table as the bytes of its file, so memory and disk can never differ."""

    def __init__(self, about: StudyMetadata, files: Mapping[str, bytes]) -> None:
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
    def method_labels(self) -> dict[str, str]:
        return {method.name: method.label for method in self.about.methods}

    def method(self, name: str) -> ConfiguredMethod:
        return next(method for method in self.about.methods if method.name == name)

    @property
    def no_span_share(self) -> float:
        return float((self.table("draws")["span_rank"] == 0).mean())

    def mark(self, methods: Sequence[ConfiguredMethod] = (), simulated: bool = True) -> str:
        """What a figure of these methods must say even without its caption."""
        marks = {
            "Simulated data.": simulated and self.about.simulated,
            "* This project's addition.": any(method.description.addition for method in methods),
            "† Knows something of the test shift.": any(method.informed for method in methods),
        }
        return "  ".join(text for text, applies in marks.items() if applies)
