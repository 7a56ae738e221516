"""The perturbations with a strong effect, from Table S2 of Replogle et al. 2022."""

from pathlib import Path

import pandas as pd
from python_calamine import CalamineError

from ...errors import InputError


def strong_perturbations(path: Path, sheet: str) -> frozenset[str]:
    """Symbols with over 50 differential genes, a knock-down of 30 % or more and over 25 cells."""
    try:
        table = pd.read_excel(path, sheet_name=sheet, engine="calamine")
        strong = table[
            (table["Number of DEGs (anderson-darling)"] > 50)
            & (table["percent knockdown"] <= -0.3)
            & (table["number of cells (filtered)"] > 25)
        ]
        return frozenset(strong["genetic perturbation"].str.split("_").str[1])
    except (KeyError, ValueError, TypeError, CalamineError) as error:
        raise InputError(
            f"Cannot read the sheet {sheet!r} of {path} ({error}). `strong_perturbations` needs "
            "a workbook with the columns of Table S2 of Replogle et al. 2022."
        ) from error
