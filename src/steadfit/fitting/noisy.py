"""Levels whose rows are all much noisier, as business customers' bills are beside households'."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from steadfit.arrays import Array, Index
from steadfit.core.s_estimate import solve
from steadfit.core.scales import residual_scale
from steadfit.fitting.pilot.columns import Columns
from steadfit.fitting.pilot.rare import ENOUGH, indicators

WILD = 3.0  # scales
MOSTLY = 0.5  # a level with a larger share of wild rows cannot be said to have a clean majority on this scale


@dataclass(frozen=True)
class NoisyLevels:
    discrete: Index
    centre: Array
    wildness: Array  # the linear fit, on the levels, of whether a row is wild
    ratio: float  # their scale over the others'

    def __call__(self, X: Array) -> Array:
        """Each row's scale, relative to the common one."""
        return np.where(indicators(X, self.discrete, self.centre) @ self.wildness > MOSTLY, self.ratio, 1)


def find_noisy_levels(X: Array, size: Array, columns: Columns, evidence: float) -> NoisyLevels | None:
    """From a sample's inputs and its residuals in scales."""
    discrete, wild = np.flatnonzero(~columns.continuous), size > WILD
    if not len(discrete) or wild.sum() * evidence < ENOUGH:
        return None
    centre = columns.centre[discrete]
    A = indicators(X, discrete, centre)
    # Each level starts with a few tame rows, so that one with few rows cannot look noisy by chance.
    prior = np.diag(np.r_[0, np.full(len(discrete), ENOUGH / evidence)])
    wildness = solve(A.T @ A + prior, wild.astype(A.dtype) @ A).astype(A.dtype)
    noisy = A @ wildness > MOSTLY
    if noisy.sum() * evidence < ENOUGH or (ratio := float(residual_scale(size[noisy]))) < WILD:
        return None
    return NoisyLevels(discrete, centre, wildness, ratio)
