"""A scikit-learn splitter that tests on perturbations which training did not show."""

from collections.abc import Iterator
from typing import Any, ClassVar

import numpy as np
from sklearn.model_selection import BaseCrossValidator

from ...errors import InputError
from ...shifts.linalg import Array
from .. import inputs

MIN_PERTURBATIONS = 2  # one to test on, and one to train on


class LeaveOnePerturbationOut(BaseCrossValidator):  # type: ignore[misc]
    """Test on each perturbation in turn, and train on the reference rows and all the others.

    scikit-learn's `LeaveOneGroupOut` also holds out the reference rows. No estimator can be fitted
    without them, so a search then scores every setting NaN.

    Pass the labels as `groups`, in any form that the estimators take as `environment`. The folds
    come in the order in which the perturbations first appear. A search's default score, R², is NaN
    for a perturbation with one row, whereas `scoring="neg_mean_squared_error"` takes any.

    Parameters
    ----------
    reference
        The label of the unshifted rows, which are never tested on. If it is not "control", give it
        to the estimator's `fit` as well.

    Examples
    --------
    >>> search = GridSearchCV(RobID(), {"gamma": [0.1, 1, 50]}, cv=LeaveOnePerturbationOut())
    >>> search.fit(X, y, groups=labels, environment=labels)
    """

    # With metadata routing on, a search passes `groups` on without being asked.
    __metadata_request__split: ClassVar = {"groups": True}

    def __init__(self, reference: Any = "control") -> None:
        self.reference = reference

    def split(self, X: Any, y: Any = None, groups: Any = None) -> Iterator[tuple[Array, Array]]:
        """Yield the positions of the training rows and of the test rows, for each perturbation."""
        codes = self._number_groups(X, groups)
        for held_out in range(1, codes.max() + 1):
            yield np.flatnonzero(codes != held_out), np.flatnonzero(codes == held_out)

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        """Return the number of perturbations in `groups`."""
        return int(self._number_groups(X, groups).max())

    def _number_groups(self, X: Any, groups: Any) -> Array:
        """Validate `groups`, and return each row's number: 0 for the reference, and else from 1."""
        if groups is None:
            raise InputError(
                "LeaveOnePerturbationOut needs groups, one label for each row. Pass the labels "
                "twice, as in search.fit(X, y, groups=labels, environment=labels)."
            )
        labels = inputs.environment_labels(X, groups, "groups")
        rows = inputs.count_rows(labels if X is None else X)
        codes, names = inputs.environment_codes(labels, self.reference, rows, "groups")
        if len(names) - 1 < MIN_PERTURBATIONS:
            raise InputError(
                f"LeaveOnePerturbationOut needs at least {MIN_PERTURBATIONS} perturbations, one to "
                f"test on and one to train on, but groups has {len(names) - 1} beside the "
                "reference. Add perturbations, or split each label's rows with "
                "cv=list(StratifiedKFold().split(X, labels))."
            )
        return codes
