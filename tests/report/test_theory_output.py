"""What the simulations' run says and draws, from a table whose numbers are known."""

import pandas as pd
import pytest

from robid.report.theory_figures import draw_strength
from robid.report.theory_words import write_theory_headline

ERRORS = {"ols": 4.0, "anchor": 3.0, "drig": 5.0, "rob_id": 2.0, "mine": 6.0}
GUESTS = pd.DataFrame(
    {"method": ["mine", "tree"], "built_in": None, "note": [None, "it is not linear"]}
)


@pytest.fixture
def table():
    rows = [
        (case, gamma, factor * gamma, method, factor * gamma * error)
        for case, factor in (("identifiable", 1), ("partially_identifiable", 10))
        for gamma in (2, 1)
        for method, error in ERRORS.items()
    ]
    table = pd.DataFrame(rows, columns=["case", "strength", "minimax_risk", "method", "mse"])
    share = table.method.map(lambda method: None if method == "mine" else 0.0)
    return table.assign(mse_low=table.mse - 1, mse_high=table.mse + 1, indefinite_share=share)


def test_the_headline_has_the_errors_at_the_strongest_shift(table):
    text = " ".join(write_theory_headline(table, GUESTS).split())
    seen, new = text.split("new directions")
    assert "γ = 2," in seen
    assert "error is 4.00 (3.00 to 5.00) for Rob-ID, 6.00 (5.00 to 7.00) for anchor regr" in seen
    assert "the minimax risk, is 2.00." in seen
    assert "100 (99.0 to 101) for DRIG and 120 (119 to 121) for mine." in new
    assert "the minimax risk, is 20.0." in new
    assert "tree was left out: it is not linear." in new
    assert "‡" not in text


def test_an_indefinite_fit_is_marked_and_sets_no_axis(table):
    indefinite = table.eval("method == 'drig' and strength == 2")
    table.loc[indefinite, ["mse", "indefinite_share"]] = [1e6, 0.1]
    assert write_theory_headline(table, GUESTS).count("‡") == 3
    for axes, factor in zip(draw_strength(table, GUESTS).axes, (1, 10), strict=True):
        low, high = axes.get_ylim()
        assert low < factor and 12 * factor < high < 14 * factor
