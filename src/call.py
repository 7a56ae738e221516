"""Translate the arguments of a call from Python into the config that says the same."""

import re
import warnings
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any, Self, TypeAlias

import pandas as pd
from anndata import AnnData

from .errors import InputError, ScreenWarning
from .files.paths import make_safe_name, require_file
from .panels.entry import PanelDefinition, resolve_panel_entry
from .screens import ADJUST_ADVICE, is_adjusted_for
from .screens.download.checksums import ExpectedFile, verify_existing
from .screens.preprocess import PreprocessingRequest, build_request, preprocess_in_memory
from .screens.read.formats import Data, from_anndata, is_mudata
from .screens.renames import with_renames
from .screens.screen import Screen
from .screens.simulate import simulate_screen
from .screens.source import open_source
from .settings.base import suggest_key
from .settings.config import DATASET_KEYS, Config
from .settings.dataset import COMPANIONS, DatasetSettings, Preprocessing
from .settings.layers import load_config
from .study.gather import SourceOpener
from .terms import worded

Input: TypeAlias = AnnData | pd.DataFrame | str | PathLike[str]
WITHOUT_ADJUSTING = r". A model cannot remove the effect of the \g<what>, so its errors include it."


@dataclass(frozen=True)
class LibraryCall:
    """The data and settings of a call to `load_screen`, `run_study` or a model's functions.

    `name` is the dataset's key in `config`. `objects` has, for each entry of `methods`, the Python
    object that was passed for it, or None.
    """

    data: Data
    name: str
    config: Config
    objects: dict[str, Any]

    @classmethod
    def from_arguments(cls, data: Input, settings: Mapping[str, Any]) -> Self:
        """Validate the data's type and the keywords, and sort these into a config and
        its dataset.
        """
        keys = {key: _to_config_value(value) for key, value in settings.items()}
        dataset_keys = {key: keys.pop(key) for key in settings if key in DATASET_KEYS}
        known = [*Config.model_fields, *sorted(DATASET_KEYS)]
        if unknown := [key for key in keys if key not in known and keys[key] is not None]:
            raise InputError(f"Unknown config key `{unknown[0]}`. {suggest_key(unknown[0], known)}")
        objects: dict[str, Any] = {}
        if keys.get("methods") is not None:
            objects = _name_methods(settings["methods"])
            keys["methods"] = list(objects)
        if isinstance(panel := keys.get("panel"), list | Mapping):
            definition = panel if isinstance(panel, Mapping) else {"genes": panel}
            keys |= {"panel": "genes", "panels": {"genes": definition}}
        name = "data"
        simulated = isinstance(data, str) and data == "demo"
        if isinstance(data, str | PathLike):
            data = Path(data).expanduser()
            name = make_safe_name(data)
            if not simulated and name in load_config().datasets:
                name = f"{name}_file"  # a file gets a catalogue entry's settings only if asked
        elif not (isinstance(data, AnnData | pd.DataFrame) or is_mudata(data)):
            kind = f"{type(data).__module__.partition('.')[0]}.{type(data).__name__}"
            raise InputError(
                f"The data must be an AnnData, a pandas DataFrame or a path, not {kind}. "
                "Another library's table may have `.to_pandas()`."
            )
        name = str(keys.pop("dataset", name))
        config = load_config(keys, {"datasets": {name: dataset_keys}})
        if simulated and (simulation := config.datasets[name].simulate):
            data = simulate_screen(simulation)
        return cls(data, name, config, objects)

    @cached_property
    def dataset(self) -> DatasetSettings:
        """The dataset's settings, with any table under `rename` read."""
        return with_renames(self.config.datasets[self.name], Path())

    def panel(self) -> PanelDefinition:
        """Return the definition of the one panel that the call asks for, or the
        dataset's default.
        """
        [name] = self.config.panel
        return resolve_panel_entry(
            self.dataset.panel if name == "auto" else name, self.config.panels, Path()
        )

    def input_files(self, panel: PanelDefinition) -> list[Path]:
        """Return the paths of the data, the panel and `rename`, which saving must not overwrite."""
        rename = self.config.datasets[self.name].rename
        inputs = (self.data, panel.path, Path(rename) if isinstance(rename, str) else None)
        return [path.expanduser() for path in inputs if isinstance(path, Path)]

    def prepare_request(self, record_hashes: bool = True) -> tuple[Data, PreprocessingRequest]:
        """Find the dataset's files, verify them, and return the data with a request to preprocess.

        Companion files are looked for where the workflow keeps them. A file with a known hash is
        always checked, and the others are hashed only with `record_hashes`.
        """
        dataset = self.dataset
        sources = {"source": self.data}
        files = {"source": dataset}
        for role, (key, _) in COMPANIONS.items():
            if file := getattr(dataset, key):
                path = file.path or f"resources/{file.file}"
                sources[role] = require_file(path, Path(), f"{key}.path")
                files[role] = file
        hashes = {}
        for role, data in sources.items():
            known = ExpectedFile(files[role].bytes, files[role].sha256, files[role].md5)
            needs_hash = record_hashes or known.sha256 or known.md5
            if needs_hash and isinstance(data, Path) and data.exists():
                hashes[role] = verify_existing(data, known)
        return build_request(sources, hashes, dataset.part(Preprocessing), dataset.sheet)

    def get_ready_screen(self) -> Screen | None:
        """Return the data as a screen if they need no preprocessing, and otherwise None.

        That is so if `load_screen` made them, no setting asks for more, and they still have the
        very cells, labels and genes that it left.
        """
        data = self.data
        if self.dataset.part(Preprocessing).changed() or self.dataset.sheet:
            return None
        if not (isinstance(data, AnnData) and "robid" in data.uns and "perturbation" in data.obs):
            return None
        screen = Screen.from_store(from_anndata(data))
        return screen if screen.is_intact else None

    def screen(self) -> tuple[Screen, SourceOpener]:
        """Return the screen, preprocessed if need be, and a function that opens its source."""
        if ready := self.get_ready_screen():
            return ready, _refuse_missing_genes
        data, request = self.prepare_request()
        screen = Screen.from_store(from_anndata(preprocess_in_memory(data, request)))
        return screen, lambda _: open_source(data, request.settings)


