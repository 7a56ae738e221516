"""One job of the workflow, as its script gets it."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from ..files.writing import write_bytes

if TYPE_CHECKING:
    from ..settings.base import Settings

SettingsGroup = TypeVar("SettingsGroup", bound="Settings")
NamedFiles = Mapping[str, Any]  # a path, or a list of paths, under each name

# Every library that can change a result, so that upgrading one reruns the jobs. These are robid's
# own dependencies, and a test keeps them in step with pyproject.toml.
DIRECT_LIBRARIES = (
    "adjusttext",
    *("anndata", "ftfy", "h5py", "hdf5plugin", "jinja2", "joblib", "matplotlib"),
    *("numba", "numpy", "pandas", "pyarrow", "pydantic", "pylatexenc", "python-calamine"),
    *("pyyaml", "scanpy", "scikit-learn", "scipy", "threadpoolctl", "zarr"),
)
# With these, the libraries above compute, decompress, lay out, draw and escape text.
INDIRECT_LIBRARIES = ("numcodecs", "kiwisolver", "pillow", "fonttools", "markupsafe")
SIDE = "side"  # the shard that holds the side studies


@dataclass(frozen=True)
class Job:
    """Everything that a rule's script is told about its job.

    - `input`, `output`, `wildcards` and `threads` are the rule's. Only named files are passed on.
    - `settings`, `code` (the script's fingerprint) and `software` (the libraries' versions) are all
      that the result depends on, beyond the inputs.
    - `context` holds values whose change must trigger no rerun, such as URLs.
    - `results` is the folder of all results.
    - `users_files` are the run's inputs, which no job may delete.
    - `terms` are the dataset's own words for cells, genes and so on, which the job's log uses.
    """

    input: NamedFiles
    output: NamedFiles
    wildcards: Mapping[str, str] = field(default_factory=dict)
    threads: int = 1
    settings: Mapping[str, Any] = field(default_factory=dict)
    context: Mapping[str, Any] = field(default_factory=dict)
    code: str = ""
    software: Mapping[str, str] = field(default_factory=dict)
    results: str = "results"
    users_files: Iterable[str] = ()
    terms: Mapping[str, str] = field(default_factory=dict)

    def get_settings(self, model: type[SettingsGroup]) -> SettingsGroup:
        """Return the job's settings as an instance of a group of settings, such as `Design`.

        The rule must name every field of that group among its settings.
        """
        return model(**{key: self.settings[key] for key in model.model_fields})

    def write(self, outputs: Iterable[str], contents: Mapping[str, bytes]) -> None:
        """Write each of the `outputs` atomically, with its bytes from `contents`.

        The keys of `contents` are paths within the job's `folder`, and must match `outputs`
        exactly.
        """
        names = {Path(file).relative_to(self.folder).as_posix(): file for file in outputs}
        if differing := names.keys() ^ contents.keys():
            raise RuntimeError(f"The rule and its script disagree on the files {differing}.")
        for name, content in contents.items():
            write_bytes(names[name], content)

    @property
    def json(self) -> str:
        """The whole job as JSON, which its process reads from standard input."""
        return json.dumps(vars(self), default=str)

    @property
    def made_with(self) -> dict[str, Any]:
        """The job's settings, code and software as JSON values, as its record holds them."""
        made_with = {"settings": self.settings, "code": self.code, "software": self.software}
        return dict(json.loads(json.dumps(made_with, default=str)))

    @property
    def record(self) -> Path:
        """The path of the job's record."""
        return Path(self.output["record"])

    @property
    def folder(self) -> Path:
        """The folder of results that the job writes to, which holds its `made_from/`."""
        return self.record.parents[1]

    @property
    def input_files(self) -> list[Path]:
        """The paths of all inputs."""
        return flatten_paths(self.input.values())

    @property
    def output_files(self) -> list[Path]:
        """The paths of all outputs but the record."""
        return flatten_paths(files for name, files in self.output.items() if name != "record")


def flatten_paths(groups: Iterable[Any]) -> list[Path]:
    """Return one list of paths from items that are each a path or a list of paths."""
    lists = ([files] if isinstance(files, str) else files for files in groups)
    return [Path(file) for files in lists for file in files]


@cache
def find_library_versions() -> dict[str, str]:
    """Return the version of each installed library that can change a result."""
    names = (*DIRECT_LIBRARIES, *INDIRECT_LIBRARIES)
    installed = {name: next(iter(metadata.distributions(name=name)), None) for name in names}
    return {name: package.version for name, package in installed.items() if package}
