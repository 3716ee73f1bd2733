"""Algorithm 5, stepSize: how far to move. The paper bisects; the practical rule reads the margin off."""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np

from steadfit.arrays import Array, Index
from steadfit.core.block_vectors import BlockVectors
from steadfit.core.scales import median

STEP_PER_MARGIN = 2 / 100 * 1 / 10 * 100 / 102  # the last line of Algorithm 5: 1/510
CURVATURE_BLOCKS = 100  # a median over more would cost as much as Z itself, and change little


def largest_margin(succeeds: Callable[[float], bool], radius: float, n_blocks: int) -> float:
    """The paper's d_low: the largest margin in [0, radius] that floor(log2 K) halvings find to succeed."""
    low, high = 0.0, radius
    for _ in range(max(1, int(math.log2(n_blocks)))):
        middle = (low + high) / 2
        low, high = (middle, high) if succeeds(middle) else (low, middle)
    return low


def median_step(vectors: BlockVectors, kept: Index, u: Array, margin: float) -> float:
    """A Newton step on the median block along u. Dividing by the curvature forgives a misjudged Sigma."""
    curvature = vectors.curvature(u, kept[:CURVATURE_BLOCKS])
    typical = float(median(curvature)) or float(np.mean(curvature))
    return margin / typical if typical > 0 else 0.0
