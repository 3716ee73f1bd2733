"""The estimator of the mean response."""

from __future__ import annotations

import math
from typing import Any, Literal

from steadfit.estimators import parameters
from steadfit.estimators.base import RobustRegressor
from steadfit.fitting.fit import Fit
from steadfit.fitting.mean import fit_mean
from steadfit.fitting.options import Options
from steadfit.fitting.paper.unscreened import fit_paper
from steadfit.fitting.penalty.penalised import fit_penalised, penalise
from steadfit.rows import Rows


class SpectralRegressor(RobustRegressor):
    """Least squares of the clean population, from heavy-tailed and corrupted rows.

    It estimates the *mean* response: corruption is removed and natural long tails are kept. The last stage
    is the median-of-means descent of J. Depersin, "A spectral algorithm for robust regression with
    subgaussian rates" (arXiv:2007.06072). The defaults need no tuning.

    Parameters
    ----------
    n_blocks : int or "auto", default="auto"
        The paper's K: the number of blocks, at most the number of rows. One block is least squares. With
        `screen=False`, "auto" follows Theorem 1 if `contamination` is given, and a Lepski rule otherwise.
    covariance : array-like of shape (n_features, n_features), optional
        The paper's Sigma = E[xx'], or the covariance of the centred columns if there is an intercept. By
        default it is estimated robustly.
    screen : bool, default=True
        Whether corrupted rows are set aside before the descent. False runs the paper's descent alone, which
        needs most blocks to be free of bad rows.
    contamination : float, optional
        A known upper bound on the share of bad rows, from 0 to 0.5.
    failure_probability : float, default=0.01
        The paper's delta. With `contamination`, K is at least ln(1 / delta).
    schedule : {"practical", "theory"}, default="practical"
        "theory" runs the paper's own constants, bisection and rounding, and is hundreds of times slower.
    alpha : float, default=0.0
        The strength of an elastic-net penalty, as in scikit-learn's `ElasticNet`. Above 0, the fit is the
        elastic net of the rows that the screen keeps, and there may be more columns than rows. If
        `screen`, `n_blocks`, `covariance` or `schedule` asks for the paper's descent, the penalty shrinks the
        descent's estimate instead, in the norm of Sigma, and there must be more rows than columns.
    l1_ratio : float, default=0.0
        The lasso's share of the penalty, from 0 (ridge) to 1 (lasso).
    fit_intercept : bool, default=True
        Whether the plane has an intercept. It is not penalised.
    max_iter : int, optional
        The most descent steps: by default 300, or 2,000 for the "theory" schedule, which takes them all.
        With a penalty, the most sweeps of coordinate descent: by default 10,000.
    random_state : int, NumPy generator or None, default=0
        Seeds the blocks and samples. The same seed gives the same fit.

    Attributes
    ----------
    coef_ : ndarray of shape (n_features,)
    intercept_ : float
    outliers_ : array of bool of shape (n_samples,)
        The rows judged to be bad. A lazy Dask array for Dask input.
    scale_ : float
        A robust standard deviation of the residuals.
    aliased_ : list of str
        Columns that are constant or combinations of earlier ones. Their coefficients are 0.
    converged_ : bool
        If False, a `ConvergenceWarning` has given the cause and the remedy.
    n_iter_ : int
        The descent steps taken.
    n_blocks_ : int
        The K that was used.

    Examples
    --------
    >>> import numpy as np
    >>> from steadfit import SpectralRegressor
    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(500, 2))
    >>> y = X @ [2, -1] + 0.1 * rng.normal(size=500)
    >>> y[:50] = 999
    >>> model = SpectralRegressor().fit(X, y)
    >>> model.coef_.round(1), int(model.outliers_.sum())
    (array([ 2., -1.]), 50)
    """

    def __init__(
        self,
        n_blocks: int | Literal["auto"] = "auto",
        *,
        covariance: Any = None,
        screen: bool = True,
        contamination: float | None = None,
        failure_probability: float = 0.01,
        schedule: Literal["practical", "theory"] = "practical",
        alpha: float = 0.0,
        l1_ratio: float = 0.0,
        fit_intercept: bool = True,
        max_iter: int | None = None,
        random_state: Any = 0,
    ) -> None:
        self.n_blocks = n_blocks
        self.covariance = covariance
        self.screen = screen
        self.contamination = contamination
        self.failure_probability = failure_probability
        self.schedule = schedule
        self.alpha = alpha
        self.l1_ratio = l1_ratio
        self.fit_intercept = fit_intercept
        self.max_iter = max_iter
        self.random_state = random_state

    def _fit_rows(self, rows: Rows) -> Fit:
        pipeline = fit_mean if parameters.flag("screen", self.screen) else fit_paper
        l1_ratio = parameters.number("l1_ratio", self.l1_ratio, 0, 1)
        alpha, options = parameters.number("alpha", self.alpha, 0, math.inf, "[)"), self._options(rows)
        if not alpha:
            return pipeline(rows, options)
        uses_blocks = options.n_blocks not in (None, 1) or options.schedule == "theory"
        if self.screen and options.covariance is None and not uses_blocks:
            return fit_penalised(rows, alpha, l1_ratio, options)
        return penalise(pipeline(rows, options), alpha, l1_ratio, options.fit_intercept)

    def _options(self, rows: Rows) -> Options:
        known = isinstance(self.schedule, str) and self.schedule in ("practical", "theory")
        parameters.require(known, "schedule", self.schedule, '"practical" or "theory"')
        sigma = self.covariance
        return Options(
            n_blocks=parameters.block_count(self.n_blocks, rows.census.n_positive),
            covariance=None if sigma is None else parameters.covariance(sigma, rows.n_columns),
            failure_probability=parameters.number(
                "failure_probability", self.failure_probability, 0, 1, "()"
            ),
            schedule=self.schedule,
            **parameters.shared_options(self),
        )
