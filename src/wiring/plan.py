"""The plan of a run: the datasets, panels, methods and shards that its config asks for.

It is built while Snakemake reads the Snakefile, so a bad config is refused before any job starts.
"""

import json
import math
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from ..files.paths import HOME, SYMBOL_TABLE, find_file
from ..files.writing import hash_file
from ..methods.registry import ConfiguredMethod
from ..panels.entry import PanelDefinition, resolve_panel_entry
from ..settings.changes import describe_inputs
from ..settings.config import Config
from ..settings.layers import load_with_own_keys, read_yaml, restore_types
from ..settings.methods import resolve_methods
from .datasets import Dataset, InputFile, require_files, resolve_dataset
from .folder_sources import FolderSource, check_folder_sources
from .job import SIDE, find_library_versions
from .other_tags import require_current_run
from .records import read_verified_hash
from .stored_screen import StoredScreen, find_source_size, find_stored_screen

CONFIG_FILE = "config/config.yaml"
BUILT_IN = "built-in"  # the group of methods that share a job. A user's method has its own.
TARGETS_PER_SHARD = 80
BYTES_PER_SHARD = 20_000_000
MAX_AUTO_SHARDS = 8  # the limit where the number is guessed from the size of the source


@dataclass(frozen=True)
class Invocation:
    """How Snakemake was called.

    - `launch_folder` is where the command was typed, and `results` is where results go.
    - `is_module` is true if another workflow, the parent, uses robid as a module.
    - `typed` has the settings from `--config`.
    - `in_cluster_job` is true in the Snakemake process that a cluster starts for one job.

    The last four fields are functions, since Snakemake knows their answers only after it has read
    the Snakefile: whether any rule makes a file, whether jobs are run (and not just listed or
    drawn), which rules and files `-R` forces, and whether `--touch` was given.
    """

    launch_folder: Path
    results: Path = Path("results")
    is_module: bool = False
    typed: Mapping[str, Any] = field(default_factory=dict)
    in_cluster_job: bool = False
    uses_conda: bool = False
    is_dry_run: bool = False
    is_verbose: bool = False
    has_rule_for: Callable[[str], bool] = lambda file: False
    runs_jobs: Callable[[], bool] = lambda: False
    list_forced: Callable[[], list[str]] = list
    only_touches: Callable[[], bool] = lambda: False

    @cached_property
    def software(self) -> dict[str, str]:
        """The versions of the libraries that the jobs will run with, and of robid's symbols."""
        symbols = {SYMBOL_TABLE.name: hash_file(SYMBOL_TABLE)}
        if self.uses_conda:  # that file pins every version
            return symbols | {"conda": hash_file(HOME / "envs" / "jobs.yaml")}
        return symbols | find_library_versions()


