"""Gated Rob-ID, this project's own addition to the poster's methods."""

import numpy as np

from ..shifts.linalg import Array, Numbers, Spectrum, matvec, whitening
from ..shifts.span import Span
from ..shifts.training import Training
from ..theory.estimates import estimate_carry_over
from .estimators import __getattr__  # noqa: F401  (older pickles look for the class here)
from .gate import Components, Gate
from .registry import METHODS

METHOD = METHODS["rob_id_gate"]


def fit(
    training: Training,
    spread: float = METHOD["spread"],
    df: float = METHOD["df"],
    carry_over: float | str = METHOD["carry_over"],
) -> Gate:
    """Fit Gated Rob-ID on one draw, or on a batch (D) of draws that share their controls.

    `carry_over` may be "auto", to estimate it in each draw.
    """
    share = estimate_carry_over(training) if isinstance(carry_over, str) else carry_over
    reference = training.reference.reshape(-1, training.d + 1, training.d + 1)[0]
    mean_shifts = training.moments.mean[..., 1:, :-1]
    return build_gate(reference, mean_shifts, training.span, spread, df, share)


def build_gate(
    reference: Array, mean_shifts: Array, span: Span, spread: float, df: float, carry_over: Numbers
) -> Gate:
    """Build a `Gate` from the controls' second moment, the training shifts and their span.

    `reference` is G_0 (d + 1, d + 1), and `mean_shifts` (..., K, d) has the predictors' mean under
    each of K training perturbations. `GatedRobID` explains `spread`, `df` and `carry_over`,
    which is one number or one for each draw (...).
    """
    covariance = reference[:-1, :-1]
    d = len(reference) - 1
    whiten = whitening(covariance)[0]
    ols = Spectrum.of(covariance).solve(reference[:-1, -1])
    shifts = mean_shifts @ span.seen
    by_draw = zip(shifts.reshape(span.rank.size, shifts.shape[-2], d), span.rank.flat, strict=True)
    trained = []
    for means, rank in by_draw:
        directions = means / 2 if rank > 0 else np.empty((0, d))  # without a span, no component
        trained.append(Components.of(directions, 2, whiten))
    single = Components.of(np.diag(np.sqrt(spread * np.diag(covariance))), 0, whiten)
    causal = span.identified + np.asarray(carry_over)[..., None] * matvec(span.unseen, ols)
    return Gate(whiten, ols, causal.reshape(-1, d) - ols, df, single, trained)
