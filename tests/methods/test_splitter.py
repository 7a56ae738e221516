"""`LeaveOnePerturbationOut`, against a loop by hand and on data where the best setting is known."""

import anndata
import numpy as np
import pandas as pd
import pytest
import sklearn
from scipy import sparse
from sklearn.exceptions import FitFailedWarning
from sklearn.metrics import r2_score
from sklearn.model_selection import GridSearchCV, LeaveOneGroupOut, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from robid.methods import AnchorRegression, LeaveOnePerturbationOut
from tests.support import random_cells

X, Y, LABELS = random_cells(1, 4, 3)
PERTURBATIONS = [name for name in dict.fromkeys(LABELS) if name != "control"]
NUMBERS = np.unique(LABELS, return_inverse=True)[1] + 5  # the controls are 5
FRAME = pd.DataFrame(X, index=np.arange(len(Y))[::-1], columns=list("abcd"))
ADATA = anndata.AnnData(X, pd.DataFrame({"guide": LABELS}, np.arange(len(Y)).astype(str)))


def scores_by_hand(gamma):
    scores = []
    for name in PERTURBATIONS:
        test = name == LABELS
        model = AnchorRegression(gamma).fit(X[~test], Y[~test], LABELS[~test])
        scores.append(r2_score(Y[test], model.predict(X[test])))
    return scores


def test_each_perturbation_is_held_out_once_and_the_reference_never():
    splitter = LeaveOnePerturbationOut()
    folds = list(splitter.split(X, Y, LABELS))
    assert len(folds) == splitter.get_n_splits(groups=LABELS) == 3
    for name, (train, test) in zip(PERTURBATIONS, folds, strict=True):
        assert list(test) == [row for row, label in enumerate(LABELS) if label == name]
        assert sorted([*train, *test]) == list(range(len(Y)))


@pytest.mark.parametrize("routing", [False, True])
@pytest.mark.parametrize(
    ("x", "labels", "reference"),
    [
        (X, LABELS, "control"),
        (sparse.csr_array(X), list(LABELS), "control"),
        (FRAME, pd.Series(LABELS, FRAME.index), "control"),
        (FRAME, pd.Categorical(LABELS, ["unused", *PERTURBATIONS, "control"]), "control"),
        (X, NUMBERS, 5),
        (FRAME.assign(guide=LABELS), "guide", "control"),
        (FRAME.assign(guide=NUMBERS), "guide", 5),
        (ADATA, ADATA.obs["guide"], "control"),
        (ADATA, "guide", "control"),
    ],
)
def test_a_search_and_cross_val_score_equal_a_loop_by_hand(x, labels, reference, routing):
    cv = LeaveOnePerturbationOut(reference)
    given = {"environment": labels, "reference": reference}
    with sklearn.config_context(enable_metadata_routing=routing):
        search = GridSearchCV(AnchorRegression(), {"gamma": [1, 9]}, cv=cv)
        search.fit(x, Y, groups=labels, **given)
        passed = {"params": given | {"groups": labels}}
        if not routing:  # then `cross_val_score` itself refuses a column's name as `groups`
            column = getattr(x, "obs", x)[labels] if isinstance(labels, str) else labels
            passed = {"params": given, "groups": column}
        scores = cross_val_score(AnchorRegression(9), x, Y, cv=cv, **passed)
    np.testing.assert_allclose(scores, scores_by_hand(9))
    means = [np.mean(scores_by_hand(gamma)) for gamma in (1, 9)]
    np.testing.assert_allclose(search.cv_results_["mean_test_score"], means)
    refitted = AnchorRegression(**search.best_params_).fit(X, Y, LABELS)
    np.testing.assert_allclose(search.predict(x), refitted.predict(X))


@pytest.mark.parametrize("routing", [False, True])
def test_a_pipeline_is_searched(routing):
    """Anchor regression's predictions do not depend on the predictors' units."""
    pipeline = make_pipeline(StandardScaler(), AnchorRegression())
    key = "environment" if routing else "anchorregression__environment"
    search = GridSearchCV(pipeline, {"anchorregression__gamma": [9]}, cv=LeaveOnePerturbationOut())
    with sklearn.config_context(enable_metadata_routing=routing):
        search.fit(X, Y, groups=LABELS, **{key: LABELS})
    assert search.best_score_ == pytest.approx(np.mean(scores_by_hand(9)))


def test_a_search_finds_the_best_setting_where_leave_one_group_out_finds_none():
    """The true effect is 1. It is the best slope under these shifts, and needs a large γ."""
    rng = np.random.default_rng(0)

    def sample(shifts):
        hidden, noise = rng.standard_normal((2, len(shifts)))
        x = shifts + hidden + noise
        return x[:, None], x + 3 * hidden

    shifts = np.repeat([0, -4, -3, 3, 4], [4000, 300, 300, 300, 300])
    labels = np.where(shifts == 0, "control", shifts.astype(str))
    x, y = sample(shifts)
    gammas = [0, 1, 100]
    new = sample(rng.choice([-4, -3, 3, 4], 20_000))
    truth = [AnchorRegression(gamma).fit(x, y, labels).score(*new) for gamma in gammas]
    assert np.argmax(truth) == 2

    def search(cv):
        model = GridSearchCV(AnchorRegression(), {"gamma": gammas}, cv=cv)
        return model.fit(x, y, groups=labels, environment=labels)

    assert search(LeaveOnePerturbationOut()).best_params_ == {"gamma": 100}
    with pytest.warns((FitFailedWarning, UserWarning)):
        naive = search(LeaveOneGroupOut())
    assert np.isnan(naive.cv_results_["mean_test_score"]).all()
    assert naive.best_params_ == {"gamma": 0}
