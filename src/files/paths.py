"""Where robid's own files are, where the user's are, and the names that follow from them."""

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
STANDARD_LIBRARY = Path(sysconfig.get_path("stdlib")).resolve()


def builtin_panels() -> dict[str, Path]:
    """The file of each panel that comes with robid, by name."""
    return {path.stem: path for path in sorted((HOME / "resources" / "panels").glob("[!.]*.tsv"))}


def try_writing(folder: Path) -> None:
    """Make the folder. Unless it takes a new file, raise an `OSError` that names it."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryFile(dir=folder) as file:
            file.write(b"?")
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(folder.absolute())) from error


def ensure_a_cache() -> None:
    """Snakemake, numba and Matplotlib keep caches at home. If they cannot, lend them a folder."""
    try:
        try_writing(Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"))
    except (OSError, RuntimeError):  # the latter for a user who has no home
        spare = tempfile.mkdtemp(prefix="robid-cache-")
        atexit.register(shutil.rmtree, spare, ignore_errors=True)
        os.environ["XDG_CACHE_HOME"] = spare
        os.environ.setdefault("MPLCONFIGDIR", spare)


def is_installed(path: Path) -> bool:
    """Whether it belongs to Python, to an installed package or to robid, and not to the user."""
    if {"site-packages", "dist-packages"} & set(path.parts):
        return True
    return any(path.resolve().is_relative_to(root) for root in (STANDARD_LIBRARY, PACKAGE))


def find(path: str, launch_folder: Path, folders: bool = False) -> Path | None:
    """The file (or, with `folders`, the folder) that the path names, or None.

    A relative path starts at the run folder or, failing that, where it was before any `workdir:`.
    """
    for base in (Path(), launch_folder):
        candidate = base / Path(path).expanduser()
        if candidate.is_file() or (folders and candidate.is_dir()):
            return candidate
    return None


def require(path: str, launch_folder: Path, key: str) -> Path:
    """The file that `find` gives. Without one, the error names the setting `key`."""
    if (file := find(path, launch_folder)) is None:
        where = Path(path).expanduser().absolute()
        raise InputError(f"`{key}` names {where}, which is not a file. Correct the path.")
    return file


def name_of(path: Path) -> str:
    """The file's stem, without the characters that Snakemake or a shell would act on."""
    return re.sub(r"[^\w .+-]|^[ .-]", "_", Path(re.sub(r"\.(gz|bz2|xz)$", "", path.name)).stem)


def relative_to_run_folder(path: Path) -> str:
    """Relative if it lies in the run folder, so that a copy of that folder means its own file."""
    path = Path(os.path.normpath(path.absolute()))
    here = Path.cwd()
    return str(path.relative_to(here) if path.is_relative_to(here) else path)
