"""Where an analysis that was written for version 0.2 imports these from."""

from .shared.section import Grid, Section

__all__ = ["Grid", "Section"]
