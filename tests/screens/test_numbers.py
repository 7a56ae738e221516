"""Numbers in `subset` and `split_by` are compared as numbers, at the precision stored."""

import numpy as np
import pandas as pd
import pytest

import robid
from robid.screens.read.covariates import mask_subset
from tests.screens.files import small_screen

WIDENED = float(np.float32(0.1))


@pytest.mark.parametrize(
    ("column", "wanted", "expected"),
    [
        ([0.1, WIDENED, 0.1000001], "0.1", [1, 1, 0]),
        (np.float32([1 / 3, 0.3333, 1]), str(1 / 3), [1, 0, 0]),
        ([1.0, 1.00000001, 2], "1.00000001", [0, 1, 0]),
        ([1e-5, -2.0, 1000.0], "0.00001", [1, 0, 0]),
        ([1e-5, -2.0, 1000.0], "-2", [0, 1, 0]),
        (["0.50", "5e-1", "NA"], "0.5", [1, 1, 0]),
        (["007", "7", "7.0"], "7", [0, 1, 1]),
        ([2**60, 2**60 + 1, 0], str(2**60), [1, 0, 0]),
    ],
)
def test_subset(column, wanted, expected):
    assert list(mask_subset(pd.DataFrame({"dose": column}), {"dose": [wanted]})) == expected


def test_split_by():
    cells = small_screen()
    cells.obs["dose"] = np.resize([0.1, WIDENED, 1], cells.n_obs)
    names = set(robid.load_screen(cells, split_by="dose").obs.perturbation)
    assert {name for name in names if "RPL5" in name} == {"RPL5 (dose=0.1)", "RPL5 (dose=1)"}
