"""Robust locations and scales, along the last axis. Scales estimate a normal standard deviation."""

from __future__ import annotations

import numpy as np

from steadfit.arrays import Array
from steadfit.core import bisquare

MAD_TO_SD = 1.4826
SHORTEST_SHARE = 0.6  # the shortest such interval lies in the bulk even beside a cluster of 40%
SHORTEST_TO_SD = 1 / 1.6832


def middle(ordered: Array) -> Array:
    """The median of sorted values."""
    n = ordered.shape[-1]
    return ordered[..., (n - 1) // 2] / 2 + ordered[..., n // 2] / 2


def median(values: Array) -> Array:
    """NumPy's vectorised sort is several times faster than `np.median` at the sizes of a sample."""
    return middle(np.sort(values))


def residual_scale(r: Array) -> Array:
    """The median absolute residual, as a standard deviation."""
    return MAD_TO_SD * median(np.abs(r))


def column_norms(Z: Array) -> Array:
    squares: Array = np.einsum("ij,ij->j", Z, Z)
    return np.sqrt(squares)


def shrinkage(norm: Array) -> Array:
    """Factors that pull whitened rows in to where normal ones end, two units past the median norm."""
    limit = median(norm) + 2
    return limit / np.maximum(norm, limit)


def standardise_by_shortest(T: Array) -> tuple[Array, Array]:
    """Centre and scale of each row of T, from the shortest interval that holds 60% of it."""
    ordered = np.sort(T)
    span = int(SHORTEST_SHARE * T.shape[1])
    widths = ordered[:, span:] - ordered[:, :-span]
    row, first = np.arange(len(T)), widths.argmin(1)
    width = widths[row, first]
    return ordered[row, first] + width / 2, SHORTEST_TO_SD * width


def m_scale(r: Array, start: Array | float, n_parameters: float, counts: Array | None = None) -> Array:
    """The scale s with sum rho(r / s) = (n - p) / 2, which half of the rows cannot inflate.

    Newton's method on log s, from a positive `start`. `counts` says how often each residual occurs.
    """
    counts = np.ones(r.shape[-1]) if counts is None else counts
    target = (counts.sum() - n_parameters) / 2
    scale = np.asarray(start)
    for _ in range(40):
        t = bisquare.closeness(r / (bisquare.HALF_BREAKDOWN * scale[..., None]))
        square = t * t
        inside, cubes = square @ counts, (square * t) @ counts
        step = (counts.sum() - cubes - target) / (6 * (inside - cubes) + 1e-300)
        scale = scale * np.exp(np.minimum(np.maximum(step, -0.7), 0.7))
        if not np.abs(step).max() > 0.02:  # the error left is about the square of the last step
            break
    return scale
