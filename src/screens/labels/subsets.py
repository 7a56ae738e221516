"""Advice on `subset` that leaves a screen with both controls and perturbed cells."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ...errors import IN_SHELL, dataset_key, listing, setting
from ...settings.dataset import Preprocessing, ReadOptions
from .. import SettingError
from ..read.covariates import list_levels, mask_subset
from ..read.matrix import Array
from . import Labels


def advise_subset(
    obs: pd.DataFrame, labels: Labels, options: ReadOptions, column: str, values: Sequence[str]
) -> str:
    """Return the settings that keep these values of a column, for use in a message.

    They include the user's other columns of `subset`, and `min_cells` if a study must lower that.
    """
    subset = {**options.subset, column: values}
    written = {name: [*wanted] if wanted[1:] else wanted[0] for name, wanted in subset.items()}
    advice = dataset_key("subset", written)
    kept = labels.counts(mask_subset(obs, subset))
    most = int(kept[labels.target_column >= 0].max(initial=0))
    if isinstance(options, Preprocessing) and 0 < most < options.min_cells and not IN_SHELL.get():
        advice += f" and {setting('min_cells', max(most // 2, 1))}"
    return advice


def refuse_lopsided_subset(
    obs: pd.DataFrame, labels: Labels, options: ReadOptions, within: Array
) -> None:
    """Raise if the cells `within` the subset have no control, or no perturbed cell.

    `labels` are those of all cells, without the subset.
    """
    for kind, cells in (("controls", labels.codes == 0), ("perturbed cells", labels.codes > 0)):
        if not cells.any() or (cells & within).any():
            continue
        for column, wanted in options.subset.items():  # find the one that removes the last of them
            left = cells & np.asarray(mask_subset(obs, {column: wanted}))
            if not left.any():
                break
            cells = left
        codes, texts = list_levels(obs[column])
        theirs = [texts[code] for code in pd.Series(codes[cells]).value_counts().index]
        raise SettingError(
            f"{setting('subset')} removes all the {kind}, since they have "
            f"{listing(map(repr, theirs))} in the column {column!r}. Add a value of theirs, as in "
            f"{advise_subset(obs, labels, options, column, [*wanted, theirs[0]])}. Or take that "
            f"column out of {setting('subset')}, and keep its levels apart with "
            f"{setting('split_by', [*options.split_by, column])}."
        )
