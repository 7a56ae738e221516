"""Gradient boosting on the pooled cells: a control that shows what non-linearity alone is worth."""

from sklearn.ensemble import HistGradientBoostingRegressor


def make_regressor() -> HistGradientBoostingRegressor:
    """Return an unfitted booster of 100 trees of depth 3, however many cells there are."""
    return HistGradientBoostingRegressor(max_iter=100, max_depth=3, early_stopping=False)
