"""Whoever mends their own method as its refusal says gets it ranked. Each is least squares."""

from unittest.mock import Mock

import numpy as np
import pytest
from sklearn.linear_model import LinearRegression

from robid.files.writing import write_text
from tests.advice import complain
from tests.screens.files import small_table
from tests.study.studies import study
from tests.study.test_method_objects import ONE_TARGET

pytestmark = pytest.mark.slow
SOLVE = "from robid.methods import ols\ndef solve(training):\n    return ols.fit(training).coef\n"
FIT = SOLVE + "def fit(training):\n    return solve(training)\n"
ADAPTED = SOLVE + "def fit_adapted(training, test):\n    return solve(training)\n"
REGRESSOR = """
from sklearn.linear_model import LinearRegression
def make_regressor():
    return LinearRegression(fit_intercept=False)
"""


def run(*methods):
    return study(small_table(), [*methods, "ols"], **ONE_TARGET)


def assert_scores_as_ols(*methods):
    results = run(*methods)
    errors = results.targets.groupby("method")["mse"].mean()
    assert results.failures.empty
    assert len(errors) == len(methods) + 1
    np.testing.assert_allclose(errors, errors["ols"], equal_nan=False)


def write(folder, code, name="mine.py"):
    write_text(folder / name, code)
    return folder / name


# The words of the refusal, the file's code, and that code once it is mended as the refusal says.
FILES = [
    ("SyntaxError", FIT.replace("(training):", "(training)"), FIT),
    ("NameError", FIT + "slove", FIT),
    ("must define fit(training, **settings)", SOLVE, FIT),
    ("fit_adapted(training, test, **settings)", SOLVE, ADAPTED),
    ("or make_regressor(**settings)", SOLVE, REGRESSOR),
    ("rename the one that is only a helper", ADAPTED.replace("solve", "fit"), ADAPTED),
    ("without `import *`", "from helper import *", "from helper import fit_adapted"),
    ("or a condition", "if False:\n    from helper import fit_adapted", ADAPTED),
]


@pytest.mark.parametrize(("words", "code", "mended"), FILES, ids=[row[0] for row in FILES])
def test_mending_a_file(words, code, mended, tmp_path):
    write(tmp_path, ADAPTED, "helper.py")
    assert words in complain(run, write(tmp_path, code))
    assert_scores_as_ols(write(tmp_path, mended))


def test_two_fits_get_a_file_each(tmp_path):
    assert "Put each in a file of its own" in complain(run, write(tmp_path, FIT + ADAPTED))
    assert_scores_as_ols(write(tmp_path, FIT), write(tmp_path, ADAPTED, "adapted.py"))


def test_a_file_gets_the_ending_of_python(tmp_path):
    settings = {"mine": {"file": str(write(tmp_path, FIT, "mine.txt"))}}
    message = complain(study, small_table(), ["mine"], method_settings=settings)
    assert "needs a Python file ending in .py" in message
    assert_scores_as_ols((tmp_path / "mine.txt").rename(tmp_path / "mine.py"))


@pytest.mark.parametrize(
    ("words", "code"),
    [
        ("install any package that it lacks", "from absent_package import fit"),
        ("Give it what it imports", "def fit(t):\n    return __import__('absent_package').fit(t)"),
    ],
    ids=["on loading", "on fitting"],
)
def test_installing_what_a_method_imports(words, code, tmp_path, monkeypatch):
    file = write(tmp_path / "methods", code)
    assert words in complain(run, file)
    monkeypatch.syspath_prepend(write(tmp_path / "packages", FIT, "absent_package.py").parent)
    assert_scores_as_ols(file)


def test_running_again_with_more_memory(tmp_path, monkeypatch):
    file = write(tmp_path, FIT)
    with monkeypatch.context() as small_machine:
        small_machine.setattr("robid.methods.ols.least_squares", Mock(side_effect=MemoryError))
        assert "Give it more memory, and run again" in complain(run, file)
    assert_scores_as_ols(file)


def fit(training):
    return np.linalg.solve(training.pooled[:-1, :-1], training.pooled[:-1, -1])


@pytest.mark.parametrize("method", [LinearRegression(fit_intercept=False), fit])
def test_a_regressor_or_a_function_in_place_of_another_object(method):
    assert "Give a scikit-learn regressor, or a function fit(training)" in complain(run, {"a": 3})
    assert_scores_as_ols({"a": method})


class CentresInPredict:
    def fit(self, X, y):
        self.mean = X.mean(axis=0)
        self.coef = np.linalg.lstsq(X, y)[0]
        return self

    def predict(self, X):
        return (X - X.mean(axis=0) + self.mean) @ self.coef


class CentresInFit(CentresInPredict):
    def predict(self, X):
        return (X - self.mean) @ self.coef + self.mean @ self.coef


def test_centring_moves_from_predict_to_fit():
    [message] = run(CentresInPredict()).failures["message"]
    assert message.endswith("learn any centring or scaling in `fit`")
    assert_scores_as_ols(CentresInFit())
