"""Everything that one invocation is asked for."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..errors import InputError
from .datasets import Dataset, File, require_files, resolve_dataset
from .methods import MethodEntry, resolve_methods
from .origins import Origin, check_origins
from .panels import PanelEntry, resolve_panel_entry
from .settings import load_settings
from .stored import StoredScreen, stored_screen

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
DEFAULT_PANEL = "always_active"
TARGETS_PER_SHARD = 80
BYTES_PER_SHARD = 20_000_000
SHARDS_IF_UNKNOWN = 8


@dataclass(frozen=True)
class Place:
    """Where the command was typed, where results go, and whether another workflow calls us."""

    launch_folder: Path
    results: Path = Path("results")
    is_module: bool = False


@dataclass(frozen=True)
class Plan:
    """`panels` holds each dataset's panels, and `stored` the screens whose source is gone."""

    settings: dict[str, Any]
    place: Place
    datasets: dict[str, Dataset]
    stored: dict[str, StoredScreen]
    panels: dict[str, dict[str, PanelEntry]]
    methods: dict[str, MethodEntry]
    origins: dict[str, Origin]

    @classmethod
    def of(cls, config: Mapping[str, Any], place: Place) -> "Plan":
        folder = place.launch_folder
        settings = load_settings(config, None if place.is_module else folder)
        if settings["theory"]["rank"] >= settings["theory"]["dimension"]:
            raise InputError("`theory.rank` must be below `theory.dimension`. Lower it.")
        datasets = [
            resolve_dataset(entry, settings["datasets"], folder)
            for entry in _as_list(settings["dataset"])
        ]
        stored, panels, folders = {}, {}, []
        for dataset in datasets:
            # In a module, a file that is not there is one that the parent has yet to make.
            awaited = place.is_module and dataset.files["source"].how == "verified"
            if not awaited and (found := stored_screen(dataset, place.results / dataset.name)):
                stored[dataset.name] = found
            else:
                folders.append((dataset.name, dataset.origin))
                if not place.is_module:
                    require_files(dataset, settings["datasets"], folder)
            default = dataset.definition.get("panel", DEFAULT_PANEL)
            entries = [default if name == "auto" else name for name in _as_list(settings["panel"])]
            own = [resolve_panel_entry(entry, settings["panels"], folder) for entry in entries]
            panels[dataset.name] = {panel.name: panel for panel in own}
            folders += [(f"{dataset.name}/{panel.name}", panel.origin) for panel in own]
        return cls(
            settings,
            place,
            {dataset.name: dataset for dataset in datasets},
            stored,
            panels,
            resolve_methods(settings, folder),
            check_origins(folders, place.results),
        )

    @property
    def studies(self) -> list[tuple[str, str]]:
        return [(dataset, panel) for dataset, own in self.panels.items() for panel in own]

    @property
    def files(self) -> dict[str, File]:
        return {file.key: file for own in self.datasets.values() for file in own.files.values()}

    def panel(self, dataset: str, name: str) -> PanelEntry:
        return self.panels[dataset][name]

    def caveat_on_screen(self, dataset: str) -> str | None:
        """What a report must say if its screen may differ from the one of a clean run."""
        stored = self.stored.get(dataset)
        return stored.notice if stored and not stored.as_fresh else None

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
            count = self._guess_shards(self.datasets[dataset], self.panel(dataset, panel))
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
            name: entry.definition() | ({"code": entry.code} if entry.file else {})
            for name, entry in self.methods.items()
        }
        return {
            "dataset": {"name": dataset, **source.recipe},
            "panel": {"name": panel, **self.panel(dataset, panel).definition},
            **self.design,
            **{key: self.settings[key] for key in PROTOCOL},
            "methods": methods,
        }


def _as_list(value: str | list[str]) -> list[str]:
    return [value] if isinstance(value, str) else value
