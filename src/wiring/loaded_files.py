"""Watch which of the user's Python files a job loads, and which it looks for without finding them.

The job's record notes both, so that it runs again when such a file changes or appears.
"""

import os
import sys
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from ..files.paths import HOME, is_installed, relative_to_run_folder
from .hashes import read_file_state


def watch_loaded_files() -> dict[str, str]:
    """Start to watch this process's imports, and return a dict that fills as they happen.

    It maps each Python file outside robid and the installed packages to its hash, or to "absent".
    The hash is taken at the moment of loading, so an edit while the job runs makes the job
    outdated.
    """
    states: dict[str, str] = {}
    seen: set[Path] = set()

    @cache  # a job's imports ask some thousand times, which is also why it takes no `Path`
    def is_installed_folder(folder: str) -> bool:
        return is_installed(Path(folder))

    def note(file: Path) -> None:
        """Note the file's state, unless it is installed or was noted before."""
        if file not in seen and not is_installed_folder(str(file.parent)):
            seen.add(file)
            states[relative_to_run_folder(file)] = read_file_state(file)

    def note_loaded(event: str, arguments: tuple[Any, ...]) -> None:
        """Note the file if this audit event of Python's runs or opens Python source."""
        if event == "exec":  # a module whose .pyc file is current is run without being opened
            name = getattr(arguments[0], "co_filename", "")
            if not is_installed_folder(name.rpartition(os.sep)[0]) and Path(name).is_file():
                note(Path(name))
        elif event == "open" and str(arguments[0]).endswith(".py"):
            note(Path(str(arguments[0])))

    def note_missing(name: str, folders: Sequence[str] | None, *_: object) -> None:
        """Note every path at which a module that was not found could have been.

        As the last of Python's finders it hears of each import that fails, which a method may
        catch.
        """
        for folder in map(Path, folders or sys.path):
            if folder != HOME / "workflow" / "scripts":
                note(folder / name.rpartition(".")[2])
                note(folder / f"{name.rpartition('.')[2]}.py")

    sys.addaudithook(note_loaded)
    sys.meta_path.append(SimpleNamespace(find_spec=note_missing))
    return states
