"""A heavy tail that pulls no way in particular is only noise, and a penalised fit is better without it."""

from __future__ import annotations

from functools import partial

import numpy as np
from scipy.special import chdtri

from steadfit.arrays import Array
from steadfit.core.plane import Plane
from steadfit.rows import Chunk, Rows

HEAVY = 0.01  # the share of the weight in the tail: twenty times that of normal noise
FEWEST_PER_SIDE = 4  # rows
LEAST_SIDE = 0.25  # of the tail: a skewed one has less on its short side
LEVEL = 0.01  # the chance that a balanced tail fails a test of its pull


def is_balanced(tail: Rows, pilot: Plane, centre: Array, total_weight: float) -> bool:
    """Whether the residuals of the `tail` rows are many, and cancel both in sum and against every column."""
    if tail.total_weight < HEAVY * total_weight:
        return False
    census = tail.census
    unit = census.squared_weight / census.weight if census.n_fractional else 1.0
    pull, variance, above = tail.map_reduce(partial(_pulls, pilot, centre))
    surprise = np.nan_to_num(pull**2 / (unit * variance))
    return bool(
        min(above, census.weight - above) >= max(LEAST_SIDE * census.weight, FEWEST_PER_SIDE * unit)
        and surprise[0] < chdtri(1, LEVEL)
        and surprise.max() < chdtri(1, LEVEL / len(surprise))
    )


def _pulls(pilot: Plane, centre: Array, chunk: Chunk) -> tuple[Array, Array, float]:
    chunk = chunk.select(chunk.weighted(np.ones(len(chunk))) > 0)
    weight, r = chunk.weighted(np.ones(len(chunk))), chunk.y - pilot(chunk.X)
    scores = np.c_[np.ones(len(chunk)), chunk.X - centre] * r[:, None]
    return weight @ scores, weight @ scores**2, float(weight @ (r > 0))
