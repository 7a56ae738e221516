"""Everything that one invocation is asked for."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..errors import InputError
from .code import file_digest
from .datasets import Dataset, File, resolve_dataset
from .methods import MethodEntry, resolve_methods
from .origins import Origin, check_origins
from .panels import PanelEntry, resolve_panel_entry
from .settings import load_settings

DESIGN = (
    "seed",
    "predictors",
    "training_cells",
    "repeats",
    "weights",
    "scale",
    "span",
    "span_alpha",
)
PROTOCOL = (
    *("overlap_threshold", "shift_alpha", "strengths", "unseen_shares", "selection"),
    *("sample_targets", "coverage", "sensitivity"),
)
TARGETS_PER_SHARD = 80
BYTES_PER_SHARD = 20_000_000
SHARDS_IF_UNKNOWN = 8


@dataclass(frozen=True)
class Plan:
    settings: dict[str, Any]
    datasets: dict[str, Dataset]
    panels: dict[str, PanelEntry]
    methods: dict[str, MethodEntry]
    origins: dict[str, Origin]

    @classmethod
    def of(cls, config: Mapping[str, Any], launch_folder: Path) -> "Plan":
        settings = load_settings(config, launch_folder)
        if settings["theory"]["rank"] >= settings["theory"]["dimension"]:
            raise InputError("`theory.rank` must be below `theory.dimension`. Lower it.")
        datasets = [
            resolve_dataset(entry, settings["datasets"], launch_folder)
            for entry in _as_list(settings["dataset"])
        ]
        panels = [
            resolve_panel_entry(entry, settings["panels"], launch_folder)
            for entry in _as_list(settings["panel"])
        ]
        folders = [(dataset.name, dataset.origin) for dataset in datasets]
        folders += [(f"{d.name}/{panel.name}", panel.origin) for d in datasets for panel in panels]
        return cls(
            settings,
            {dataset.name: dataset for dataset in datasets},
            {panel.name: panel for panel in panels},
            resolve_methods(settings, launch_folder),
            check_origins(folders),
        )

    @property
    def studies(self) -> list[tuple[str, str]]:
        return [(dataset, panel) for dataset in self.datasets for panel in self.panels]

    @property
    def files(self) -> list[File]:
        return [file for dataset in self.datasets.values() for file in dataset.files.values()]

    @property
    def design(self) -> dict[str, Any]:
        return {key: self.settings[key] for key in DESIGN}

    @property
    def variants(self) -> dict[str, Any]:
        return {"design": self.design} | {k: self.settings[k] for k in ("sensitivity", "coverage")}

    @property
    def sample(self) -> dict[str, int]:
        return {"size": self.settings["sample_targets"], "seed": self.settings["seed"]}

    @property
    def plain_methods(self) -> list[str]:
        """The methods that know nothing of the test shift."""
        return [name for name, entry in self.methods.items() if not entry.instance.informed]

    def definitions(self, names: list[str] | None = None) -> list[dict[str, Any]]:
        return [self.methods[name].definition() for name in names or self.methods]

    def shards(self, dataset: str, panel: str) -> list[str]:
        """The shards' names. Their number is settled before any job, so a dry run is exact."""
        count = self.settings["shards"]
        if count == "auto":
            count = self._guess_shards(self.datasets[dataset], self.panels[panel])
        return [f"{i + 1}of{count}" for i in range(count)]

    def _guess_shards(self, dataset: Dataset, panel: PanelEntry) -> int:
        size = panel.size
        if size is None and panel.definition["rule"] == "perturbed":
            size = dataset.definition.get("expected", {}).get("genes")
            if size is None and "simulate" not in dataset.definition:
                by_bytes = math.ceil(dataset.bytes / BYTES_PER_SHARD) if dataset.bytes else None
                return min(by_bytes or SHARDS_IF_UNKNOWN, SHARDS_IF_UNKNOWN)
        return math.ceil((size or 1) / TARGETS_PER_SHARD)

    def provenance(self, dataset: str, panel: str) -> dict[str, Any]:
        """The settings behind one report, and none that cannot change its numbers."""
        source = self.datasets[dataset]
        methods = {
            name: entry.definition() | ({"sha256": file_digest(entry.file)} if entry.file else {})
            for name, entry in self.methods.items()
        }
        return {
            "dataset": {"name": dataset, **source.options, **source.preprocessing},
            "panel": {"name": panel, **self.panels[panel].definition},
            **self.design,
            **{key: self.settings[key] for key in PROTOCOL},
            "methods": methods,
        }

    def whereabouts(self) -> dict[str, Any]:
        """Where each file is and how to get it. None of this may trigger a rerun."""
        sources = {name: dataset.files["source"] for name, dataset in self.datasets.items()}
        return {
            "files": {file.key: {**file.definition, "path": str(file.path)} for file in self.files},
            "sources": {name: (str(file.path), file.receipt) for name, file in sources.items()},
            "download": self.settings["download"],
        }


def _as_list(value: str | list[str]) -> list[str]:
    return [value] if isinstance(value, str) else value
