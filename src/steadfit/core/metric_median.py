"""The selection step of Hsu and Sabato's median of means in a metric space."""

from __future__ import annotations

import numpy as np
from scipy.spatial.distance import cdist

from steadfit.arrays import Array
from steadfit.core.scales import median

BATCH = 256  # points whose distances are held at once, so that memory is linear in K


def metric_median(points: Array) -> Array:
    """The row of `points` whose median distance to all the rows is smallest. NaN counts as far away."""
    radii = [
        median(np.nan_to_num(cdist(points[start : start + BATCH], points), nan=np.inf, posinf=np.inf))
        for start in range(0, len(points), BATCH)
    ]
    return np.asarray(points[np.concatenate(radii).argmin()])
