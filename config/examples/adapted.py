"""A method that adapts to each test shift: `rob_id_adapt`, written as a user's file."""

import numpy as np

from robid.shifts.moments import Moments
from robid.shifts.training import Training
from robid.theory import EquivalentModels, minimax


def fit_adapted(training: Training, test: Moments, c_ker: float = 1.0) -> np.ndarray:
    """Return Rob-ID's coefficients, under a bound on the shift that is estimated from its X."""
    # Whiten by the controls, whose covariance must have full rank.
    colour = np.linalg.cholesky(training.reference[:-1, :-1])
    whiten = np.linalg.inv(colour)
    # Take from the mean shift the squared length that sampling noise alone would give it.
    noise = training.d * (1 / test.n + 1 / training.moments.n[0])
    length = np.sum((whiten @ test.mean) ** 2)
    bound = (1 - noise / max(length, noise)) * np.outer(test.mean, test.mean)
    # Add the extra variance, in the directions where it is more than noise.
    values, vectors = np.linalg.eigh(whiten @ test.covariance @ whiten.T)
    extra = np.where(values > (1 + np.sqrt(noise)) ** 2, values - 1, 0)
    factor = colour @ vectors * np.sqrt(extra)
    return minimax(EquivalentModels.of(training, c_ker=c_ker), bound + factor @ factor.T).coef
