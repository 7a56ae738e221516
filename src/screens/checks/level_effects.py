"""Test whether the cells of one level, such as one dose, differ from the other cells.

A level is a mask of the sampled cells. Perturbed genes are the units of the tests, so guides that
merely differ in strength count as noise.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import chdtrc, stdtr

from ..read.matrix import Array
from ..source import Source
from .sample import CheckSample

MIN_SIDE_CELLS, MIN_GENES_COMPARED = 5, 3  # on each side of a comparison, and that show it
MIN_EFFECT_Z = 3  # standard errors, from which a gene is part of a perturbation's effect
RELATIVE_CHANGE = 0.25  # of the effect, below which pooling does little harm
MIN_SHARE = 0.01  # of the variance, from which a shift of all genes counts
CONTROL_ALPHA = 0.001  # that like controls are taken to be divided


@dataclass(frozen=True)
class LevelEffect:
    """How a level changes the effects of perturbations, of which `genes` were compared.

    `p_value` is the least of three tests' p-values, times three. `inside` and `outside` are the
    mean shifts of the perturbed genes themselves, in the cells with the level and in those without.
    """

    p_value: float
    genes: int
    inside: float
    outside: float


class StandardisedCells:
    """The sampled `values`, centred on the controls and in their standard deviations.

    Each cell has the code of its `environment` and `label`, and as `target` the column of its
    perturbed gene in `values`.
    """

    def __init__(self, source: Source, sample: CheckSample) -> None:
        """Standardise a sample, which must have controls. A gene that is constant in them is 0."""
        self.label = source.labels.codes[sample.rows]
        self.environment = source.environments.codes[sample.rows]
        self.target = np.searchsorted(sample.columns, source.labels.target_column[self.label])
        controls = sample.values[self.label == 0]
        spread = np.where(np.ptp(controls, axis=0) > 0, controls.std(0), np.inf)
        self.values = (sample.values - controls.mean(0)) / spread
        self.controls = self.values[self.label == 0]
        self._covariance = self.controls.T @ self.controls / len(self.controls)

    def control_gap(self, level: Array) -> Array | None:
        """Return the mean of the level's controls less that of the others, or None if too few."""
        inside = level[self.label == 0]
        if min(inside.sum(), (~inside).sum()) < MIN_SIDE_CELLS:
            return None
        return np.asarray(self.controls[inside].mean(0) - self.controls[~inside].mean(0))

    def share_of_controls(self, level: Array) -> float:
        """Return the share of the controls' variance that the level explains, or 0 if it is slight.

        A share that chance could give is 0 too.
        """
        genes = np.trace(self._covariance)
        if (gap := self.control_gap(level)) is None or genes == 0:
            return 0.0
        n = len(self.controls)
        inside = level[self.label == 0].mean()
        ratio = n * inside * (1 - inside) * (gap @ gap) / genes  # about 1 by chance
        freedom = genes**2 / np.square(self._covariance).sum()  # Satterthwaite's
        share = (ratio - 1) / n
        is_clear = chdtrc(freedom, ratio * freedom) < CONTROL_ALPHA
        return float(share) if share >= MIN_SHARE and is_clear else 0.0

    def test_level(self, level: Array) -> LevelEffect | None:
        """Test whether cells with the level respond otherwise than the rest of their environment.

        The three tests look at the perturbed gene itself, at the perturbation's effect on all
        genes, and at a shift that all perturbations share. The result is None if too few have both
        kinds of cell.
        """
        mixed = find_mixed(self.environment, level)
        rows = [np.flatnonzero(self.environment == environment) for environment in mixed]
        first = [cells[0] for cells in rows]
        label = self.label[first]
        target = (np.arange(len(mixed)), self.target[first])
        if len(set(label)) < MIN_GENES_COMPARED:
            return None
        inside = np.array([self.values[cells[level[cells]]].mean(0) for cells in rows])
        outside = np.array([self.values[cells[~level[cells]]].mean(0) for cells in rows])
        if divided := self.share_of_controls(level):  # then each side has its own reference
            inside -= self.controls[level[self.label == 0]].mean(0)
            outside -= self.controls[~level[self.label == 0]].mean(0)

        gap = inside - outside
        sizes = np.array([[len(cells)] for cells in rows])
        share = np.array([[level[cells].mean()] for cells in rows])
        effect = share * inside + (1 - share) * outside  # by chance, it is independent of the gap
        error = np.sqrt(1 / sizes + 1 / len(self.controls))
        clear = np.where(np.abs(effect) >= MIN_EFFECT_Z * error, effect, 0)
        length = np.linalg.norm(clear, axis=1)
        along = (gap * clear).sum(1) / np.where(length > 0, length, np.nan)
        p_values = [
            _test_consistent_change(gap[target], np.abs(effect[target]), label),
            _test_consistent_change(along, length, label),
            1.0 if divided else _test_common_shift(gap, label, self.control_gap(level)),
        ]
        p_value = min(p_values) * len(p_values)
        return LevelEffect(p_value, len(set(label)), inside[target].mean(), outside[target].mean())


def find_mixed(environment: Array, level: Array) -> Array:
    """Return the perturbed environments that have enough cells both with the level and without."""
    perturbed = environment > 0
    sizes = np.bincount(environment[perturbed])
    inside = np.bincount(environment[perturbed & level], minlength=len(sizes))
    return np.flatnonzero(np.minimum(inside, sizes - inside) >= MIN_SIDE_CELLS)


def _test_consistent_change(gap: Array, effect: Array, label: Array) -> float:
    """Return the p-value for the level making effects stronger, or weaker, alike across genes.

    `gap` is the difference that the level makes in each environment. It is taken relative to the
    `effect` there, and the result is 1 if it is small on average.
    """
    relative = gap / np.maximum(effect + np.abs(gap) / 2, 1e-12)
    by_gene = pd.Series(relative).groupby(label).mean().dropna().to_numpy()
    if len(by_gene) < MIN_GENES_COMPARED or abs(by_gene.mean()) < RELATIVE_CHANGE:
        return 1.0
    return _t_test(by_gene)


def _test_common_shift(gap: Array, label: Array, control_gap: Array | None) -> float:
    """Return the p-value for a shift by the level that all perturbations share and
    controls lack.
    """
    gaps = pd.DataFrame(gap).groupby(label).mean().to_numpy()
    common = gaps.mean(0)
    of_others = (gaps.sum(0) - gaps) / (len(gaps) - 1)
    agreement = (gaps * of_others).mean(1)  # estimates the common gap's mean square without bias
    if agreement.mean() / 4 < MIN_SHARE:
        return 1.0
    if control_gap is not None and control_gap @ common > common @ common / 2:
        return 1.0
    return _t_test(agreement, inflation=2)  # each gene is also among the others of the rest


def _t_test(values: Array, inflation: float = 1) -> float:
    """Return the two-sided p-value for a mean of 0, with the standard error times `inflation`."""
    error = inflation * values.std(ddof=1) / np.sqrt(len(values))
    return float(2 * stdtr(len(values) - 1, -abs(values.mean()) / max(error, 1e-12)))
