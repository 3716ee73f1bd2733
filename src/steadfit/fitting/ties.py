"""Responses that repeat: zeros that are data, and codes that fill in for a missing value."""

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
MIN_TIES = 5
MAX_CODES = 3
INTERIOR = 0.05  # a tie with fewer rows than this on one side is a floor or a ceiling, like claims of zero
NEIGHBOURS = 50  # rows on each side of a tie that it is compared with
CODE_Z = 3.5


def commonest(y: Array) -> tuple[float, float]:
    """The most frequent value and its share."""
    values, counts = np.unique(y, return_counts=True)
    return float(values[counts.argmax()]), counts.max() / len(y)


def usual_response(y: Array) -> float:
    """The value of a mostly-constant response, such as the 0 of claims or of a 0/1 outcome; else NaN."""
    value, share = commonest(y)
    return value if share >= USUAL_SHARE else np.nan


def differs(value: float, chunk: Chunk) -> Mask:
    return chunk.y != value


def spread_beside_ties(y: Array, r: Array, scale: float, exact: bool) -> float:
    """The residual scale of the other rows, where ties let the plane pass through many; else zero.

    It never exceeds the response's own spread, since the other rows may all be bad.
    """
    value, share = commonest(y)
    step = resolution(y)
    tied = (np.abs(r) <= 3 * scale) & (exact | ((y == value) & (share >= COMMON)))
    # Where a continuous response follows a plane exactly, the few rows off it are the bad ones.
    if not tied.any() or tied.all() or (exact and not step and tied.mean() > 1 - MAX_BAD):
        return step / 2
    return max(step / 2, float(min(residual_scale(r[~tied]), residual_scale(y - median(y)))))


def resolution(y: Array) -> float:
    """The usual step between neighbouring values of a discrete response; zero for a continuous one."""
    values, counts = np.unique(y, return_counts=True)
    popular = counts >= max(2, POPULAR * len(y))
    if popular.sum() >= 2 and counts[popular].sum() > len(y) / 2:  # heaps at round numbers set the step
        values, counts = values[popular], counts[popular]
    elif (counts >= 2).sum() < 2 or counts[counts >= 2].sum() < DISCRETE * len(y):
        return 0.0
    steps = np.diff(values)
    nearest = np.minimum(np.r_[np.inf, steps], np.r_[steps, np.inf])
    return float(np.sort(np.repeat(nearest, counts))[counts.sum() // 2])


def fill_in_codes(y: Array, r: Array, evidence: float) -> Array:
    """Values in the midst of the responses whose rows fit the plane much worse than those just beside them.

    A zero or a mean typed in for a missing response is never far, but it ignores the inputs. A value that is
    merely popular, such as a round number, follows them as well as its neighbours do.
    """
    if commonest(y)[1] * len(y) * evidence < MIN_TIES:
        return np.empty(0)
    order = np.argsort(y)
    size = np.abs(r[order])
    values, first, counts = np.unique(y[order], return_index=True, return_counts=True)
    last = first + counts
    interior = (counts * evidence >= MIN_TIES) & (np.minimum(first, len(y) - last) >= INTERIOR * len(y))
    codes = []
    for k in sorted(np.flatnonzero(interior), key=lambda k: -counts[k])[:MAX_CODES]:
        if counts[k] < MIN_TIES * np.median(counts[max(k - 5, 0) : k + 6]):
            continue
        sides = size[max(first[k] - NEIGHBOURS, 0) : first[k]], size[last[k] : last[k] + NEIGHBOURS]
        worse = (size[first[k] : last[k]] > max(np.quantile(side, 0.75) for side in sides)).mean()
        if worse > max(0.4, 0.25 + CODE_Z * np.sqrt(0.25 * 0.75 / (counts[k] * evidence))):
            codes.append(values[k])
    return np.array(codes)
