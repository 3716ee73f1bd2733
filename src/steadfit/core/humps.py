"""Find where a distribution of magnitudes stops being one hump.

A natural tail only thins out, however long it is. Corruption makes a second hump, behind a valley or an empty
gap. Both tests read a histogram of log magnitudes, which can be added up over chunks.
"""

from __future__ import annotations

from functools import cache

import numpy as np

from steadfit.arrays import Array, Index

BIN_WIDTH = 0.1
N_BINS = 170
EDGES = np.exp(-3 + BIN_WIDTH * np.arange(N_BINS + 1))  # 0.05 to a million scales; the end bins hold the rest
CENTRES = EDGES[:-1] * np.exp(BIN_WIDTH / 2)

MIN_THINNING = 0.2  # a natural tail's density in log size falls at least like size^-0.2; a mean needs size^-1
VALLEY_Z = 3.2  # standard errors by which a hump must exceed its valley
NARROW = 4  # bins, a factor of 1.5: narrower gaps arise among the last few values of any tail
WIDE = 8  # bins, a factor of 2.2
NARROW_DEPTH = 2.5  # a narrow valley must be this deep: a cap on the response makes a small bump in its tail
DEEP = 4.0  # the depth asked of inputs, whose natural distributions are often bumpy
GAP_LEVEL = 0.02  # the chance of so wide a gap, if the tail before it went on as a power law
HUMP_SPAN = 25  # bins: rows still farther behind a gap are a hump of their own, and say nothing about it
TAIL_START = 1.5  # scales: where that power law is fitted from
# Three imagined rows of a tail like size^-3 steady the fit on tiny tables.
PRIOR_ROWS, PRIOR_EXCESS = 3.0, 0.9

_SMOOTHING = np.exp(-np.abs(np.subtract.outer(np.arange(N_BINS), np.arange(N_BINS))) / 1.5)


def bin_of(size: Array | float) -> Index:
    """NaN counts as infinitely large."""
    position: Array = (np.log(size) + 3) * (1 / BIN_WIDTH)
    return np.maximum(np.fmin(position, N_BINS - 1), 0).astype(np.intp)


def histogram(size: Array, weight: Array | None = None) -> Array:
    """Counts of each row of magnitudes, shape (k, n), in units of a robust scale. Returns (k, N_BINS)."""
    k = len(size)
    bins = bin_of(size) + N_BINS * np.arange(k)[:, None]
    return np.bincount(bins.ravel(), weight, k * N_BINS).reshape(k, N_BINS).astype(float)


def first_valley(
    counts: Array, start: float, min_width: int = NARROW, depth: float = 0, gap_level: float = GAP_LEVEL
) -> Array:
    """For each histogram, the magnitude past `start` that divides the first hump from the rest, or infinity.

    A valley spans at least `min_width` bins, and the hump behind it is at least `depth` times as dense.
    """
    first = int(bin_of(start))
    top = int(np.flatnonzero(counts.any(0)).max(initial=0)) + 1
    cuts = np.full(len(counts), np.inf)
    if top <= first + 1:
        return cuts
    counts = counts[:, :top]
    below = np.zeros((len(counts), top + 1))
    np.cumsum(counts, axis=1, out=below[:, 1:])
    valleys, gaps = _valleys(below, first, min_width, depth), _gaps(counts, below, first, gap_level)
    for k in np.flatnonzero((valleys[1] < N_BINS) | (gaps[1] < N_BINS)):
        begin, end = min((valleys[0][k], valleys[1][k]), (gaps[0][k], gaps[1][k]), key=lambda span: span[1])
        # Cut where the rows add least to a total.
        cuts[k] = CENTRES[begin + (counts[k] @ _SMOOTHING[:top, begin:end] * CENTRES[begin:end]).argmin()]
    return cuts


@cache
def _windows(first: int, min_width: int) -> tuple[Index, Index, Array]:
    """Every valley to try, by where it ends, and the share of rows that a natural tail puts behind it."""
    spans = [
        (end, end - w) for end in range(N_BINS) for w in min_width * 2 ** np.arange(5) if end - w >= first
    ]
    end, begin = np.array([*spans, (N_BINS, first)]).T
    return begin, end, 1 / (1 + np.exp(MIN_THINNING * BIN_WIDTH * (end - begin)))


def _valleys(below: Array, first: int, min_width: int, depth: float) -> tuple[Index, Index]:
    """The first window that is thin beside the bulk and holds too few rows beside the next of its width."""
    top = below.shape[1] - 1
    begin, end, share = _windows(first, min_width)
    tried = max(1, int(np.searchsorted(end, top)))
    begin, end, share = begin[:tried], np.minimum(end[:tried], top), share[:tried]
    inside = below[:, end] - below[:, begin]
    behind = below[:, np.minimum(2 * end - begin, top)] - below[:, end]
    expected = (inside + behind) * share
    peak = (below[:, min_width:] - below[:, :-min_width]).max(1, keepdims=True) / min_width
    found = behind - expected > VALLEY_Z * np.sqrt(expected * (1 - share))
    found &= 2 * inside < peak * (end - begin)
    found &= behind >= inside * np.maximum(depth, NARROW_DEPTH * (end - begin < WIDE))
    best = found.argmax(1)
    return begin[best], np.where(found.any(1), end[best], N_BINS)


def _gaps(counts: Array, below: Array, first: int, level: float) -> tuple[Index, Index]:
    """The first empty stretch that is too wide for the rows behind it.

    In a power-law tail, each log spacing times the number of rows behind it is exponential, all with one mean
    (Renyi). So the gap's, over the mean of the others on both sides, has an F distribution.
    """
    bins = np.arange(counts.shape[1])
    begin = np.maximum.accumulate(np.where(counts > 0, bins + 1, 0), axis=1)[:, :-1]
    width, last = bins[1:] - begin, np.minimum(bins[1:] + HUMP_SPAN, len(bins)) - 1
    tail = counts * (bins >= bin_of(TAIL_START))
    rows = np.cumsum(tail, axis=1)[:, last]
    excess = np.cumsum(tail * np.log(CENTRES[bins] / TAIL_START), axis=1)[:, last]
    behind = below[:, last + 1] - below[:, 1:-1]
    gap = behind * np.minimum((width + 0.5) * BIN_WIDTH, np.log(CENTRES[bins[1:]] / TAIL_START))
    surprise = (PRIOR_ROWS + rows - 1) * np.log1p(gap / (PRIOR_EXCESS + excess - gap))
    surprise -= np.log(np.maximum(behind, 1)) * (width < WIDE)  # a narrow gap has that many places to appear
    found = (counts[:, 1:] > 0) & (width >= NARROW) & (bins[1:] > first) & (surprise > -np.log(level))
    best = found.argmax(1)
    return np.maximum(begin[np.arange(len(counts)), best], first), np.where(found.any(1), best + 1, N_BINS)
