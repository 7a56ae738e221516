"""A hit moves the response's mean by four standard errors of a difference of two means."""

import numpy as np
import pytest

from robid.model.validation import is_hit


@pytest.mark.parametrize(("n_cells", "n_controls"), [(10, 10), (200, 20), (5, 1000)])
def test_the_noise_of_both_means_counts(n_cells, n_controls):
    controls = np.random.default_rng(0).normal(3, 2, n_controls)
    variance = controls.var(ddof=1)
    standard_error = np.sqrt(variance / n_cells + variance / n_controls)
    shifts = standard_error * np.array([-4.001, -3.999, 0, 3.999, 4.001])
    hits = is_hit(shifts, np.full(len(shifts), n_cells), controls)
    assert hits.tolist() == [True, False, False, False, True]
