"""A validation loss that outliers cannot decide: the mean square, with each residual capped."""

from __future__ import annotations

import numpy as np

from steadfit.arrays import Array
from steadfit.core.scales import m_scale, residual_scale

CAP = 3.0  # scales: normal residuals keep 99.5% of their mean square


def cap_of(r: Array) -> Array:
    """The cap for each row of residuals, shape (k, n). Its scale is smooth in r, unlike a median."""
    start = residual_scale(r)
    return np.where(start > 0, CAP * m_scale(r, np.where(start > 0, start, 1), 0), 0)


def capped_squares(r: Array, cap: Array) -> Array:
    """Overflow counts as the cap."""
    return np.square(np.fmin(np.abs(r), cap[:, None]))
