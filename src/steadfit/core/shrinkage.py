"""Keep the pilot's efficiency where least squares differs from it only by noise."""

from __future__ import annotations

import numpy as np
from scipy.special import chdtri

from steadfit.arrays import Array

LEVEL = 0.02  # the chance that noise alone keeps any part of a difference


def kept_share(statistic: float, dof: int, n_tests: int = 1) -> float:
    """A positive-part James-Stein factor, squared inside so that a clear difference keeps no bias."""
    threshold = chdtri(dof, LEVEL / n_tests)
    return float(1 - (threshold / statistic) ** 2) if statistic > threshold else 0.0


def shrink(gap: Array, covariance: Array, spread: Array, skew: float, contrasts: Array) -> Array:
    """What to keep of `gap`, least squares minus the pilot, in whitened coordinates.

    Under skew the mean exceeds the typical response by a multiple of the noise's spread, whose own linear fit
    is `spread`. That part is tested on its own, by the gap or by `skew`, a chi-squared statistic that single
    large rows cannot swamp. The rest is tested as a whole and along each of the `contrasts`.
    """
    p = len(gap)
    direction = spread / np.linalg.norm(spread)
    along = direction @ gap
    skewed = kept_share(max(skew, along**2 / (direction @ covariance @ direction)), 1)
    across = np.eye(p) - np.outer(direction, direction)
    rest, covariance = across @ gap, across @ covariance @ across
    kept = 0.0
    if p > 1:
        overall = (p - 1) * (rest @ rest) / covariance.trace()
        singly = (contrasts @ rest) ** 2 / np.einsum("ij,ij->i", contrasts @ covariance, contrasts)
        kept = max(kept_share(overall, p - 1), kept_share(np.nanmax(singly, initial=0), 1, len(contrasts)))
    return max(skewed, kept) * along * direction + kept * rest
