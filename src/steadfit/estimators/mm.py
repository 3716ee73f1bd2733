"""The estimator of the typical response."""

from __future__ import annotations

from typing import Any

from steadfit.estimators import parameters
from steadfit.estimators.base import RobustRegressor
from steadfit.fitting.fit import Fit
from steadfit.fitting.typical import fit_typical
from steadfit.rows import Rows


class MMRegressor(RobustRegressor):
    """The plane that the majority of rows follow: a bisquare MM-estimate with 50% breakdown.

    It estimates the *typical* response, as R's `lmrob` does. Under skewed noise that differs from the mean:
    where totals must add up, use `SpectralRegressor`.

    Parameters
    ----------
    efficiency : float, default=0.95
        The efficiency relative to least squares under Gaussian noise, at least 0.5 and below 1. Lower values
        resist moderate outliers better.
    fit_intercept : bool, default=True
        Whether the plane has an intercept.
    max_iter : int, default=300
        The most reweighting steps.
    random_state : int, NumPy generator or None, default=0
        Seeds the samples and starts. The same seed gives the same fit.

    Attributes
    ----------
    coef_ : ndarray of shape (n_features,)
    intercept_ : float
    outliers_ : array of bool of shape (n_samples,)
        The rows that do not follow the plane. A lazy Dask array for Dask input.
    scale_ : float
        A robust standard deviation of the residuals.
    aliased_ : list of str
        Columns that are constant or combinations of earlier ones. Their coefficients are 0.
    converged_ : bool
        If False, a `ConvergenceWarning` has given the cause and the remedy.
    n_iter_ : int
        The reweighting steps taken.
    n_blocks_ : int
        Always 1: this estimator uses no blocks.

    Examples
    --------
    >>> import numpy as np
    >>> from steadfit import MMRegressor
    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(500, 2))
    >>> y = X @ [2, -1] + 0.1 * rng.normal(size=500)
    >>> y[:50] = 999
    >>> MMRegressor().fit(X, y).coef_.round(1)
    array([ 2., -1.])
    """

    def __init__(
        self,
        efficiency: float = 0.95,
        *,
        fit_intercept: bool = True,
        max_iter: int = 300,
        random_state: Any = 0,
    ) -> None:
        self.efficiency = efficiency
        self.fit_intercept = fit_intercept
        self.max_iter = max_iter
        self.random_state = random_state

    def _fit_rows(self, rows: Rows) -> Fit:
        return fit_typical(
            rows,
            fit_intercept=parameters.flag("fit_intercept", self.fit_intercept),
            efficiency=parameters.number("efficiency", self.efficiency, 0.5, 1, "[)"),
            max_iter=parameters.count("max_iter", self.max_iter),
            seed=parameters.seed(self.random_state),
        )
