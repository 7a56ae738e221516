"""A panel's cells, sorted by perturbation, with their batches and depths."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from ..errors import InputError
from ..screens import LARGEST_LOG
from ..screens.normalise import LARGE_SHARE, leaks_through_total
from ..shifts.linalg import Array, slices
from ..shifts.moments import Moments, centre_of

if TYPE_CHECKING:
    from ..panels.panel import Panel

# When adjusting for the batch, the cells of a batch with fewer controls than this are dropped.
MIN_CONTROLS_PER_BATCH = 10
CACHED_VALUES = 1 << 24  # about how many numbers each cache of `Cells` may hold
ADJUST_REMEDIES = {
    "batch": "`adjust: [batch]` needs each cell's batch. Name its column as the dataset's `batch`.",
    "depth": "`adjust: [depth]` needs raw counts, or a column `total_counts`. Give one of them.",
}


@dataclass(frozen=True)
class Perturbations:
    """A screen's perturbation labels, for cells that are sorted by label.

    Each list has one entry for each label. `sizes` is its number of cells, and `aims` the ids of
    its perturbed genes ("" for one that was not measured). `pooled` is its name without `split_by`;
    labels that share that name, such as the doses of one perturbation, are siblings.

    Elsewhere a label is known by its position in these lists, and the controls are label 0.
    """

    labels: list[str]
    sizes: list[int]
    aims: list[list[str]]
    pooled: list[str]

    def take(self, labels: Sequence[int]) -> "Perturbations":
        """Return only these labels, which are then numbered anew."""
        lists: list[list[Any]] = [self.labels, self.sizes, self.aims, self.pooled]
        return Perturbations(*([values[label] for label in labels] for values in lists))

    @cached_property
    def starts(self) -> Array:
        """The row at which each label's cells start, followed by the total number of cells."""
        return np.cumsum([0, *self.sizes])

    def rows(self, label: int) -> slice:
        """Return the rows of a label's cells, among all cells."""
        return slice(self.starts[label], self.starts[label + 1])

    @cached_property
    def nonempty(self) -> Array:
        """The labels that have cells. Adjusting may leave one without."""
        return np.flatnonzero(self.sizes)

    @cached_property
    def divisors(self) -> Array:
        """Each label's number of cells, but at least 1, by which `sums` are divided into means."""
        return np.asarray(np.maximum(self.sizes, 1))

    def sums(self, values: Array) -> Array:
        """Sum one value for each cell into one value for each label."""
        sums = np.zeros(len(self.sizes), values.dtype)
        sums[self.nonempty] = np.add.reduceat(values, self.starts[self.nonempty])
        return sums

    def blocks(self, cells: int, first: int = 0) -> Iterator[tuple[slice, Array, Array]]:
        """Yield the rows from `first` on in blocks of `cells`, to sum them in bounded memory.

        Each block comes as its slice of rows, the labels that occur in it, and the row within the
        block at which each of them starts.
        """
        starts = self.starts[self.nonempty]
        for rows in slices(self.starts[-1], cells, first):
            running = starts.searchsorted(rows.start, "right") - 1  # it may have begun before
            present = slice(running, starts.searchsorted(rows.stop))
            yield rows, self.nonempty[present], (starts[present] - rows.start).clip(0)

    @cached_property
    def siblings(self) -> dict[str, list[int]]:
        """For each name in `pooled`, the labels that share it."""
        labels_by_name = defaultdict(list)
        for e, name in enumerate(self.pooled):
            labels_by_name[name].append(e)
        return dict(labels_by_name)

    @cached_property
    def first_sibling(self) -> list[int]:
        """For each label, the first of its siblings, which may be itself."""
        return [self.siblings[name][0] for name in self.pooled]

    @cached_property
    def alone(self) -> dict[str, list[int]]:
        """For each gene, the labels that perturb it and no other gene.

        They are siblings. If several sets of siblings qualify, it is the set with the most cells.
        """
        by_size = sorted(self.siblings.values(), key=lambda es: sum(self.sizes[e] for e in es))
        return {self.aims[es[0]][0]: es for es in by_size if len(self.aims[es[0]]) == 1}

    @cached_property
    def labels_by_gene(self) -> dict[str, list[int]]:
        """For each gene, all labels that perturb it, alone or together with other genes."""
        labels_by_gene = defaultdict(list)
        for e, genes in enumerate(self.aims):
            for gene in set(genes):
                labels_by_gene[gene].append(e)
        return labels_by_gene

    @cached_property
    def n_perturbed_genes(self) -> Array:
        """For each label, the number of genes that it perturbs, measured or not."""
        return np.array([len(set(genes) - {""}) + genes.count("") for genes in self.aims])


