"""Checks of a screen that need its values. Those of labels and matrix arise while it is read."""

import pandas as pd

from ..check import CHECKS
from ..source import Source
from .batch import check_batch
from .depth import check_depth
from .knockdown import check_knockdown
from .populations import check_populations
from .sample import Glimpse


def check_screen(source: Source, glimpse: Glimpse) -> pd.DataFrame:
    """The table `checks.tsv`, with at least one row for each check."""
    found = [
        *source.checks,
        check_knockdown(source, glimpse),
        *check_populations(source, glimpse),
        *check_depth(source, glimpse),
        *check_batch(source),
    ]
    return pd.DataFrame(sorted(found, key=lambda finding: CHECKS.index(finding.check)))
