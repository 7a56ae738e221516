"""The user's paths, and the folder names that follow from them."""

import os
import re
from pathlib import Path

from ..errors import InputError


def find(path: str, launch_folder: Path, folders: bool = False) -> Path | None:
    """A relative path starts at the run folder or, failing that, where the command was typed."""
    for base in (Path(), launch_folder):
        if (found := base / Path(path).expanduser()).is_file() or (folders and found.is_dir()):
            return found
    return None


def require(path: str, launch_folder: Path, key: str) -> Path:
    if (found := find(path, launch_folder)) is None:
        where = Path(path).expanduser().absolute()
        raise InputError(f"`{key}` names {where}, which is not a file. Correct the path.")
    return found


def name_of(path: Path) -> str:
    """The file's stem, without the characters that Snakemake or a shell would act on."""
    return re.sub(r"[^\w .+-]|^[ .-]", "_", Path(re.sub(r"\.(gz|bz2|xz)$", "", path.name)).stem)


def from_here(path: Path) -> str:
    """Relative if it lies in the run folder, so that a copy of that folder means its own file."""
    path, here = Path(os.path.normpath(path.absolute())), Path.cwd()
    return str(path.relative_to(here) if path.is_relative_to(here) else path)
