"""Algorithm 2: set the longest block vectors aside. Both rules return the indices of those that stay."""

from __future__ import annotations

import numpy as np

from steadfit.arrays import Array, Index

KEPT_SHARE = 0.9  # the K' of the paper's text; its pseudo-code says 19/20
PRUNE_FACTOR = 3.0  # medians: clean blocks are rarely longer, and 2 or 10 give the same accuracy


def lengths(Z: Array) -> Array:
    """The norm of each block vector; infinite where it overflowed."""
    squares = np.einsum("ij,ij->i", Z, Z)
    return np.sqrt(np.where(np.isnan(squares), np.inf, squares))


def prune_tenth(length: Array) -> Index:
    """The paper's rule: keep the floor(0.9 K) shortest."""
    return np.argsort(length, kind="stable")[: max(1, int(KEPT_SHARE * len(length)))]


def prune_beyond(length: Array, median_length: float) -> Index:
    """The practical rule, which copes with up to half of the blocks being wild and spares clean ones."""
    return np.flatnonzero(length <= PRUNE_FACTOR * median_length)
