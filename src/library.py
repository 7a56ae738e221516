"""The study for use from Python. Nothing here writes a file or needs Snakemake."""

import re
import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from numbers import Integral
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd
from anndata import AnnData
from anndata.io import read_elem
from joblib import cpu_count

from .analyses.shared.metadata import StudyMetadata
from .errors import InputError, ScreenWarning
from .files.paths import name_of, require
from .in_memory import study_files
from .methods.user_code import loaded
from .panels.entry import PanelDefinition, resolve_entry
from .pipeline import gather_panel
from .report.headline import study_warnings
from .results import Results
from .screens.download.checksums import ExpectedFile, verify_existing
from .screens.preprocess import PreprocessingRequest, prepare, screen_in_memory
from .screens.read.formats import Data, from_anndata, is_mudata
from .screens.read.stores import from_store
from .screens.renames import with_renames
from .screens.screen import Screen
from .screens.screen_tables import screen_tables
from .screens.simulate import simulate_screen
from .screens.source import open_source
from .settings.changes import provenance
from .settings.config import Config
from .settings.dataset import COMPANIONS, DatasetSettings, FileSettings, Preprocessing
from .settings.layers import load_config
from .settings.methods import resolve_methods
from .settings.study import StudySettings
from .study.gather import SourceOpener
from .tables import file_bytes

Input: TypeAlias = AnnData | pd.DataFrame | str | PathLike[str]
DATASET_KEYS = DatasetSettings.model_fields.keys() - Config.model_fields.keys()
MOST_CORES = 8  # that are taken unasked


def load_screen(data: Input, **settings: Any) -> AnnData:
    """Read, check, filter and log-normalise a screen.

    Parameters
    ----------
    data
        An AnnData (dense, sparse, backed or a view), a MuData, a DataFrame with one row for each
        cell, the path of a file, or "demo" for a simulated screen. It is never changed.
    **settings
        Any key of an entry under `datasets` in the config, such as `label="gene"`, `control="NT"`
        or `min_cells=50`. What is not given is detected. `dataset="k562"` takes the settings of
        that catalogue entry.

    Returns
    -------
    AnnData
        A new one in the layout of `screen.h5ad`: log-normalised values of the perturbed genes,
        with each cell's label in `obs["perturbation"]`. `uns["robid"]["history"]` has the tables
        `checks` and `labels`.

    Warns
    -----
    ScreenWarning
        For each doubt that the checks have.
    """
    if unknown := sorted(settings.keys() - DATASET_KEYS - {"dataset", "datasets"}):
        DatasetSettings.checked({unknown[0]: settings[unknown[0]]})  # raises, with a close match
    call = _Call.of(data, settings)
    with screen_in_memory(*call.prepared()) as file:
        screen: AnnData = read_elem(file)
    _warn(screen.uns["robid"]["history"]["checks"])
    return screen


def run_study(data: Input, *, cores: int | None = None, **settings: Any) -> Results:
    """Rank regression methods on one panel of one screen.

    Parameters
    ----------
    data
        What `load_screen` takes, or what it returned. It is never changed.
    cores
        How many processes share a large study; by default one for each core, up to 8. They are used
        only on Linux, and only if all methods are built in. No result depends on them.
    **settings
        Any key of the config or of an entry under `datasets`, such as `predictors=3`, `seed=0` or
        `label="gene"`. Beyond what the config allows:

        - `panel` may be a list of genes, or a dict such as `{"genes": …, "targets": …}`.
        - `methods` may hold scikit-learn regressors, functions `fit(training, **settings)` that
          return coefficients, and functions that make a regressor. Give them names with a dict,
          as in `{"forest": RandomForestRegressor()}`, or as a list's item `("forest", …)`.

    Returns
    -------
    Results
        The same tables as the workflow writes.

    Examples
    --------
    >>> results = run_study("demo", methods=["ols", "rob_id"])
    >>> results.rankings, results.figure("curves")
    """
    if not (cores is None or (isinstance(cores, Integral) and cores >= 1)):
        raise InputError(f"cores must be a whole number from 1, or None, not {cores!r}.")
    call = _Call.of(data, settings)
    config, entry = call.config, call.panel()
    methods = [loaded(method) for method in resolve_methods(config, Path(), call.objects)]
    screen, open_its_source = call.screen()
    tables = screen_tables(screen, call.dataset.expected.plain())
    _warn(tables["checks"])
    cells = gather_panel(screen, entry, open_its_source).in_memory()
    source = provenance(config, methods, call.name, call.dataset, entry.definition)
    metadata = StudyMetadata.of(call.name, cells.panel, config.part(StudySettings), methods, source)
    files = study_files(metadata, cells, cores or min(cpu_count(), MOST_CORES))
    for name, table in tables.items():
        files[f"{name}.tsv"] = file_bytes(f"{name}.tsv", table, screen.simulated)
    # As it would be read back: without the methods' code, which may not be picklable.
    results = Results(StudyMetadata.parse(metadata.text.encode()), files, call.input_files(entry))
    for doubt in study_warnings(results):
        warnings.warn(doubt, ScreenWarning, stacklevel=2)
    return results


def _warn(checks: pd.DataFrame) -> None:
    for row in checks[checks["level"] == "warning"].itertuples():
        warnings.warn(f"{row.check}: {row.message}", ScreenWarning, stacklevel=3)


