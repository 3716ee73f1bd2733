"""The robust mean of a table's rows."""

from __future__ import annotations

from typing import Any

import numpy as np

from steadfit.arrays import Array
from steadfit.estimators import parameters
from steadfit.estimators.inputs import as_matrix, as_rows, is_dask
from steadfit.fitting.location import fit_location
from steadfit.rows import quiet_blas


def robust_mean(X: Any, *, sample_weight: Any = None, random_state: Any = 0) -> Array:
    """The mean of the clean population, from heavy-tailed and corrupted rows.

    Rows with a gross cell, and groups of rows that stand apart along any direction, are set aside. Natural
    long tails are kept, so a skewed column gives its mean and not its median. With no response to check it
    against, a natural minority that stands well apart is set aside too: average such groups separately.

    Parameters
    ----------
    X : array-like of shape (n_samples, n_features) or (n_samples,)
        Of any kind that `SpectralRegressor.fit` takes, or a single column.
    sample_weight : array-like of shape (n_samples,), optional
        Weights of zero or more.
    random_state : int, NumPy generator or None, default=0
        Seeds the sample and the blocks. The same seed gives the same mean.

    Returns
    -------
    ndarray of shape (n_features,)
        In the order of the columns. A single column gives shape (1,).

    Raises
    ------
    DataError
        For values that are not finite numbers, or no rows.

    Examples
    --------
    >>> import numpy as np
    >>> from steadfit import robust_mean
    >>> X = np.random.default_rng(0).normal([1, 2], 0.1, size=(500, 2))
    >>> X[:50, 0] = 999
    >>> robust_mean(X).round(1)
    array([1., 2.])
    """
    seed = parameters.seed(random_state)
    if hasattr(X, "to_frame"):
        X = X.to_frame()
    elif isinstance(X, list | tuple) and all(map(np.isscalar, X)):
        X = np.reshape(np.array(X), (-1, 1))
    elif getattr(X, "ndim", 2) == 1:
        X = X.reshape(-1, 1)
    matrix = as_matrix(X)
    response = np.zeros_like(matrix[:, 0]) if is_dask(matrix) else np.broadcast_to(0.0, matrix.shape[0])
    with quiet_blas():
        return fit_location(as_rows(matrix, response, sample_weight), seed)
