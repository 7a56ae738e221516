"""One job of the workflow, as the Snakefile hands it to the process that runs it."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

LIBRARIES = ("numpy", "scipy", "pandas", "scikit-learn", "anndata", "scanpy", "matplotlib")
# An input with this prefix is a receipt for content that the settings name by its hash.
PINNED = "pinned_"


@dataclass(frozen=True)
class Job:
    """A stage with its files.

    `settings`, `code` and `libraries` are all that its result depends on, beyond its inputs.
    `context` holds what must trigger no rerun, such as URLs, and `command` starts its process.
    """

    stage: str
    input: Mapping[str, Any]
    output: Mapping[str, Any]
    settings: Mapping[str, Any]
    code: str
    libraries: Mapping[str, str]
    context: Mapping[str, Any]
    command: Sequence[str] = ()

    @property
    def json(self) -> str:
        return json.dumps(asdict(self))

    @property
    def recipe(self) -> dict[str, Any]:
        """How the result is made, in the form in which a record holds it."""
        settings = json.loads(json.dumps(self.settings))
        return {"settings": settings, "code": self.code, "libraries": self.libraries}

    @property
    def record(self) -> Path:
        return Path(self.output["record"])

    @property
    def sources(self) -> list[Path]:
        """The inputs whose content matters."""
        return _paths(files for name, files in self.input.items() if not name.startswith(PINNED))

    @property
    def products(self) -> list[Path]:
        return _paths(files for name, files in self.output.items() if name != "record")


def _paths(groups: Any) -> list[Path]:
    lists = ([files] if isinstance(files, str) else files for files in groups)
    return [Path(file) for files in lists for file in files]


@cache
def library_versions() -> dict[str, str]:
    """Of those that are installed. With conda for each job, Snakemake's Python has few of them."""
    found = (next(iter(metadata.distributions(name=name)), None) for name in LIBRARIES)
    return {name: one.version for name, one in zip(LIBRARIES, found, strict=True) if one}
