"""Where robid's own files are: inside the package in a wheel, beside it in a checkout."""

import sysconfig
from pathlib import Path

VERSION = "0.3.0"
PACKAGE = Path(__file__).resolve().parents[1]
HOME = PACKAGE if (PACKAGE / "workflow").is_dir() else PACKAGE.parent
STANDARD_LIBRARY = Path(sysconfig.get_path("stdlib")).resolve()


def builtin_panels() -> dict[str, Path]:
    return {path.stem: path for path in sorted((HOME / "resources" / "panels").glob("*.tsv"))}


def is_installed(path: Path) -> bool:
    """Whether it belongs to Python, to an installed package or to robid, and not to the user."""
    if {"site-packages", "dist-packages"} & set(path.parts):
        return True
    return any(path.resolve().is_relative_to(root) for root in (STANDARD_LIBRARY, PACKAGE))
