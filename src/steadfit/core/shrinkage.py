"""Keep the pilot's efficiency where least squares differs from it only by noise."""

from __future__ import annotations

import numpy as np
from scipy.special import chdtri

from steadfit.arrays import Array

LEVEL = 0.04  # for each test: the chance that noise alone keeps any part of the difference
# The same for the level alone: totals depend on it, and it costs only one coefficient's efficiency.
HINT = 0.25
# A variance ratio up to which those chances hold. Past it, a false alarm costs more and is made rarer.
MILD = 2.0


def kept_shares(
    gap: Array, covariance: Array, contrasts: Array, skew: float, ratio: float
) -> tuple[float, float]:
    """How much to keep of `gap`, least squares minus the pilot in whitened coordinates, and of its level.

    The gap is tested as a whole and along each of the `contrasts`. Skew alone also separates the mean from
    the typical response; `skew` is a chi-squared statistic for it that a few large rows cannot swamp.
    `ratio` is the variance of least squares over the pilot's.
    """
    if not ratio > 1:
        return 1.0, 1.0
    p, caution = len(gap), max(ratio / MILD, 1)
    overall = p * (gap @ gap) / covariance.trace()
    singly = (contrasts @ gap) ** 2 / np.einsum("ij,ij->i", contrasts @ covariance, contrasts)
    share = max(
        _james_stein(overall, p, LEVEL / caution),
        _james_stein(np.fmax.reduce(singly), 1, LEVEL / caution / len(contrasts)),
        _james_stein(skew, 1, LEVEL / caution),
    )
    return share, max(share, _james_stein(skew, 1, HINT / caution))


def _james_stein(statistic: float, dof: int, chance: float) -> float:
    """The positive-part factor, with a higher power so that a clear difference keeps no bias."""
    threshold = chdtri(dof, chance)
    return float(1 - (threshold / statistic) ** 4) if statistic > threshold else 0.0
