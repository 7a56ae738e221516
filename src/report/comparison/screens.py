"""Which studies are of one screen: those of the same source file, or of the same cells.

A screen weighs the same in a pool under however many names it comes. Counting it twice would
narrow the interval and count its wins twice.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd

from ...analyses.shared.result_tables import ResultTables
from ...analyses.shared.words import join_names

# Another sample of n cells moves a statistic by 1/√n or more, and rounding the values in a text
# file moves it by far less than this share of that.
STATISTIC_TOLERANCE = 0.01
# One gene is too few, since it agrees by chance in up to 1 of 200 pairs of screens.
MIN_AGREEING_GENES = 3

Statistics = dict[tuple[str, int], float]  # by a gene's name and the number of cells


@dataclass(frozen=True)
class _Evidence:
    """What a study's tables tell of its cells, by which its screen can be recognised.

    `name` is that of its dataset, and `errors` the content of its `targets.tsv`. `hashes` are those
    of its source file and of a sample of the source's values. `statistics` are the skewness of the
    controls, by gene id and by symbol, and each perturbation's shift of its own gene. Earlier
    releases stored only some of these.
    """

    name: str
    errors: bytes
    hashes: set[str]
    statistics: tuple[Statistics, ...]

    @classmethod
    def of(cls, study: ResultTables) -> "_Evidence":
        """Collect the evidence from a study's tables."""
        identity = study.table_or_empty("identity")
        # The further inputs, such as a table of strong perturbations, may serve several screens.
        hashes = study.list_column("inputs", "sha256")[:1]
        hashes += study.list_column("identity", "source_sample")[:1]
        labels = study.table_or_empty("labels")
        if len(labels):  # a perturbation has a row for each way in which the source spells it
            labels["n_cells"] = labels.groupby("perturbation")["n_cells"].transform("sum")
        return cls(
            study.about.dataset,
            study.files["targets.tsv"] if len(study.table("targets")) else b"",
            set(filter(pd.notna, hashes)),
            (
                _read_statistics(identity, "gene", "n_controls", "skewness"),
                _read_statistics(identity, "symbol", "n_controls", "skewness"),
                _read_statistics(labels, "genes", "n_cells", "own_shift_sd"),
            ),
        )

    def is_of_same_screen(self, other: "_Evidence") -> bool:
        """Return whether the two studies share their source or their cells."""
        if self.errors and self.errors == other.errors:  # a copy of the study itself
            return True
        if self._lacks_evidence or other._lacks_evidence:
            return self.name == other.name
        agreeing = map(_statistics_agree, self.statistics, other.statistics)
        return bool(self.hashes & other.hashes) or any(agreeing)

    @property
    def _lacks_evidence(self) -> bool:
        """Whether the study has none of its screen's tables, like a folder copied alone."""
        return not (self.hashes or any(self.statistics))


def _read_statistics(table: pd.DataFrame, gene: str, cells: str, statistic: str) -> Statistics:
    """Return the column `statistic` by gene and number of cells, from the columns so named."""
    rows = table[[gene, cells, statistic]].dropna().to_numpy() if len(table) else []
    return {(name, int(n)): float(value) for name, n, value in rows}


def _statistics_agree(ours: Statistics, theirs: Statistics) -> bool:
    """Return whether two studies' statistics are nearly equal for most of the genes in common.

    A gene is only compared if both measured it on the same number of cells.
    """
    shared = ours.keys() & theirs.keys()
    gaps = (abs(ours[gene, n] - theirs[gene, n]) * np.sqrt(n) for gene, n in shared)
    equal = sum(gap < STATISTIC_TOLERANCE for gap in gaps)
    return bool(equal >= MIN_AGREEING_GENES and equal > len(shared) / 2)


def find_screens(studies: Sequence[ResultTables]) -> list[int]:
    """Return, for each study, the position of the first study of its screen.

    Two studies that are each of one screen with a third are of one screen too.
    """
    evidence = [_Evidence.of(study) for study in studies]
    firsts = list(range(len(studies)))
    for i, j in combinations(range(len(studies)), 2):
        if firsts[i] != firsts[j] and evidence[i].is_of_same_screen(evidence[j]):
            pair = firsts[i], firsts[j]
            firsts = [min(pair) if first in pair else first for first in firsts]
    return firsts


def describe_shared_screens(ratios: pd.DataFrame) -> Iterator[str]:
    """Yield a sentence for each screen that a pool of `ratios.tsv` has under several names."""
    studies = ratios[ratios["screen"] != ""].drop_duplicates(["dataset", "panel"])
    for _, of_screen in studies.groupby(["tag", "planted_effect", "screen"], sort=False):
        if of_screen["dataset"].nunique() > 1:
            names = join_names(list(of_screen["dataset"] + "/" + of_screen["panel"]))
            yield (
                f"The studies {names} have the same source file or the same cells, so they are "
                "pooled as one screen."
            )
