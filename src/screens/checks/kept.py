"""Restrict the checks to the cells that pass the filters, and decide when a fault is a warning."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ...errors import listing
from .. import Check
from ..read.matrix import Array
from ..source import Source
from .sample import CheckSample

# A method's rank is a mean over perturbations, so less than a tenth of them move it by less than a
# tenth of its range, whatever their errors.
FEW = 0.1
# Among so few perturbations, each is a large part of the training or the tests, so one is too many.
SMALL_SCREEN = 20
NAMED_IN_WARNING, NAMED_IN_NOTE = 6, 20


@dataclass(frozen=True)
class KeptCells:
    """The cells that pass the filters, as the checks see them.

    In `source` only these cells have a label, and `sample` has no others. `tested` has the codes of
    the perturbations with cells left. `trained` has those of them whose gene has `min_cells`, which
    a study may also train on and ranks as a kind of their own.
    """

    source: Source
    sample: CheckSample
    tested: Array
    trained: Array

    @classmethod
    def of(cls, source: Source, sample: CheckSample, keep: Array, perturbed: Array) -> Self:
        """Keep the cells in the mask `keep`. `perturbed` masks the genes that have `min_cells`."""
        labels = replace(source.labels, codes=np.where(keep, source.labels.codes, -1))
        environments = replace(
            source.environments, codes=np.where(keep, source.environments.codes, -1)
        )
        sampled = keep[sample.rows]
        tested = 1 + np.flatnonzero(labels.counts()[1:])
        return cls(
            replace(source, labels=labels, environments=environments),
            replace(sample, rows=sample.rows[sampled], values=sample.values[sampled]),
            tested,
            tested[np.append(perturbed, False)[labels.target_column[tested]]],
        )

    def report(self, check: str, fault: str, touched: Mapping[int, str], remedy: str) -> Check:
        """Return a warning with the remedy, or only a note if the fault touches few perturbations.

        They must be few among both the tested and the trained. `touched` names the perturbations by
        code, the worst first. `fault` is a sentence.
        """
        few = all(_are_few(np.isin(group, list(touched))) for group in (self.tested, self.trained))
        names = listing(touched.values(), NAMED_IN_NOTE if few else NAMED_IN_WARNING)
        found = (
            f"{fault} This touches {len(touched):,} of {len(self.tested):,} perturbations: {names}."
        )
        if few:
            return Check(
                check,
                "note",
                f"{found} So few perturbations hardly change the methods' mean ranks, but one "
                "of them may give the largest error.",
            )
        return Check(check, "warning", f"{found} {remedy}")

    def get_names(self, codes: Array) -> dict[int, str]:
        """Return the names of these perturbations, by code."""
        return {code: self.source.labels.names[code] for code in codes}


def _are_few(touched: Array) -> bool:
    """Return whether a mask of perturbations marks none, or under a tenth of a large screen."""
    return not touched.any() or bool(len(touched) > SMALL_SCREEN and touched.mean() < FEW)
