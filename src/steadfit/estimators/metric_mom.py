"""The median-of-means baseline that the paper compares itself with."""

from __future__ import annotations

from typing import Any, Literal

from steadfit.estimators import parameters
from steadfit.estimators.base import RobustRegressor
from steadfit.fitting.fit import Fit
from steadfit.fitting.paper.metric_mom import fit_metric_mom
from steadfit.rows import Rows


class MetricMOMRegressor(RobustRegressor):
    """Hsu and Sabato's metric median of means, as a baseline.

    It fits least squares in each of K blocks, and returns the block fit whose median distance to the others
    is smallest. That needs most blocks to be free of bad rows and longer than the number of coefficients, and
    has the accuracy of N / K rows. For real work, use `SpectralRegressor`.

    Parameters
    ----------
    n_blocks : int or "auto", default="auto"
        K. "auto" takes as many blocks as leave each with four rows per coefficient, up to sqrt(N).
    fit_intercept : bool, default=True
        Whether the plane has an intercept.
    random_state : int, NumPy generator or None, default=0
        Seeds the blocks. The same seed gives the same fit.

    Attributes
    ----------
    coef_, intercept_, outliers_, scale_, aliased_, converged_, n_iter_, n_blocks_
        As for `SpectralRegressor`.
    """

    def __init__(
        self, n_blocks: int | Literal["auto"] = "auto", *, fit_intercept: bool = True, random_state: Any = 0
    ) -> None:
        self.n_blocks = n_blocks
        self.fit_intercept = fit_intercept
        self.random_state = random_state

    def _fit_rows(self, rows: Rows) -> Fit:
        return fit_metric_mom(
            rows,
            parameters.block_count(self.n_blocks, rows.census.n_positive),
            parameters.flag("fit_intercept", self.fit_intercept),
            parameters.seed(self.random_state),
        )