def require_dataset_keys(settings: Mapping[str, Any]) -> None:
    """Raise for a keyword that is no key of a dataset, and name a close match."""
    if unknown := sorted(settings.keys() - DATASET_KEYS - {"dataset", "datasets"}):
        DatasetSettings.checked({unknown[0]: settings[unknown[0]]})


def _refuse_missing_genes(needed: list[str]) -> Any:
    """Raise the error for genes that a preprocessed screen lacks and has no source to read from."""
    raise InputError(
        f"The screen holds only perturbed genes, and the panel needs {', '.join(needed[:8])}. "
        "Pass the original data to `run_study`, with the settings that you gave `load_screen`."
    )


def _to_config_value(value: Any) -> Any:
    """Return an array, Index, range, set or tuple as a list, and a NumPy scalar as Python's."""
    if hasattr(value, "tolist"):
        return value.tolist()
    return list(value) if isinstance(value, tuple | range | set) else value


def _name_methods(methods: Any) -> dict[str, Any]:
    """Return each method's name with its Python object, which is None for a name or a path."""
    pairs: list[tuple[str, Any]] = []
    for item in methods if isinstance(methods, list | tuple) else [methods]:
        if isinstance(item, Mapping):
            pairs += item.items()
        elif isinstance(item, str | PathLike):
            pairs.append((str(item), None))
        else:
            usual = re.sub(r"\W", "", getattr(item, "__name__", type(item).__name__))
            pairs.append(item if isinstance(item, tuple) else (usual, item))
    names = [name for name, _ in pairs]
    if repeated := [name for name in names if names.count(name) > 1]:
        remedy = "Remove one"
        if any(code is not None for name, code in pairs if name == repeated[0]):
            remedy += ", or name your own by writing {'my_name': method} in its place in the list"
        raise InputError(f"Two of `methods` have the name {repeated[0]!r}. {remedy}.")
    return dict(pairs)


def warn_of_checks(
    checks: pd.DataFrame,
    terms: Mapping[str, str] | None = None,
    adjust: Collection[str] | None = None,
) -> None:
    """Issue a `ScreenWarning` for each warning in a table of checks, at the user's own line.

    `adjust` is that of the study, and a warning that advises it is dropped. A model has no such
    setting and passes None, so that its warnings say what follows for it instead.
    """
    for row in checks[checks["level"] == "warning"].itertuples():
        message = f"{row.check}: {row.message}"
        if adjust is None:
            message = ADJUST_ADVICE.sub(WITHOUT_ADJUSTING, message)
        if not is_adjusted_for(message, adjust or ()):
            warnings.warn(worded(message, terms or {}), ScreenWarning, stacklevel=3)
