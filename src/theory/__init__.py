"""The linear model, its robust risk, and the best that any algorithm can promise."""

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
