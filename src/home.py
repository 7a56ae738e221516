"""Where the workflow's own files are: inside the package in a wheel, beside it in a checkout."""

from pathlib import Path

PACKAGE = Path(__file__).resolve().parent
HOME = PACKAGE if (PACKAGE / "workflow").is_dir() else PACKAGE.parent


def builtin_panels() -> dict[str, Path]:
    return {path.stem: path for path in sorted((HOME / "resources" / "panels").glob("*.tsv"))}
