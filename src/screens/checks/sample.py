"""The little that the checks need of a screen's values, picked up as its blocks pass.

It is taken before any filter: the knock-down filter would make even shuffled labels look right.
"""

from dataclasses import dataclass

import numpy as np

from ..read.matrix import Array, Block, take
from ..read.values import COUNTS
from ..source import Source

PERTURBATIONS, CELLS_OF_EACH, CONTROLS, GENES = 150, 100, 2000, 300
CONTROL_VALUES = 1 << 24


@dataclass(frozen=True)
class CheckSample:
    """Log-normalised `values` of some cells (`rows`) and genes (`columns`).

    For each label, `own_column` is its one measured gene or −1, and `own_shift` is how far its
    cells move it, in standard deviations of the controls. `totals` is None for normalised values.
    """

    rows: Array
    columns: Array
    values: Array
    own_column: Array
    own_shift: Array
    totals: Array | None


class CheckSampler:
    """Watches the first `cells` cells."""

    def __init__(self, source: Source, cells: int) -> None:
        self.counts, self.codes = source.values == COUNTS, source.labels.codes[:cells]
        aims = (aim[0] if len(aim) == 1 else -1 for aim in source.labels.targets)
        self.own_column = np.array([*aims, -1])
        self.targeted = np.unique(self.own_column[self.own_column >= 0])
        controls = np.flatnonzero(self.codes == 0)
        self.controls = _evenly(controls, CONTROL_VALUES // max(len(self.targeted), 1))

        sizes = np.bincount(self.codes + 1, minlength=len(self.own_column))[1:]
        measured = np.flatnonzero((self.own_column[:-1] >= 0) & (sizes > 0))
        largest = measured[np.argsort(-sizes[measured], kind="stable")[:PERTURBATIONS]]
        own = (_evenly(np.flatnonzero(self.codes == code), CELLS_OF_EACH) for code in largest)
        self.rows = np.sort(np.concatenate([_evenly(controls, CONTROLS), *own]))
        others = _evenly(np.arange(source.matrix.shape[1]), GENES)
        self.columns = np.union1d(self.own_column[largest], others)

        self.totals, self.own = np.zeros(cells, np.float32), np.zeros(cells, np.float32)
        self.values = np.zeros((len(self.rows), len(self.columns)), np.float32)
        self.of_controls = np.zeros((len(self.controls), len(self.targeted)), np.float32)

    def add(self, span: slice, block: Block, totals: Array) -> None:
        self.totals[span] = totals
        columns = self.own_column[self.codes[span]]
        if len(aimed := np.flatnonzero(columns >= 0)):
            self.own[span][aimed] = block[aimed, columns[aimed]]
        for rows, wanted, into in (
            (self.rows, self.columns, self.values),
            (self.controls, self.targeted, self.of_controls),
        ):
            part = slice(*np.searchsorted(rows, [span.start, span.stop]))
            if part.stop > part.start:
                into[part] = take(block, rows[part] - span.start, wanted)

    def glimpse(self) -> CheckSample:
        usable = (self.codes >= 0) & ((self.totals > 0) | (not self.counts))
        depth = np.median(self.totals[usable]) if usable.any() else 1

        def logged(values: Array, rows: Array) -> Array:
            kept = values[usable[rows]]
            scale = depth / self.totals[rows[usable[rows]], None] if self.counts else None
            return kept if scale is None else np.log(kept * scale + 1)

        every, codes = np.arange(len(self.codes)), self.codes[usable]
        labels, controls = len(self.own_column) - 1, logged(self.of_controls, self.controls)
        sums = np.bincount(codes, logged(self.own[:, None], every)[:, 0], labels)
        sizes, shift = np.bincount(codes, minlength=labels), np.full(labels, np.nan)
        if len(controls) > 1:
            mean, spread = controls.mean(0, dtype=float), controls.std(0, ddof=1, dtype=float)
            for code in np.flatnonzero((self.own_column[:-1] >= 0) & (sizes > 0)):
                place = np.searchsorted(self.targeted, self.own_column[code])
                if spread[place] > 0:
                    shift[code] = (sums[code] / sizes[code] - mean[place]) / spread[place]
        rows, values = self.rows[usable[self.rows]], logged(self.values, self.rows)
        totals = self.totals if self.counts else None
        return CheckSample(rows, self.columns, values, self.own_column[:-1], shift, totals)


def _evenly(items: Array, most: int) -> Array:
    return items if len(items) <= most else items[np.linspace(0, len(items) - 1, most).astype(int)]
