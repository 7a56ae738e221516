"""Rob-ID with both bounds estimated from the training shifts, which is this project's addition."""

from ..shifts.linalg import Numbers
from ..shifts.training import Training
from . import rob_id
from .fit import Fit
from .registry import METHODS

METHOD = METHODS["rob_id_auto"]


def fit(
    training: Training,
    gamma: Numbers | str = METHOD["gamma"],
    c_ker: Numbers | str = METHOD["c_ker"],
    gamma_unseen: Numbers | None = METHOD["gamma_unseen"],
) -> Fit:
    """Fit Rob-ID as `rob_id.fit` does, but with "auto" as the default of `gamma` and `c_ker`."""
    return rob_id.fit(training, gamma, c_ker, gamma_unseen)
