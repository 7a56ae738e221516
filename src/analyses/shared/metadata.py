"""The settings, methods and sources of a study, which `study.yaml` stores beside its tables."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import yaml

from ...methods.registry import ConfiguredMethod, find_focus
from ...panels.panel import Panel
from ...settings.methods import apply_labels
from ...settings.study import StudySettings
from ...study.statistics import TARGET_CORRELATION
from ...terms import worded

METADATA_FILE = "study.yaml"


def read_settings(stored: Mapping[str, Any]) -> StudySettings:
    """Return stored settings of any release. A side study that it did not have is turned off."""
    sensitivity = stored.get("sensitivity", {})
    if sensitivity is not None:
        sensitivity = {"predictors": None, **sensitivity}
    return StudySettings.checked({"planted": None, **stored, "sensitivity": sensitivity})


@dataclass(frozen=True)
class StudyMetadata:
    """A description of a study: all that its tables do not say themselves.

    `dataset` and `panel` are names, and `simulated` says whether the cells are. `notes` tell how
    the screen and the panel were read, and `panel_notice` is a warning about the panel, or empty.
    `source` holds the settings of the screen and the panel, robid's `version`, the run's `tag`, the
    data's `citation` and `terms`, and the settings that were `changed` from their defaults.
    `target_correlation` is what the intervals over targets allow for. Up to release 0.4 it was 0.
    """

    dataset: str
    panel: str
    settings: StudySettings
    methods: list[ConfiguredMethod]
    simulated: bool = False
    notes: list[str] = field(default_factory=list)
    source: dict[str, Any] = field(default_factory=dict)
    panel_notice: str = ""
    target_correlation: float = 0.0

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Restore pickled metadata, with the settings that its release lacked."""
        stored = json.loads(json.dumps(vars(state["settings"]), default=vars))
        vars(self).update(state, settings=read_settings(stored))

    @property
    def changed(self) -> dict[str, str]:
        """The settings that differ from their defaults."""
        return dict(self.source.get("changed", {}))

    @property
    def tag(self) -> str:
        """The run's tag, or an empty text."""
        return str(self.source.get("tag") or "")

    @property
    def folder(self) -> str:
        """The name of the study's folder, within that of its dataset."""
        return f"{self.panel}.{self.tag}" if self.tag else self.panel

    @property
    def terms(self) -> dict[str, str]:
        """The dataset's own words, by the words that they replace."""
        return dict(self.source.get("terms") or {})

    def worded(self, text: str) -> str:
        """Return the text in the dataset's own `terms`, such as "sensors" for "genes".

        Code in backticks stays as it is.
        """
        return worded(text, self.terms)

    @classmethod
    def from_panel(
        cls,
        dataset: str,
        panel: Panel,
        settings: StudySettings,
        methods: list[ConfiguredMethod],
        source: dict[str, Any],
    ) -> "StudyMetadata":
        """Return the metadata of a study that is about to run on this panel."""
        source = json.loads(json.dumps(source, default=repr))  # as it is read back: no tuples
        # Of a panel that came from a file, the results keep only the file's hash and its genes.
        if "sha256" in source.get("panel", ()):
            source["panel"]["genes"] = sorted(panel.symbols.values())
        methods = apply_labels(methods, settings.method_labels)
        return cls(
            dataset,
            panel.name,
            settings,
            methods,
            panel.simulated,
            panel.notes,
            source,
            panel.notice,
            TARGET_CORRELATION,
        )

    @classmethod
    def parse(cls, text: bytes) -> "StudyMetadata":
        """Return the metadata that the content of a `study.yaml` describes."""
        stored = yaml.load(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader))
        stored["settings"] = read_settings(stored["settings"])
        methods = [ConfiguredMethod(**method) for method in stored["methods"]]
        stored["methods"] = apply_labels(methods, stored["settings"].method_labels)
        return cls(**stored)

    @property
    def text(self) -> str:
        """The content of `study.yaml`."""
        methods = [method.to_dict() for method in self.methods]
        stored = vars(self) | {"settings": self.settings.to_dict(), "methods": methods}
        stored = json.loads(json.dumps(stored, default=repr))  # a setting may be any Python object
        options: dict[str, Any] = {"default_flow_style": None, "allow_unicode": True, "width": 100}
        return str(yaml.safe_dump(stored, sort_keys=False, **options))

    @property
    def uninformed_methods(self) -> list[ConfiguredMethod]:
        """The methods that know nothing of the test shift, and can thus be ranked fairly."""
        return [method for method in self.methods if not method.informed]

    @property
    def focus(self) -> ConfiguredMethod:
        """The method that the others are compared with."""
        return find_focus(self.settings.focus, self.methods)

    @property
    def title(self) -> str:
        """The study's name for a heading, such as "k562, panel always_active"."""
        data = f"{self.dataset} (simulated data)" if self.simulated else self.dataset
        parts = [data, f"panel {self.panel}", self.tag and f"tag {self.tag}", self.planting]
        return ", ".join(filter(None, parts))

    @property
    def planting(self) -> str:
        """A phrase such as "planted effects of size 0.25", or "" if the cells are unchanged."""
        size = self.settings.planted_effect
        return f"planted effects of size {size:g}" if size else ""
