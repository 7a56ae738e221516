"""Compute how large a linear predictor's error can become under shifts that training never showed.

This is the theory of Kostin, Gnecco and Yang (2024), called "the poster", which docs/theory.md
derives. Start reading at `model.py`, the linear model with the causal coefficients β⋆ and a shift A
of the predictors. A matrix M from `bounds.py` limits the test shift by E[AAᵀ] ⪯ M, and the largest
error under such a shift is the robust risk. Training data fit many models equally well
(`equivalence.py`), so that risk is known only up to an interval (`risk.py`). `minimax.py` finds the
coefficients whose interval has the lowest upper end. `calibration.py` adds error bounds from
held-out perturbations, and `estimates.py` estimates the bounds from the training shifts.
`robid.shifts` explains the other symbols.
"""

from .bounds import check_bound, isotropic_bound, split_bound, subspace_bound
from .calibration import Calibration, calibrate
from .equivalence import EquivalentModels
from .minimax import Minimax, abstention_threshold, minimax
from .model import LinearModel, Shift
from .risk import Certificate, RiskInterval, WorstCase, certify, risk_interval, worst_case

__all__ = [
    "Calibration",
    "Certificate",
    "EquivalentModels",
    "LinearModel",
    "Minimax",
    "RiskInterval",
    "Shift",
    "WorstCase",
    "abstention_threshold",
    "calibrate",
    "certify",
    "check_bound",
    "isotropic_bound",
    "minimax",
    "risk_interval",
    "split_bound",
    "subspace_bound",
    "worst_case",
]
