"""Sums and means over groups, against pandas."""

import numpy as np
import pandas as pd
import pytest

from robid.study.cells import Perturbations
from robid.study.split import Grouping


@pytest.mark.parametrize("present", [[0, 1, 2, 3, 4], [1, 3], [0, 4], [4]])
def test_means_with_empty_groups_and_shifts_left_out(present):
    rng = np.random.default_rng(0)
    group, numbers = rng.choice(present, (5, 9)), rng.normal(size=(3, 5, 9))
    for values in (numbers, numbers > [[[0]], [[9]], [[-9]]]):
        expected = pd.DataFrame(values.reshape(3, -1).T).groupby(group.ravel()).mean()
        np.testing.assert_allclose(
            Grouping.of(group, 4).means(values), expected.reindex(range(4)).T
        )


@pytest.mark.parametrize("cells", [1, 3, 5, 7, 100])
def test_blocks_cover_each_label_once(cells):
    sizes = [5, 0, 1, 1, 8, 0, 0, 3, 0]
    known, values = Perturbations(list("abcdefghi"), sizes, [], []), np.arange(18.0) ** 2
    sums = np.zeros(len(sizes))
    for rows, labels, starts in known.blocks(cells):
        sums[labels] += np.add.reduceat(values[rows], starts)
    np.testing.assert_array_equal(sums, np.bincount(np.repeat(range(9), sizes), values, 9))
