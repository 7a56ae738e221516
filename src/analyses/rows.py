"""Where an analysis that was written for version 0.2 imports this from."""

from .shared.rows import long

__all__ = ["long"]