@dataclass(frozen=True)
class Covariates:
    """What is known of each cell beside the panel's genes. What is not known is None.

    `batch` and `guide` are codes, and `depth` is the log of the total count. `expm1_sum` is the
    sum over all the file's genes with their logs undone. Only logs without a common total have it.
    """

    batch: Array | None = None
    depth: Array | None = None
    guide: Array | None = None
    expm1_sum: Array | None = None

    def __getitem__(self, cells: Array | slice) -> "Covariates":
        """Return the covariates of the selected cells."""
        covariates = (getattr(self, field.name) for field in fields(self))
        return Covariates(*(None if values is None else values[cells] for values in covariates))

    def lacks(self, adjust: Sequence[str]) -> list[str]:
        """Return the names in `adjust` of the covariates that are not known."""
        return [name for name in adjust if getattr(self, name) is None]

    def adjustable(self, controls: int) -> Array:
        """Return the mask of the cells whose batch has enough controls to adjust for it.

        `controls` is the number of control cells, which come first.
        """
        batch = np.asarray(self.batch)
        controls_by_batch = np.bincount(batch[:controls], minlength=batch.max() + 1)
        return np.asarray(controls_by_batch[batch] >= MIN_CONTROLS_PER_BATCH)


class NotAdjustableError(InputError):
    """The screen lacks what `adjust` needs. A side study leaves that design out."""


