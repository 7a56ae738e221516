"""All that a method may know of the training data."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..errors import InputError
from .linalg import Array
from .mean_span import mean_span
from .moments import Moments, environment_weights
from .second_moment_span import resampled_noise_level, second_moment_span
from .span import Span, given_span


@dataclass(frozen=True)
class Training:
    """The environments' moments (the reference first), their weights and the span of the shifts.

    `weights` has shape (..., environments), where (...) runs over the draws of a batch.
    `span_source` says how the span was found: "mean", "second_moment" or "given".
    """

    moments: Moments
    weights: Array
    span: Span
    span_source: str = "mean"

    @classmethod
    def of(
        cls,
        moments: Moments,
        *,
        weights: str = "cells",
        span: str | ArrayLike = "mean",
        alpha: float = 0.01,
        reference_x: Array | None = None,
        rng: np.random.Generator | None = None,
    ) -> "Training":
        """Weigh the environments and estimate the span of their shifts, and return the `Training`.

        `span` is "mean", "second_moment" or a d × q array of known directions. "second_moment"
        resamples the reference cells `reference_x`, and needs the same sample sizes throughout
        a batch. Population moments give their exact span under either name.
        """
        if not moments.finite:
            raise InputError("moments contains NaN or infinity. Remove or impute those cells.")
        if not 0 < alpha < 1:
            raise InputError(f"The span's alpha must lie between 0 and 1, not {alpha}.")
        w = environment_weights(moments.n, weights)
        if not isinstance(span, str):
            return cls(moments, w, given_span(moments, w, span), "given")
        if span not in ("mean", "second_moment"):
            raise InputError(f"span must be 'mean', 'second_moment' or an array, not {span!r}.")
        if np.isinf(moments.n).all():
            return cls(moments, w, second_moment_span(moments, w, 0.0), span)
        if span == "mean":
            return cls(moments, w, mean_span(moments, w, alpha))
        if reference_x is None:
            raise InputError("span='second_moment' needs the reference cells as reference_x.")
        first = (0,) * (w.ndim - 1)
        rng = rng or np.random.default_rng(0)
        level = resampled_noise_level(reference_x, moments.n[first], w[first], rng, alpha)
        return cls(moments, w, second_moment_span(moments, w, level), span)

    @classmethod
    def concatenate(cls, parts: Sequence["Training"]) -> "Training":
        """Join the draws of several batches, which have one `span_source`, into one batch."""
        span = Span(
            np.concatenate([part.span.frame for part in parts]),
            np.concatenate([part.span.rank for part in parts]),
            np.concatenate([part.span.identified for part in parts]),
        )
        moments = Moments.concatenate([part.moments for part in parts])
        weights = np.concatenate([part.weights for part in parts])
        return cls(moments, weights, span, parts[0].span_source)

    def __getitem__(self, index: Any) -> "Training":
        """Index the leading batch axes."""
        return Training(
            self.moments[index], self.weights[index], self.span[index], self.span_source
        )

    @property
    def d(self) -> int:
        """The number of predictors."""
        return self.moments.d

    @property
    def reference(self) -> Array:
        """G_0 (..., d + 1, d + 1), the second moment of the reference environment."""
        return self.moments.reference.second

    @property
    def pooled(self) -> Array:
        """Σ w_e G_e (..., d + 1, d + 1), the second moment of all environments pooled."""
        return self.moments.pooled(self.weights)
