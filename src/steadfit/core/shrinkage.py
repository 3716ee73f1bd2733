"""Keep the pilot's efficiency where least squares differs from it only by noise."""

from __future__ import annotations

import numpy as np
from scipy.special import chdtri

from steadfit.arrays import Array

LEVEL = 0.01  # for each test: the chance that noise alone keeps any part of the difference
HINT = 0.25  # the same for the level alone, which costs the efficiency of one coefficient only


def kept_share(gap: Array, covariance: Array, contrasts: Array, skew: float) -> float:
    """How much to keep of `gap`, least squares minus the pilot, in whitened coordinates.

    The gap is tested as a whole and along each of the `contrasts`. Skew alone also separates the mean from
    the typical response; `skew` is a chi-squared statistic for it that a few large rows cannot swamp.
    """
    p = len(gap)
    overall = p * (gap @ gap) / covariance.trace()
    singly = (contrasts @ gap) ** 2 / np.einsum("ij,ij->i", contrasts @ covariance, contrasts)
    return max(
        _james_stein(overall, chdtri(p, LEVEL)),
        _james_stein(np.fmax.reduce(singly), chdtri(1, LEVEL / len(contrasts))),
        _james_stein(skew, chdtri(1, LEVEL)),
    )


def kept_level(skew: float) -> float:
    """How much to keep of the gap in level. Totals depend on it, so a hint of skew is enough."""
    return _james_stein(skew, chdtri(1, HINT))


def _james_stein(statistic: float, threshold: float) -> float:
    """The positive-part factor, with a higher power so that a clear difference keeps no bias."""
    return float(1 - (threshold / statistic) ** 4) if statistic > threshold else 0.0
