"""Responses that repeat, like zeros, counts and round numbers, and are data."""

from __future__ import annotations

import numpy as np

from steadfit.arrays import Array, Mask
from steadfit.core.scales import median, residual_scale
from steadfit.rows import Chunk

USUAL_SHARE = 0.4  # a response shared by this many rows is data: corruption is taken to be rarer
MAX_BAD = 0.35  # more rows than this off an exact plane are data too
COMMON = 0.1  # a response shared by this many rows can shrink the S-scale well below the others' spread
POPULAR = 0.02  # the share of rows that makes a value a heap
DISCRETE = 0.8  # the share of rows that repeat a value, in a discrete response


def commonest(y: Array) -> tuple[float, float]:
    """The most frequent value and its share."""
    values, counts = np.unique(y, return_counts=True)
    return float(values[counts.argmax()]), counts.max() / len(y)


def usual_response(y: Array) -> float:
    """The value of a mostly-constant response, such as the 0 of claims or of a 0/1 outcome; else NaN."""
    value, share = commonest(y)
    return value if share >= USUAL_SHARE else np.nan


def differs(value: float, chunk: Chunk) -> Mask:
    return np.not_equal(chunk.y, value)


def spread_beside_ties(y: Array, r: Array, scale: float, exact: bool, step: float) -> float:
    """The residual scale of the other rows, where ties let the plane pass through many; else zero.

    It never exceeds the response's own spread, since the other rows may all be bad. `step` is the
    response's resolution.
    """
    value, share = commonest(y)
    tied = (np.abs(r) <= 3 * scale) & (exact | ((y == value) & (share >= COMMON)))
    # Where a continuous response follows a plane exactly, the few rows off it are the bad ones.
    if not tied.any() or tied.all() or (exact and not step and tied.mean() > 1 - MAX_BAD):
        return step / 2
    return max(step / 2, float(min(residual_scale(r[~tied]), residual_scale(y - median(y)))))


def resolution(y: Array) -> float:
    """The usual step between neighbouring values of a discrete response; zero for a continuous one."""
    values, counts = np.unique(y, return_counts=True)
    others = counts.copy()
    others[counts.argmax()] = 0  # zeros among amounts do not make the amounts discrete
    popular = counts >= max(2, POPULAR * others.sum())
    if others[popular].sum() > others.sum() / 2:  # heaps at round numbers set the step
        values, others = values[popular], others[popular]
    elif others[counts >= 2].sum() <= DISCRETE * others.sum():
        return 0.0
    steps = np.diff(values)
    nearest = np.minimum(np.r_[np.inf, steps], np.r_[steps, np.inf])
    return float(np.sort(np.repeat(nearest, others))[(others.sum() - 1) // 2])
