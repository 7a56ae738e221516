"""A study's finished tables. Figures and sentences are made from these alone."""

import io
from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from ...errors import InputError
from ...methods.registry import ConfiguredMethod
from ...tables import read_tsv
from .measurements import no_span_share, rows_where
from .metadata import StudyMetadata


class ResultTables:
    """The finished tables of one study, with the metadata `about` it.

    `files` holds each table as the bytes of its file, by file name, and a table is parsed when it
    is first asked for. Results in memory therefore equal those that are read back from disk.
    """

    def __init__(self, about: StudyMetadata, files: Mapping[str, bytes]) -> None:
        self.about = about
        self.files = dict(files)
        self._names = {name.rpartition(".")[0]: name for name in files}
        self._tables: dict[str, pd.DataFrame] = {}

    @property
    def tables(self) -> list[str]:
        """The names of the tables."""
        return sorted(self._names)

    def table(self, name: str, **values: object) -> pd.DataFrame:
        """Return a copy of a table, or of some of its rows.

        Parameters
        ----------
        name
            One of `tables`: the name of the table's file, without the ending.
        **values
            Keep only the rows with these values, such as `kind="predictor"`.

        Returns
        -------
        pandas.DataFrame
            The rows, with the columns of the file.
        """
        if name not in self._tables:
            file = self._names[name]
            read = pd.read_parquet if file.endswith(".parquet") else read_tsv
            self._tables[name] = read(io.BytesIO(self.files[file]))
        return rows_where(self._tables[name], **values).copy()

    def table_or_empty(self, name: str, **values: object) -> pd.DataFrame:
        """Return what `table` returns, or a DataFrame without rows and columns if it is absent.

        A table is absent if its side study has not run, if the panel's folder was copied without
        its screen's tables, or if an earlier release did not write it.
        """
        return self.table(name, **values) if name in self._names else pd.DataFrame()

    def list_column(self, name: str, column: str, **values: object) -> list[Any]:
        """Return one column of the rows with these `values`, or nothing if the table is absent."""
        return list(self.table(name, **values)[column]) if name in self._names else []

    @property
    def selection(self) -> str:
        """The rule that chose each method's settings, such as "fixed"."""
        return self.about.settings.selection

    @property
    def ranking(self) -> pd.DataFrame:
        """The ranking under the study's selection rule."""
        return self.table("rankings_by_selection", selection=self.selection)

    @property
    def method_labels(self) -> dict[str, str]:
        """Each method's label in tables and figures, by its name."""
        return {method.name: method.label for method in self.about.methods}

    def method(self, name: str) -> ConfiguredMethod:
        """Return one of the study's methods, as it was configured.

        Parameters
        ----------
        name
            The method's name, as in the `method` column of the tables.

        Returns
        -------
        ConfiguredMethod
            It has the method's `label`, its `fixed` settings and its `grid`.

        Raises
        ------
        InputError
            If the study has no method of that name.
        """
        methods = {method.name: method for method in self.about.methods}
        if name not in methods:
            raise InputError(f"There is no method {name!r}. Choose from: {', '.join(methods)}.")
        return methods[name]

    @property
    def no_span_share(self) -> float:
        """The share of the draws, from 0 to 1, in which training showed no shift."""
        return no_span_share(self.table("draws"))

    def mark(self, methods: Sequence[ConfiguredMethod] = (), data: bool = True) -> str:
        """Return the note that a figure of these methods must carry even without its caption.

        It says whether the data are simulated or have planted effects, unless `data` is False. It
        also explains the signs * and † if one of the methods' labels has them.
        """
        marks = {
            "Simulated data.": data and self.about.simulated,
            f"With {self.about.planting}.": data and self.about.planting,
            "* This project's addition.": any(method.description.addition for method in methods),
            "† Knows something of the test shift.": any(method.informed for method in methods),
        }
        return "  ".join(text for text, applies in marks.items() if applies)