@dataclass
class Cells:
    """A panel's expression values, on one scale and centred on the control mean.

    `stored` returns a gene's log values, which it may read on demand, and `kept` picks from them
    the cells in use. `scale` and `adjust` say how they are transformed before use.

    The sums for a pair of genes are computed once, and from those two genes alone. So no
    genes × genes matrix is ever held, and no bit of a result depends on which other genes are in
    use.
    """

    panel: "Panel"
    perturbations: Perturbations
    stored: Callable[[str], Array]
    covariates: Covariates = field(default_factory=Covariates)
    scale: str = "log1p"
    adjust: tuple[str, ...] = ()
    kept: Array | slice = field(default_factory=lambda: slice(None))
    _values: dict[str, Array] = field(default_factory=dict, init=False)
    _means: dict[tuple[str, ...], Array] = field(default_factory=dict, init=False)

    def count_share(self, gene: str) -> float:
        """Return the gene's mean share of a control cell's counts, or NaN if totals are unknown."""
        controls = self.stored(gene)[self.perturbations.rows(0)]
        return float(np.expm1(controls).mean() / self.panel.total) if self.panel.total else np.nan

    def leaks(self, target: str) -> bool:
        """Return whether the target shows in the other genes through each cell's total.

        Where the total is known, the target's share of it decides. Otherwise the sum of the other
        genes stands in for the total. Both rules look at the controls alone.
        """
        if self.covariates.expm1_sum is None:
            return self.count_share(target) > LARGE_SHARE
        controls = self.perturbations.rows(0)
        own = np.expm1(self.stored(target)[controls].astype(float))
        return leaks_through_total(own, self.covariates.expm1_sum[controls] - own)

    def _compute_rest_of_total(self, target: str) -> Array:
        """Return the factor by which each cell's total changes when the target is left out of it.

        If the total is unknown, the sum of the other genes takes its place. It is divided by its
        median in the controls, which keeps the values on about the scale that they had.
        """
        own = np.expm1(self.stored(target).astype(float))
        if self.covariates.expm1_sum is None:
            return np.asarray(1 - own / self.panel.total)
        others = self.covariates.expm1_sum - own
        of_controls = others[self.perturbations.rows(0)]
        return np.asarray(others / np.median(of_controls[of_controls > 0]))

    def for_target(self, target: str) -> "Cells":
        """Return these stored cells, with the other genes rescaled if the target `leaks`.

        Dividing by a total that holds the target would give it away to its own predictors, so they
        are divided by a total without it.
        """
        if not self.leaks(target):
            return self
        # A cell may have nothing but the target.
        rest = np.maximum(self._compute_rest_of_total(target), np.finfo(np.float32).eps)

        def stored(gene: str) -> Array:
            """Return a gene's log values, normalised by a total without the target.

            The target's own values stay as they are.
            """
            values = self.stored(gene).astype(float)
            return values if gene == target else np.asarray(np.log1p(np.expm1(values) / rest))

        covariates = self.covariates
        if covariates.depth is not None:
            covariates = replace(covariates, depth=covariates.depth + np.log(rest))
        return replace(self, stored=stored, covariates=covariates)

    def view(self, scale: str, adjust: tuple[str, ...]) -> "Cells":
        """Return these cells on another `scale`, and adjusted for the covariates in `adjust`.

        Adjusting for the batch drops the cells whose batch has too few controls. Raise
        `NotAdjustableError` if a covariate is unknown, or no batch has enough controls.
        """
        if (scale, adjust) == (self.scale, self.adjust):
            return self
        if lacking := self.covariates.lacks(adjust):
            raise NotAdjustableError(ADJUST_REMEDIES[lacking[0]])
        if "batch" not in adjust:
            return replace(self, scale=scale, adjust=adjust)
        perturbations = self.perturbations
        usable = self.covariates.adjustable(perturbations.sizes[0])
        if not usable.any():
            raise NotAdjustableError(
                f"No batch has the {MIN_CONTROLS_PER_BATCH} controls that `adjust: [batch]` needs. "
                "Name a coarser column as the dataset's `batch`, or do not adjust for it."
            )
        sizes = perturbations.sums(usable.astype(int)).tolist()
        perturbations = replace(perturbations, sizes=sizes)
        kept = self.kept if usable.all() else np.flatnonzero(usable)
        covariates = self.covariates[usable]
        return Cells(self.panel, perturbations, self.stored, covariates, scale, adjust, kept)

    def only_controls(self) -> "Cells":
        """Return the control cells alone, on the stored log scale and without adjustment."""
        rows = self.perturbations.rows(0)
        controls = self.perturbations.take([0])
        return Cells(self.panel, controls, self.stored, self.covariates[rows], kept=rows)

    def is_logged(self, genes: Sequence[str]) -> bool:
        """Return whether these genes' stored values lie in the range that log1p values can have.

        The other scales undo log1p, and so rely on it.
        """
        return all(
            values.min() >= 0 and values.max() <= LARGEST_LOG for values in map(self.stored, genes)
        )

    def of(self, genes: Sequence[str], label: int | None = None) -> Array:
        """Return the centred values (cells, genes) of these genes, for one label's cells or all."""
        rows = slice(None) if label is None else self.perturbations.rows(label)
        return np.array([self._gene_values(gene)[rows] for gene in genes]).T

    def moments(self, genes: Sequence[str]) -> Moments:
        """Return the moments of these genes under every label."""
        if len(self.panel.symbols) * self.perturbations.starts[-1] > CACHED_VALUES:
            # In so large a panel, another task's genes would seldom be wanted again in time.
            self._values = {gene: self._values[gene] for gene in genes if gene in self._values}
        mean = np.stack([self._mean_product(gene) for gene in genes], axis=-1)
        second = np.array([[self._mean_product(*sorted((a, b))) for a in genes] for b in genes])
        sizes = np.array(self.perturbations.sizes, float)
        return Moments(sizes, mean, second.transpose(2, 0, 1).copy())

    def _mean_product(self, *genes: str) -> Array:
        """Return each label's mean of one gene's values, or of the product of two genes' values."""
        if (means := self._means.get(genes)) is not None:
            return means
        product = self._gene_values(genes[0])
        perturbations = self.perturbations
        product = product if len(genes) == 1 else product * self._gene_values(genes[1])
        return _remember(self._means, genes, perturbations.sums(product) / perturbations.divisors)

    def _gene_values(self, gene: str) -> Array:
        """Return one gene's values in all cells, transformed to `scale`, centred and adjusted."""
        if (values := self._values.get(gene)) is not None:
            return values
        controls = self.perturbations.rows(0)
        values = self.stored(gene)[self.kept].astype(float)
        if self.scale != "log1p":
            # Keep the controls' spread, so that γ, λ and C_ker keep their meaning.
            spread = values[controls].std()
            values = np.expm1(values) if self.scale == "linear" else np.sqrt(np.expm1(values))
            if np.ptp(values[controls]) > 0:
                values *= spread / values[controls].std()
        values -= centre_of(values[controls])
        if self.adjust:
            values = self._regress_out(values)
        return _remember(self._values, gene, values)

    def _regress_out(self, values: Array) -> Array:
        """Return one gene's values minus their least-squares fit on the covariates in `adjust`.

        The fit uses the controls alone.
        """
        controls = self.perturbations.rows(0)
        values = self._centre_in_batch(values)
        if "depth" in self.adjust:
            control_depth = self._depth[controls]
            if (spread := control_depth @ control_depth) > 1e-12:
                values = values - self._depth * (control_depth @ values[controls] / spread)
        return values

    def _centre_in_batch(self, values: Array) -> Array:
        """Subtract from each cell's value the mean of the controls in its batch.

        Unless `adjust` has "batch", subtract the mean of all controls.
        """
        controls = self.perturbations.rows(0)
        if "batch" not in self.adjust:
            return np.asarray(values - values[controls].mean())
        batch = np.asarray(self.covariates.batch)
        levels = batch.max() + 1
        sums = np.bincount(batch[controls], weights=values[controls], minlength=levels)
        means = sums / np.maximum(np.bincount(batch[controls], minlength=levels), 1)
        return np.asarray(values - means[batch])

    @cached_property
    def _depth(self) -> Array:
        """Each cell's log total count, centred on the controls in the same way as a gene."""
        return self._centre_in_batch(np.asarray(self.covariates.depth))


def _remember(cache: dict[Any, Array], key: Any, values: Array) -> Array:
    """Return `values`, and keep them in the cache. If it is full, its oldest entry goes."""
    if len(cache) * values.size > CACHED_VALUES:
        del cache[next(iter(cache))]
    cache[key] = values
    return values
