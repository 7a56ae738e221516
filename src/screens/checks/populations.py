"""Check whether several cell lines or conditions are mixed in one file."""

import re
from collections.abc import Iterator

import numpy as np

from ...errors import dataset_key, listing
from .. import Check, advise_adjust
from ..labels.columns import determines
from ..labels.subsets import advise_subset
from ..read.covariates import encode_groups, list_levels
from ..read.matrix import Array
from ..source import Source
from .kept import KeptCells

DESIGNED = re.compile(
    r"cell.?(line|type)s?|line|condition|treat(ment|ed)?|stim(ulation|ulus|ulated)?|drug|dose"
    r"|time(.?point)?|day|tissue|genotype|species|organism|perturbation.2",
    re.IGNORECASE,
)
# These were computed from the expression, so of course it differs between their levels.
DERIVED = re.compile(
    r".*(cluster|leiden|louvain|snn|phase|cycle|mixscape|doublet).*", re.IGNORECASE
)
MAX_LEVELS = 30
# The share of the controls' variance from which a column counts, by name and otherwise.
SUSPECTED, EVIDENT = 0.01, 0.1


def check_populations(kept: KeptCells) -> list[Check]:
    """Return a finding for each column that splits the cells into populations, or else one "ok"."""
    source, sample = kept.source, kept.sample
    checks = []
    labels = source.labels
    control = labels.codes[sample.rows] == 0
    for name, codes, texts in read_grouping_columns(source):
        levels = np.unique(codes[(labels.codes >= 0) & (codes >= 0)])
        if len(levels) < 2:
            continue
        of_controls = codes[sample.rows][control]
        share = _measure_explained_share(sample.values[control], of_controls)
        # Where the controls all have one level, only the name can tell.
        one_sided = len(np.unique(of_controls)) == 1 and not determines(labels.codes, codes + 1)
        if share < EVIDENT and not (DESIGNED.fullmatch(name) and (share >= SUSPECTED or one_sided)):
            continue
        column = f"The column {name!r} ({listing((texts[level] for level in levels), 5)})"
        mix = "so the cells seem to be a mix of populations."
        if not one_sided:  # the controls are every perturbation's reference
            message = (
                f"{column} explains {share:.0%} of the controls' variance, {mix} Study one at a "
                f"time, with {_advise_one_population(source, name)}."
            )
            if name == source.batch:
                message += f" {advise_adjust('batch')}"
            checks.append(Check("populations", "warning", message))
        elif name not in source.options.split_by:  # `subset` would remove the controls
            apart = np.unique(labels.codes[(labels.codes > 0) & (codes != of_controls[0])])
            split_by = dataset_key("split_by", [*source.options.split_by, name])
            fault = f"{column} has values that no control cell has, {mix}"
            remedy = f"Keep these cells apart with {split_by}, which keeps all the controls."
            checks.append(kept.report("populations", fault, kept.get_names(apart), remedy))
    return checks or [Check("populations", "ok", "No column splits the cells into populations.")]


def _advise_one_population(source: Source, name: str) -> str:
    """Return the `subset` for the level of a column that has the most controls and perturbed cells.

    If no level has both, as with two kinds of control, all levels without controls stay too.
    """
    labels = source.labels
    codes, texts = list_levels(source.obs[name])
    controls, perturbed = (
        np.bincount(codes[cells], minlength=len(texts))
        for cells in (labels.codes == 0, labels.codes > 0)
    )
    levels = [np.minimum(controls, perturbed).argmax()]
    if not (controls * perturbed).any():
        levels = [controls.argmax(), *np.flatnonzero(perturbed)]
    return advise_subset(source.obs, labels, source.options, name, [texts[i] for i in levels])


def read_grouping_columns(source: Source) -> Iterator[tuple[str, Array, list[str]]]:
    """Yield the heading, codes and texts of each column of `obs` that has few levels.

    The labels, the guides and what was computed from the expression, such as clusters, are left
    out.
    """
    for name, column in source.obs.items():
        is_label = name in (source.labels.column, source.labels.guide_column)
        if not (is_label or DERIVED.fullmatch(name)) and (
            groups := encode_groups(column, MAX_LEVELS)
        ):
            yield name, *groups


def _measure_explained_share(values: Array, groups: Array) -> float:
    """Return the share of the genes' total variance between the groups, as an adjusted R²."""
    levels, codes, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    if not 1 < len(levels) < len(values) / 2:
        return 0.0
    centred = values - values.mean(0)
    total = np.square(centred).sum(dtype=float)
    sums = (codes == np.arange(len(levels))[:, None]) @ centred
    between = (np.square(sums).sum(1) / sizes).sum()
    within = (total - between) / (len(values) - len(levels))
    return float(max(1 - within * (len(values) - 1) / total, 0)) if total > 0 else 0.0
