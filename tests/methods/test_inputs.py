"""AnnData, sparse matrices and labelled results, against the same fit on a plain array."""

import subprocess
import sys

import anndata
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.metrics import r2_score

from robid import methods
from robid.methods import OLS, AnchorRegression, GatedRobID, RobID
from robid.theory import calibrate
from tests.methods.plain_gate import plain_gate
from tests.support import ESTIMATORS, random_cells

X, Y, LABELS = random_cells(1, 4, 2)
X = np.where(np.abs(X) < 0.3, 0, X)
GENES = list("abcd")
FORMATS = [np.array, sparse.csr_matrix, sparse.csc_matrix]


def annotated(x, genes=GENES):
    obs = pd.DataFrame({"guide": pd.Categorical(LABELS)}, index=np.arange(len(Y)).astype(str))
    return anndata.AnnData(x, obs, pd.DataFrame(index=genes))


def assert_same_fit(model, data, y=Y):
    if isinstance(model, GatedRobID):
        expected = plain_gate(X, Y, LABELS, X, model.carry_over)[0]
    else:
        plain = type(model)().fit(X, Y, LABELS)
        expected = plain.intercept_ + X @ plain.coef_
        np.testing.assert_allclose(model.coef_, plain.coef_, atol=1e-12)
    np.testing.assert_allclose(model.predict(data), expected, atol=1e-12)
    assert model.score(data, y) == pytest.approx(r2_score(Y, expected))


@pytest.mark.parametrize("name", ESTIMATORS)
@pytest.mark.parametrize("form", [sparse.csr_matrix, sparse.csc_array, sparse.coo_array])
def test_sparse_x(name, form):
    assert_same_fit(getattr(methods, name)().fit(form(X), Y, LABELS), form(X))


@pytest.mark.parametrize("form", FORMATS)
@pytest.mark.parametrize("backed", [False, True])
@pytest.mark.parametrize("view", [False, True])
def test_anndata(form, backed, view, tmp_path):
    data = annotated(form(np.c_[X, Y]), [*GENES, "y"]) if view else annotated(form(X))
    if backed:
        data.write_h5ad(tmp_path / "cells.h5ad")
        data = anndata.read_h5ad(tmp_path / "cells.h5ad", backed="r")
    x, y = (data[:, GENES], data[:, "y"]) if view else (data, Y)
    model = RobID().fit(x, y, environment="guide")
    assert list(model.feature_names_in_) == GENES
    assert model.n_features_in_ == 4
    assert_same_fit(model, x, y)
    assert_same_fit(model, pd.DataFrame(X, columns=GENES))


def test_bad_anndata_is_named():
    data = annotated(X)
    with pytest.raises(ValueError, match="feature names"):
        OLS().fit(data, Y).predict(data[:, GENES[::-1]])
    with pytest.raises(ValueError, match="X contains NaN"):
        OLS().fit(annotated(X * np.nan), Y)


def test_fitting_does_not_import_anndata():
    code = (
        "import sys; from robid.methods import OLS; OLS().fit([[0], [1]], [0, 1]); "
        "assert 'anndata' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize("names", [GENES, None])
def test_span_and_coefficients_are_labelled(names):
    model = RobID().fit(pd.DataFrame(X, columns=names) if names else X, Y, LABELS)
    for labelled, plain in [
        (model.span_by_feature_, model.span_),
        (model.coef_by_feature_, model.coef_),
    ]:
        assert list(labelled.index) == (names or ["x0", "x1", "x2", "x3"])
        assert type(plain) is np.ndarray
        np.testing.assert_array_equal(labelled, plain)


def test_interleaved_environments_give_the_very_fit_of_sorted_ones():
    """Each environment keeps the order of its rows, since seeded resampling goes by position."""
    blocks = np.concatenate([np.flatnonzero(name == LABELS) for name in sorted(set(LABELS))])
    interleaved = OLS().fit(X, Y, LABELS)
    in_blocks = OLS().fit(X[blocks], Y[blocks], LABELS[blocks])
    np.testing.assert_array_equal(interleaved.centre_, in_blocks.centre_)
    np.testing.assert_array_equal(interleaved.coef_, in_blocks.coef_)


@pytest.mark.parametrize("name", ESTIMATORS)
def test_a_frames_column_of_labels_is_no_feature(name):
    plain = pd.DataFrame(X, columns=GENES)
    frame = plain.copy()
    frame.insert(2, "guide", pd.Categorical(LABELS))
    model = getattr(methods, name)().fit(frame, Y, environment="guide")
    assert list(model.feature_names_in_) == GENES
    assert "guide" in frame
    for data in (frame, plain, frame.assign(guide="never seen")):
        assert_same_fit(model, data)
    if name == "GatedRobID":
        pd.testing.assert_frame_equal(*map(model.component_weights, (frame, plain)))


def test_only_the_column_that_the_last_fit_was_told_of_is_left_out():
    numbers = np.unique(LABELS, return_inverse=True)[1]
    frame = pd.DataFrame(X, columns=GENES).assign(dose=numbers / 2)
    model = OLS().fit(frame, Y, "dose", 0)
    assert_same_fit(model, frame)
    with pytest.raises(ValueError, match="feature names"):
        model.predict(frame.assign(other=1))
    expected = OLS().fit(frame.to_numpy(), Y, LABELS).predict(frame.to_numpy())
    np.testing.assert_allclose(model.fit(frame, Y, LABELS).predict(frame), expected)
    with pytest.raises(ValueError, match=r"'guide' is not among the columns of X \['a'"):
        model.fit(frame, Y, "guide")


@pytest.mark.parametrize(
    ("values", "reference"),
    [
        (Y, "control"),
        (Y.astype(np.float32), np.float32(Y[0])),
        (np.where(LABELS == "control", 0, Y), 0),
        (np.where(LABELS == "control", "control", Y.astype(object)), "control"),
        (np.round(1e4 * Y), np.round(1e4 * Y[0])),  # such as each cell's total count
    ],
)
def test_a_continuous_environment_is_refused(values, reference):
    with pytest.raises(ValueError, match=r"continuous variable.*qcut"):
        RobID().fit(X, Y, values, reference)


@pytest.mark.parametrize(("rows", "kind"), [(1, int), (1, str), (2, float), (60, float)])
def test_doses_and_many_small_environments_are_labels(rows, kind):
    numbers = np.where(LABELS == "control", 0, 1 + np.cumsum(LABELS != "control") // rows)
    values = numbers / 2 if kind is float else numbers.astype(kind)
    model = AnchorRegression().fit(X, Y, values, kind(0))
    named = np.where(numbers == 0, "control", numbers.astype(str))
    np.testing.assert_array_equal(model.coef_, AnchorRegression().fit(X, Y, named).coef_)


def test_calibrate_takes_the_frame_that_fit_takes():
    x, y, labels = random_cells(2, 4, 3)
    model = OLS().fit(pd.DataFrame(X, columns=GENES), Y)
    found = calibrate(model, pd.DataFrame(x, columns=GENES).assign(guide=labels), y, "guide", 0.5)
    squares = pd.Series((y - model.intercept_ - x @ model.coef_) ** 2)
    assert found.errors == pytest.approx(squares.groupby(labels).mean().drop("control").to_dict())