@dataclass(frozen=True)
class _Call:
    """The arguments of a call, as the config that says the same."""

    data: Data
    name: str
    config: Config
    objects: dict[str, Any]

    @classmethod
    def of(cls, data: Input, settings: Mapping[str, Any]) -> "_Call":
        keys = {key: _plain(value) for key, value in settings.items() if key not in DATASET_KEYS}
        dataset_keys = {
            key: _plain(value) for key, value in settings.items() if key in DATASET_KEYS
        }
        objects: dict[str, Any] = {}
        if keys.get("methods") is not None:
            keys["methods"], objects = _named_methods(settings["methods"])
        if isinstance(panel := keys.get("panel"), list | Mapping):
            definition = panel if isinstance(panel, Mapping) else {"genes": panel}
            keys |= {"panel": "genes", "panels": {"genes": definition}}
        name, simulated = "data", isinstance(data, str) and data == "demo"
        if isinstance(data, str | PathLike):
            data = Path(data).expanduser()
            name = name_of(data)
            if not simulated and name in load_config().datasets:
                name = f"{name}_file"  # a file gets a catalogue entry's settings only if asked
        elif not (isinstance(data, AnnData | pd.DataFrame) or is_mudata(data)):
            kind = f"{type(data).__module__.partition('.')[0]}.{type(data).__name__}"
            remedy = " Convert it with `.to_pandas()`." if hasattr(data, "to_pandas") else ""
            raise InputError(
                f"The data must be an AnnData, a pandas DataFrame or a path, not {kind}.{remedy}"
            )
        name = str(keys.pop("dataset", name))
        config = load_config(keys, {"datasets": {name: dataset_keys}})
        simulation = config.datasets[name].simulate
        return cls(
            simulate_screen(simulation) if simulated and simulation else data, name, config, objects
        )

    @cached_property
    def dataset(self) -> DatasetSettings:
        return with_renames(self.config.datasets[self.name], Path())

    def panel(self) -> PanelDefinition:
        [name] = self.config.panel
        return resolve_entry(
            self.dataset.panel if name == "auto" else name, self.config.panels, Path()
        )

    def input_files(self, panel: PanelDefinition) -> list[Path]:
        """Those that could be results of an earlier study, and so be written over."""
        rename = self.config.datasets[self.name].rename
        inputs = (self.data, panel.path, Path(rename) if isinstance(rename, str) else None)
        return [path.expanduser() for path in inputs if isinstance(path, Path)]

    def prepared(self) -> tuple[Data, PreprocessingRequest]:
        """Further files are found as the workflow keeps them, and every known hash is checked."""
        dataset = self.dataset
        sources, files = {"source": self.data}, {"source": dataset.part(FileSettings)}
        for role, (key, _) in COMPANIONS.items():
            if file := getattr(dataset, key):
                path = require(file.path or f"resources/{file.file}", Path(), f"{key}.path")
                sources[role], files[role] = path, file
        hashes = {
            role: verify_existing(
                path, ExpectedFile(files[role].bytes, files[role].sha256, files[role].md5)
            )
            for role, path in sources.items()
            if isinstance(path, Path) and path.exists()
        }
        return prepare(sources, hashes, dataset.part(Preprocessing), dataset.sheet)

    def screen(self) -> tuple[Screen, SourceOpener]:
        """The screen, and how to open its source. One that is preprocessed is taken as it is."""
        as_it_is = not (self.dataset.part(Preprocessing).changed() or self.dataset.sheet)
        if as_it_is and (ready := _as_screen(self.data)):
            return ready, _no_source
        data, request = self.prepared()
        screen = Screen.of(from_store(screen_in_memory(data, request)))
        return screen, lambda _: open_source(data, request.settings)


def _as_screen(data: Data) -> Screen | None:
    """None unless these are the very cells, labels and genes that preprocessing left."""
    if not (isinstance(data, AnnData) and "robid" in data.uns and "perturbation" in data.obs):
        return None
    screen = Screen.of(from_anndata(data))
    return screen if screen.is_intact else None


def _no_source(needed: list[str]) -> Any:
    raise InputError(
        f"The screen holds only perturbed genes, and the panel needs {', '.join(needed[:8])}. "
        "Pass the original data to `run_study`, with the settings that you gave `load_screen`."
    )


def _plain(value: Any) -> Any:
    """An array, an Index, a range or a tuple as the list that a config file would have."""
    if hasattr(value, "tolist"):
        return value.tolist()
    return list(value) if isinstance(value, tuple | range | set) else value


def _named_methods(methods: Any) -> tuple[list[str], dict[str, Any]]:
    """The entries of `methods` as the config has them, and the Python objects behind some."""
    items = list(methods.items()) if isinstance(methods, Mapping) else methods
    names: list[str] = []
    objects: dict[str, Any] = {}
    for item in items if isinstance(items, list | tuple) else [items]:
        if isinstance(item, Mapping):
            inner_names, inner_objects = _named_methods(item)
            names += inner_names
            objects |= inner_objects
        elif isinstance(item, str | PathLike):
            names.append(str(item))
        else:
            usual = re.sub(r"\W", "", getattr(item, "__name__", type(item).__name__))
            name, code = item if isinstance(item, tuple) else (usual, item)
            objects[name] = code
            names.append(name)
    if len(set(names)) < len(names):
        raise InputError("Two of `methods` have one name. Name them with a dict: {name: method}.")
    return names, objects
