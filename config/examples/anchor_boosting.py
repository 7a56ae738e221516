"""Anchor boosting, with the environments as anchors. It needs `pip install anchorboosting`.

snakemake --cores 8 --config dataset=demo repeats=2 coverage=null sensitivity=null \\
    'methods=[ols, anchor, boosting, config/examples/anchor_boosting.py]' focus=anchor_boosting
"""

import numpy as np
from anchorboosting import AnchorBooster
from sklearn.base import BaseEstimator, RegressorMixin


class AnchorBoosting(RegressorMixin, BaseEstimator):
    """Its `fit` takes `environment`, so robid passes each cell's label."""

    def __init__(self, gamma: float) -> None:
        self.gamma = gamma

    def fit(self, X: np.ndarray, y: np.ndarray, environment: np.ndarray) -> "AnchorBoosting":
        anchors = (environment[:, None] == np.unique(environment)).astype(float)
        self.booster_ = AnchorBooster(self.gamma, max_depth=3, verbosity=-1).fit(X, y, Z=anchors)
        return self

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self.booster_.predict(X)


def make_regressor(gamma: float = 5.0) -> AnchorBoosting:
    return AnchorBoosting(gamma)
