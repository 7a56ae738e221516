"""The stages that supply an input file and end with its receipt."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ..files import PathLike
from .checksums import Expected, write_receipt
from .download import Patience, obtain


def supply(definition: Mapping[str, Any], patience: Patience, receipt: PathLike) -> None:
    """Verify the file at the definition's `path`, after downloading it if it is absent."""
    path = Path(definition["path"])
    expected = Expected(definition.get("bytes"), definition.get("sha256"), definition.get("md5"))
    write_receipt(receipt, path, obtain(path, definition.get("urls", ()), expected, patience))
