"""Decide which cells stay and which genes count as perturbed, as CausalBench does."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from ..errors import dataset_key, listing, setting
from ..settings.dataset import Preprocessing
from . import SettingError
from .read.matrix import Array
from .read.values import COUNTS
from .scan import Scan
from .source import Source

MIN_CONTROLS = 10


def filter_by_label(source: Source, strong: Collection[str] | None) -> dict[str, Array]:
    """Return, for each filter that needs no expression value, the mask of the cells that pass it.

    `strong` names the only perturbations to keep, or is None to keep all.
    """
    labels = source.labels
    tests = {"read": np.ones(len(source.labels.codes), dtype=bool)}
    if source.within is not None:
        tests["in the subset"] = source.within
    tests["has a label"] = labels.codes >= 0
    if strong is not None:
        passes = [True, *(name in strong for name in labels.names[1:]), False]
        tests["strong perturbation"] = np.array(passes)[labels.codes]
    return tests


def apply_filters(
    source: Source, scanned: Scan, filters: Preprocessing, strong: Collection[str] | None
) -> tuple[Array, pd.DataFrame, pd.DataFrame]:
    """Return the mask of kept cells, a table of all genes, and a table of what each step removed.

    Raise a `SettingError` if too few controls or perturbed cells stay.
    """
    labels = source.labels
    tests = filter_by_label(source, strong)
    if filters.knockdown_percentile is not None:
        tests["target knocked down"] = scanned.knocked_down
    if source.values == COUNTS:
        tests["not empty"] = scanned.totals > 0
    keep = tests["read"]
    remaining = []
    for step, passes in tests.items():
        keep = keep & passes
        remaining.append((step, keep.sum(), np.count_nonzero(labels.counts(keep)[1:])))
    steps = pd.DataFrame(remaining, columns=["step", "cells", "perturbations"])
    for name in ("cells", "perturbations"):
        steps[f"{name}_removed"] = steps[name].shift(fill_value=steps[name][0]) - steps[name]

    controls = labels.counts(keep)[0]
    perturbed_cells = labels.cells_per_gene(len(source.genes.ids), keep)
    if controls < MIN_CONTROLS:
        remedy = f"If the controls have more labels, list them all as {dataset_key('control')}."
        if filters.subset:
            remedy += f" If {setting('subset')} removed the others, add their values to it."
        raise SettingError(
            f"It has only {controls} usable control cells, and at least {MIN_CONTROLS} are needed. "
            f"{remedy}"
        )
    if perturbed_cells.max() < filters.min_cells:
        raise _explain_too_few_cells(source, filters, strong, int(perturbed_cells.max()))
    genes = pd.DataFrame(
        {
            "symbol": source.genes.symbols,
            "perturbed": perturbed_cells >= filters.min_cells,
            "perturbed_cells": perturbed_cells,
            "control_mean": scanned.control_mean,
            "control_detected": scanned.control_detected / controls,
        },
        index=source.genes.ids,
    )
    return keep, genes, steps


def _explain_too_few_cells(
    source: Source, filters: Preprocessing, strong: Collection[str] | None, most: int
) -> SettingError:
    """Return the error for a screen in which no gene has `min_cells`. The best gene has `most`."""
    labels = source.labels
    if not (labels.target_column >= 0).any():
        in_subset = f" that {setting('subset')} keeps" if filters.subset else ""
        return SettingError(
            f"No label in the column {labels.column!r}{in_subset} names one measured gene, and a "
            f"study needs some that do. The labels are {listing(labels.names, 4)}, and the genes "
            f"are spelt like {listing(source.genes.symbols, 3)}. If the labels are guides or other "
            f"names of genes, map them to their genes with {dataset_key('rename')}. A screen of "
            "drugs or of unmeasured genes serves only to fit or evaluate a model."
        )
    in_use = {"knockdown_percentile": filters.knockdown_percentile, "strong_perturbations": strong}
    if most:
        remedy = f"Lower the limit, as in {dataset_key('min_cells', max(most // 2, 1))}."
    elif keys := [dataset_key(key) for key, value in in_use.items() if value is not None]:
        remedy = f"Remove {' or '.join(keys)}."
    else:
        remedy = (
            f"Those cells are empty in {source.matrix_name}. Use a file that has their counts, or "
            f"name a matrix that has them as {dataset_key('matrix')}."
        )
    return SettingError(
        f"No measured gene has {filters.min_cells} cells left in which it is perturbed; the most "
        f"is {most}. {remedy}"
    )
