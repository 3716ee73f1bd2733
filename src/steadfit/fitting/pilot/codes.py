"""Values that stand for "missing", though they lie too near the data to count as gross."""

from __future__ import annotations

import numpy as np

from steadfit.arrays import Array

NINES = np.r_[-99, [sign * (10.0**k - 1) for k in range(3, 13) for sign in (-1, 1)]]
DETACHED = 1.5  # a code is at least this many times as far from zero as the nearest real value
NEAR = 10.0  # times the largest other residual
MIN_TIES = 5
MAX_CODES = 3
INTERIOR = 0.05  # a tie with fewer rows than this on one side is a floor or a ceiling, like claims of zero
NEIGHBOURS = 50  # rows on each side of a tie that it is compared with
CODE_Z = 3.5


def nines(ordered: Array) -> tuple[Array, Array]:
    """For each sorted row of values, a code like -999 at its low end and 99999 at its high end, or NaN."""
    ends = np.array([np.minimum(ordered[:, 0], 0), np.maximum(ordered[:, -1], 0)])
    codes = np.where((ends[..., None] == NINES).any(-1), ends, np.nan)
    for end, j in np.argwhere(~np.isnan(codes)):
        others = ordered[j, ordered[j] != codes[end, j]]
        if 2 * len(others) <= ordered.shape[1] or DETACHED * others[-end] / codes[end, j] > 1:
            codes[end, j] = np.nan
    return codes[0], codes[1]


def response_codes(y: Array, r: Array, evidence: float) -> Array:
    """The codes among the responses y, given their residuals r."""
    order = np.argsort(y)
    y, size = y[order], np.abs(r[order])
    # Digits matter only where distance cannot tell: a far code is an outlier like any other.
    ends = [
        v for v in np.ravel(nines(y[None])) if size[y == v].min(initial=np.inf) < NEAR * size[y != v].max()
    ]
    return np.array([*ends, *_fill_ins(y, size, evidence)])


def _fill_ins(y: Array, size: Array, evidence: float) -> list[float]:
    """Values in the midst of sorted responses whose rows fit the plane much worse than those beside them.

    A zero or a mean typed in for a missing response is never far, but it ignores the inputs. A value that is
    merely popular, such as a round number, follows them as well as its neighbours do.
    """
    edges = np.flatnonzero(np.r_[True, y[1:] != y[:-1], True])
    first, last, counts = edges[:-1], edges[1:], np.diff(edges)
    interior = (counts * evidence >= MIN_TIES) & (np.minimum(first, len(y) - last) >= INTERIOR * len(y))
    codes = []
    for k in sorted(np.flatnonzero(interior), key=lambda k: -counts[k])[:MAX_CODES]:
        if counts[k] < MIN_TIES * np.median(counts[max(k - 5, 0) : k + 6]):
            continue
        sides = size[max(first[k] - NEIGHBOURS, 0) : first[k]], size[last[k] : last[k] + NEIGHBOURS]
        worse = (size[first[k] : last[k]] > max(np.quantile(side, 0.75) for side in sides)).mean()
        if worse > max(0.4, 0.25 + CODE_Z * np.sqrt(0.25 * 0.75 / (counts[k] * evidence))):
            codes.append(y[first[k]])
    return codes
