"""Progress bars, in a terminal or a notebook."""

from collections.abc import Iterable
from typing import TypeVar

from tqdm.auto import tqdm

Item = TypeVar("Item")


def progress(items: Iterable[Item], title: str, total: int | None = None) -> Iterable[Item]:
    """A bar that appears only if the work takes a while."""
    return tqdm(items, title, total, leave=False, delay=3, mininterval=1)
