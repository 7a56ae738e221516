"""One panel's result tables, and the words for what is in them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import pandas as pd

from ..methods.registry import METHODS
from ..study.cells import PanelInfo
from ..study.instances import Instance
from ..tables import read_tsv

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


def label(method: Instance) -> str:
    name = METHODS[method.name].label if method.name in METHODS else method.name
    return f"{name} †" if method.informed else name


def rows_where(table: pd.DataFrame, **values: object) -> pd.DataFrame:
    for column, value in values.items():
        table = table[table[column] == value]
    return table


@dataclass
class Results:
    dataset: str
    panel: str
    files: Mapping[str, Any]
    methods: Sequence[Instance]
    selection: str
    overlap_threshold: float
    _tables: dict[str, pd.DataFrame] = field(default_factory=dict)

    def table(self, name: str, **values: object) -> pd.DataFrame:
        """A result table, or its rows with the given values."""
        if name not in self._tables:
            self._tables[name] = read_tsv(self.files[name])
        return rows_where(self._tables[name], **values)

    @cached_property
    def info(self) -> PanelInfo:
        return PanelInfo.read(self.files["panel"])

    @property
    def plain(self) -> list[Instance]:
        return [method for method in self.methods if not method.informed]

    @property
    def labels(self) -> dict[str, str]:
        return {method.name: label(method) for method in self.methods}

    @property
    def ranking(self) -> pd.DataFrame:
        return self.table("rankings_by_selection", selection=self.selection)

    @property
    def title(self) -> str:
        simulated = " (simulated data)" if self.info.simulated else ""
        return f"{self.dataset}{simulated}, panel {self.panel}"

    @property
    def no_span(self) -> str:
        none = self.table("draws")["span_rank"] == 0
        return (
            f"Training showed no shift in {none.sum():,} of {len(none):,} draws ({none.mean():.0%})"
        )
