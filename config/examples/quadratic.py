"""A non-linear method that works on cells: ridge regression on squares and products."""

from sklearn.linear_model import Ridge
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import PolynomialFeatures


def make_regressor(degree: int = 2, alpha: float = 10.0) -> Pipeline:
    """Return any scikit-learn regressor. It is given cells centred on the control mean."""
    return make_pipeline(PolynomialFeatures(degree, include_bias=False), Ridge(alpha))
