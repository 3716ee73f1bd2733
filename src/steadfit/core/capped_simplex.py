"""The Bregman projection in line 9 of Algorithm 3."""

from __future__ import annotations

import numpy as np

from steadfit.arrays import Array


def project_capped(w: Array, cap: float) -> Array:
    """Of the distributions with no entry above `cap`, the nearest to w > 0 in Kullback-Leibler divergence.

    It is min(cap, c w) for the c that makes the sum 1, which exists when cap * len(w) >= 1.
    """
    total = float(w.sum())
    if w.max() <= cap * total:
        return w / total
    descending = np.sort(w)[::-1]
    rest = np.cumsum(descending[::-1])[::-1]
    c = (1 - cap * np.arange(len(w))) / rest  # if exactly the j largest are capped
    consistent = c * descending <= cap
    consistent[-1] = True  # which rounding may deny when every entry is at the cap
    return np.asarray(np.minimum(cap, c[consistent.argmax()] * w))