@dataclass(frozen=True)
class Plan:
    """Everything that one invocation of Snakemake is asked for.

    - `added_settings` has the values of the keys that `OWN_SETTINGS` adds to the config.
    - `datasets` has each dataset by name, and `stored_screens` the screen of each whose source is
      gone.
    - `panels` has each dataset's panels, by the names of their folders.
    - `folder_sources` says what each folder of results is made from.
    """

    config: Config
    added_settings: dict[str, Any]
    invocation: Invocation
    datasets: dict[str, Dataset]
    stored_screens: dict[str, StoredScreen]
    panels: dict[str, dict[str, PanelDefinition]]
    methods: list[ConfiguredMethod]
    folder_sources: dict[str, FolderSource]

    @classmethod
    def from_config(
        cls,
        given: Mapping[str, Any],
        invocation: Invocation,
        own_settings: Mapping[str, Any] | None = None,
    ) -> "Plan":
        """Check the config that Snakemake was `given`, and return its plan.

        `own_settings` are further keys that the config may have, with their defaults.
        """
        config, added = load_with_own_keys(_read_configs(given, invocation), own_settings or {})
        folder = invocation.launch_folder
        datasets, stored, sources = {}, {}, []
        panels: dict[str, dict[str, PanelDefinition]] = defaultdict(dict)
        for entry in config.dataset:
            dataset = resolve_dataset(entry, config.datasets, folder, invocation.software)
            datasets[dataset.name] = dataset
            # In a module, a file that is not there is one that the parent has yet to make.
            awaited = invocation.is_module and dataset.files["source"].how == "verified"
            if not awaited and (screen := find_stored_screen(dataset, invocation.results)):
                stored[dataset.name] = screen
            else:
                sources.append((dataset.name, dataset.folder_source))
                if not invocation.is_module:
                    require_files(dataset, config.datasets, folder)
            for panel in _resolve_panels(config, dataset, folder):
                name = _name_panel_folder(panel.name, config.tag)
                panels[dataset.name][name] = panel
                source = FolderSource.from_path("panels", panel.named, panel.path)
                sources.append((f"{dataset.name}/{name}", source))
        methods = resolve_methods(config, folder)
        by_folder = check_folder_sources(sources, invocation.results)
        return cls(config, added, invocation, datasets, stored, dict(panels), methods, by_folder)

    @cached_property
    def settings(self) -> dict[str, Any]:
        """The whole config, with every default and the added settings, as plain values."""
        return dict(json.loads(json.dumps(self.config.to_dict()))) | self.added_settings

    @property
    def studies(self) -> list[tuple[str, str]]:
        """The names of the dataset and of the panel's folder, for each study of this run."""
        return [(dataset, panel) for dataset, panels in self.panels.items() for panel in panels]

    @cached_property
    def files(self) -> dict[str, InputFile]:
        """The input files of all datasets, by their keys."""
        datasets = self.datasets.values()
        return {file.key: file for dataset in datasets for file in dataset.files.values()}

    def will_verify(self, file: InputFile) -> bool:
        """Return whether this run will hash an input file and write its record.

        It will if the file is new or was touched, or if `-R` forces its rule.
        """
        forced = self.invocation.list_forced()
        is_forced = any(target.endswith((file.record, file.rule)) for target in forced)
        return is_forced or read_verified_hash(Path(file.record), file.path) is None

    def list_shards(self, dataset: str, panel: str) -> list[str]:
        """Return the names of a study's shards, such as "1of2" and "2of2".

        A shard is a share of the targets that has jobs of its own. Their number is settled before
        any job runs, so that a dry run is exact.
        """
        count = self.config.shards
        if count == "auto":
            count = self._guess_shards(self.datasets[dataset], self.panels[dataset][panel])
        return [f"{i + 1}of{count}" for i in range(count)]

    def _guess_shards(self, dataset: Dataset, panel: PanelDefinition) -> int:
        """Return how many shards a study gets under `shards: auto`.

        That follows from the number of targets if the config tells it, and else from the size of
        the source. It must not depend on whether the source is there, because a cluster job builds
        the plan again, later, and must get the same number.
        """
        is_known = panel.size is not None or panel.definition["rule"] != "perturbed"
        targets = panel.size if is_known else dataset.settings.expected.genes
        if is_known or targets is not None or dataset.settings.simulate:
            return math.ceil((targets or 1) / TARGETS_PER_SHARD)
        size = dataset.settings.bytes
        if size is None and dataset.files["source"].how == "verified":
            if self.invocation.is_module:  # the parent may have yet to make the file
                return 1
            size = find_source_size(dataset, self.invocation.results)
        return min(math.ceil(size / BYTES_PER_SHARD), MAX_AUTO_SHARDS) if size else MAX_AUTO_SHARDS

    def get_methods(self, shard: str) -> list[ConfiguredMethod]:
        """Return the methods that are fitted on a shard, where `side` is the side studies."""
        return self.config.select_methods(self.methods) if shard == SIDE else self.methods

    def group_methods(self, shard: str) -> dict[str, list[ConfiguredMethod]]:
        """Return the methods of each job that fits this shard, by the job's wildcard `group`.

        The built-in methods share one job, and each of the user's has its own. The side studies fit
        the built-in methods themselves, so their shard has only the user's.
        """
        groups: dict[str, list[ConfiguredMethod]] = {}
        for method in self.get_methods(shard):
            if method.code:
                groups[f"own-{method.name}"] = [method]
            elif shard != SIDE:
                groups.setdefault(BUILT_IN, []).append(method)
        return groups

    @cached_property
    def users_files(self) -> set[Path]:
        """The resolved path of every file of the user's that the run reads."""
        data = [path for dataset in self.datasets.values() for path in dataset.users_files]
        panels = [entry.path for entries in self.panels.values() for entry in entries.values()]
        code = [method.code for method in self.methods]
        return {path.resolve() for path in (*data, *panels, *code) if path}

    def describe_provenance(self, dataset: str, panel: str) -> dict[str, Any]:
        """Return what study.yaml notes of a study's data, panel and changed settings."""
        definition = self.panels[dataset][panel].definition
        settings = self.datasets[dataset].settings
        return describe_inputs(self.config, self.methods, dataset, settings, definition)

    @cached_property
    def other_tags(self) -> dict[tuple[str, str], str]:
        """The tag of each study that `compare_tags` adds, by its dataset and its panel's folder."""
        return {
            (dataset, _name_panel_folder(entry.name, tag)): tag
            for dataset, panels in self.panels.items()
            for entry in panels.values()
            for tag in self.config.compare_tags
            if tag != (self.config.tag or "")
        }

    @property
    def compared(self) -> list[tuple[str, str]]:
        """The studies in the comparison: this run's, and then those of `compare_tags`."""
        return [*self.studies, *self.other_tags]

    def require_other_tags(self) -> None:
        """Raise an `InputError` if a run in `compare_tags` is missing or outdated."""
        for (dataset, panel), tag in self.other_tags.items():
            folder = self.invocation.results / dataset / panel
            require_current_run(folder, tag, self.invocation.software)


def _resolve_panels(config: Config, dataset: Dataset, launch_folder: Path) -> list[PanelDefinition]:
    """Return the definition of each panel that the config asks for on this dataset."""
    names = [dataset.settings.panel if name == "auto" else name for name in config.panel]
    if "always_active" in names:  # `auto` would share its folder, and this is the stricter rule
        names = [name for name in names if name != "auto"]
    return [resolve_panel_entry(name, config.panels, launch_folder) for name in names]


def _name_panel_folder(panel: str, tag: str | None) -> str:
    """Return the name of the folder for a panel's results: `PANEL`, or `PANEL.TAG`."""
    return f"{panel}.{tag}" if tag else panel


def _read_configs(given: Mapping[str, Any], invocation: Invocation) -> list[Mapping[str, Any]]:
    """Return the layers of the config, of which each overrides those before it.

    They are the shipped config, the user's config/config.yaml, `--configfile` and `--config`.
    """
    files = [HOME / CONFIG_FILE]
    typed: Mapping[str, Any] = {}
    if not invocation.is_module:  # there, the config folder and the command line are the parent's
        if users_config := find_file(CONFIG_FILE, invocation.launch_folder):
            files.append(users_config)
        typed = restore_types(invocation.typed, on_command_line=True)
    return [*map(restore_types, [*map(read_yaml, files), given]), typed]
