"""Find robid's own files and the user's, and derive names from their paths."""

import atexit
import os
import re
import shutil
import sysconfig
import tempfile
from pathlib import Path

from ..errors import InputError

VERSION = "0.5.0"
PACKAGE = Path(__file__).resolve().parents[1]
HOME = PACKAGE if (PACKAGE / "workflow").is_dir() else PACKAGE.parent
SYMBOL_TABLE = HOME / "resources" / "symbols" / "rpe1.tsv"  # whose source has only Ensembl ids
STANDARD_LIBRARY = Path(sysconfig.get_path("stdlib")).resolve()


def find_builtin_panels() -> dict[str, Path]:
    """Return the file of each panel that comes with robid, by the panel's name."""
    return {path.stem: path for path in sorted((HOME / "resources" / "panels").glob("[!.]*.tsv"))}


def try_writing(folder: Path) -> None:
    """Create the folder and test that it takes a file. If not, raise an `OSError` naming it."""
    folder.absolute().mkdir(parents=True, exist_ok=True)  # its error names what is in the way
    try:
        with tempfile.TemporaryFile(dir=folder) as file:
            file.write(b"?")
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(folder.absolute())) from error


def ensure_a_cache() -> None:
    """Point the user's cache folder to a temporary one, if it is not writable.

    Snakemake, numba and Matplotlib all keep caches there. The temporary folder is removed at exit.
    """
    try:
        try_writing(Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"))
    except (OSError, RuntimeError):  # the latter for a user who has no home
        spare = tempfile.mkdtemp(prefix="robid-cache-")
        atexit.register(shutil.rmtree, spare, ignore_errors=True)
        os.environ["XDG_CACHE_HOME"] = spare
        os.environ.setdefault("MPLCONFIGDIR", spare)


def is_installed(path: Path) -> bool:
    """Return whether a path belongs to Python, an installed package or robid itself."""
    if {"site-packages", "dist-packages"} & set(path.parts):
        return True
    return any(path.resolve().is_relative_to(root) for root in (STANDARD_LIBRARY, PACKAGE))


def find_file(path: str, launch_folder: Path, folders: bool = False) -> Path | None:
    """Return the file that a path in the config names, or None if there is none.

    With `folders`, a folder counts too. A relative path starts at the run folder or, failing that,
    at `launch_folder`, where the command was typed.
    """
    for base in (Path(), launch_folder):
        candidate = base / Path(path).expanduser()
        if candidate.is_file() or (folders and candidate.is_dir()):
            return candidate
    return None


def require_file(path: str, launch_folder: Path, key: str) -> Path:
    """Return the file that a path in the config names, or raise an error that names its `key`."""
    if (file := find_file(path, launch_folder)) is None:
        where = Path(path).expanduser().absolute()
        raise InputError(f"`{key}` names {where}, which is not a file. Correct the path.")
    return file


def make_safe_name(path: Path) -> str:
    """Return a file's stem, with `_` for each character that Snakemake or a shell would act on.

    An ending such as `.gz` is dropped first, so cells.csv.gz gives "cells".
    """
    return re.sub(r"[^\w .+-]|^[ .-]", "_", Path(re.sub(r"\.(gz|bz2|xz)$", "", path.name)).stem)


def relative_to_run_folder(path: Path) -> str:
    """Return the path relative to the current folder if it lies within it, and else absolute.

    So in a copy of the run folder, a recorded path means the copy's own file.
    """
    path = Path(os.path.normpath(path.absolute()))
    here = Path.cwd()
    return str(path.relative_to(here) if path.is_relative_to(here) else path)
