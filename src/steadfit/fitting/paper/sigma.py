"""Sigma^(-1/2): from the matrix that the paper takes as known, or from a trimmed sample."""

from __future__ import annotations

import numpy as np
from scipy.linalg import solve_triangular

from steadfit.arrays import Array
from steadfit.core.pruning import lengths
from steadfit.core.scales import median
from steadfit.core.whitening import Whitening, whiten
from steadfit.fitting.pilot.columns import describe_columns

TRIM_FACTOR = 10.0  # median norms: rows of a heavy-tailed design are rarely longer, and matter little
N_TRIMS = 3  # each uncovers rows that the last one's outliers had masked


def known_whitening(covariance: Array, X: Array, fit_intercept: bool) -> Whitening:
    """With an intercept, `covariance` is that of the centred columns; the sample X gives their medians."""
    d = len(covariance)
    matrix = solve_triangular(np.linalg.cholesky(covariance), np.eye(d), lower=True)
    if not fit_intercept:
        return Whitening(matrix, np.zeros(d), np.zeros(d, dtype=bool))
    return Whitening(
        np.r_[np.zeros((1, d)), matrix], np.r_[1, -matrix @ median(X.T)], np.zeros(d, dtype=bool)
    )


def trimmed_whitening(X: Array, fit_intercept: bool) -> Whitening:
    """From the second moment of the sample X, less the rows whose whitened norm is far above the median."""
    columns = describe_columns(X, 1.0)
    standard = (X - columns.centre) / np.where(columns.scale > 0, columns.scale, 1)
    length = lengths(standard)
    kept = length <= TRIM_FACTOR * max(float(median(length)), np.sqrt(X.shape[1]))
    whitening = whiten(X[kept], fit_intercept)
    for _ in range(N_TRIMS - 1):
        length = lengths(whitening(X).T)
        short = length <= TRIM_FACTOR * max(float(median(length)), 1)
        if (short == kept).all():
            break
        trimmed = whiten(X[short], fit_intercept)
        if (trimmed.aliased > whitening.aliased).any():  # those long rows are a rare level, not outliers
            break
        whitening, kept = trimmed, short
    return whitening
