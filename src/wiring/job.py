"""One job of the workflow, as the Snakefile hands it to the process that runs it."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

LIBRARIES = ("numpy", "scipy", "pandas", "scikit-learn", "anndata", "scanpy", "matplotlib")
# An input with this prefix is a receipt for content that the settings name by its hash.
PINNED = "pinned_"
SIDE = "side"  # the shard that holds the side studies
Files = Mapping[str, Any]  # a path, or a list of paths, under each name


@dataclass(frozen=True)
class Job:
    """A call of the function `stage`, such as "study_stages:fit", with its files.

    `settings`, `code` and `libraries` are all that its result depends on, beyond its inputs.
    `context` holds what must trigger no rerun, such as URLs, and `command` starts its process.

    A job may have `parts`, each with further settings and one file, and kept up to date apart.
    Their files lie in a folder beside the job's `index`, where Snakemake does not delete them.
    """

    stage: str
    input: Files
    output: Files
    settings: Mapping[str, Any]
    code: str
    libraries: Mapping[str, str]
    context: Mapping[str, Any]
    parts: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    command: Sequence[str] = ()

    @property
    def json(self) -> str:
        return json.dumps(vars(self) | {"command": []}, default=str)

    @property
    def recipe(self) -> dict[str, Any]:
        """How the result is made, in the form in which a record holds it."""
        found = json.loads(self.json)
        return {key: found[key] for key in ("settings", "parts", "code", "libraries") if found[key]}

    @property
    def record(self) -> Path:
        return Path(self.output["record"])

    @property
    def folder(self) -> Path:
        """The folder of results that the job belongs to."""
        return self.record.parents[1]

    @property
    def sources(self) -> list[Path]:
        """The inputs whose content matters."""
        return _paths(files for name, files in self.input.items() if not name.startswith(PINNED))

    @property
    def products(self) -> list[Path]:
        return _paths(files for name, files in self.output.items() if name != "record")

    def part(self, name: str) -> "Job":
        index = Path(self.output["index"])
        output = {
            "file": str(index.with_suffix("") / f"{name}.npz"),
            "record": str(self.record.with_suffix(f".{name}.json")),
        }
        return replace(
            self, output=output, settings={**self.settings, **self.parts[name]}, parts={}
        )


def _paths(groups: Iterable[Any]) -> list[Path]:
    lists = ([files] if isinstance(files, str) else files for files in groups)
    return [Path(file) for files in lists for file in files]


@cache
def library_versions() -> dict[str, str]:
    """Of those that are installed. With conda for each job, Snakemake's Python has few of them."""
    found = (next(iter(metadata.distributions(name=name)), None) for name in LIBRARIES)
    return {name: one.version for name, one in zip(LIBRARIES, found, strict=True) if one}
