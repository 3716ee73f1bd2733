"""The penalised estimator that chooses its own penalty."""

from __future__ import annotations

import math
from collections.abc import Iterator
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.model_selection import check_cv

from steadfit.arrays import Array, Mask
from steadfit.errors import OptionError
from steadfit.estimators import parameters
from steadfit.estimators.base import RobustRegressor
from steadfit.fitting.fit import Fit
from steadfit.fitting.options import Options
from steadfit.fitting.penalty.validation import fit_validated
from steadfit.rows import Rows


class SpectralRegressorCV(RobustRegressor):
    """A lasso, ridge or elastic net that resists bad rows, with its penalty chosen by cross-validation.

    The bad rows are found once. Each fold then fits a warm-started path to the rest, and is scored by
    `robust_squared_error` on the rest of its held-out rows.

    Parameters
    ----------
    alphas : int or array-like of shape (n_alphas,), default=100
        The penalties to try, or how many: evenly spaced in log, down from the one that zeroes every
        coefficient.
    l1_ratio : float or list of float, default=1.0
        The lasso's share of the penalty, from 0 (ridge) to 1 (lasso). Of several, the best is chosen.
    cv : int, splitter or iterable of (train, test) positions, default=5
        As in scikit-learn: a number makes that many folds of consecutive rows.
    contamination : float, optional
        A known upper bound on the share of bad rows, from 0 to 0.5.
    fit_intercept : bool, default=True
        Whether the plane has an intercept. It is not penalised.
    max_iter : int, optional
        The most sweeps of coordinate descent in the final fit: by default 10,000.
    random_state : int, NumPy generator or None, default=0
        Seeds the search for bad rows. The same seed gives the same fit.

    Attributes
    ----------
    alpha_, l1_ratio_ : float
        The chosen penalty. `SpectralRegressor` gives the same fit with it.
    alphas_ : ndarray of shape (n_alphas,)
        The penalties tried, largest first. With several `l1_ratio`, there is one row for each.
    loss_path_ : ndarray of shape (n_alphas, n_folds)
        The held-out losses, of the folds that have usable rows. With several `l1_ratio`, one such for each.
    coef_, intercept_, outliers_, scale_, aliased_, converged_, n_iter_, n_blocks_
        As for `SpectralRegressor`.

    Examples
    --------
    >>> import numpy as np
    >>> from steadfit import SpectralRegressorCV
    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(100, 200))
    >>> y = 2 * X[:, 0] - X[:, 1] + 0.05 * rng.normal(size=100)
    >>> y[:5] = 999
    >>> model = SpectralRegressorCV().fit(X, y)
    >>> model.coef_[:2].round(1), int(model.outliers_.sum())
    (array([ 2., -1.]), 5)
    """

    def __init__(
        self,
        alphas: Any = 100,
        *,
        l1_ratio: Any = 1.0,
        cv: Any = 5,
        contamination: float | None = None,
        fit_intercept: bool = True,
        max_iter: int | None = None,
        random_state: Any = 0,
    ) -> None:
        self.alphas = alphas
        self.l1_ratio = l1_ratio
        self.cv = cv
        self.contamination = contamination
        self.fit_intercept = fit_intercept
        self.max_iter = max_iter
        self.random_state = random_state

    def _fit_rows(self, rows: Rows) -> Fit:
        alphas: Array | int
        if isinstance(self.alphas, Integral):
            alphas = parameters.count("alphas", self.alphas, ", or a list of penalties")
        else:
            alphas = np.array(parameters.numbers("alphas", self.alphas, 0, math.inf, "()"))
        l1_ratios = parameters.numbers("l1_ratio", self.l1_ratio, 0, 1)
        options = Options(**parameters.shared_options(self))
        chosen = fit_validated(rows, alphas, l1_ratios, list(self._folds(rows.n_rows)), options)
        which = slice(None) if len(l1_ratios) > 1 else 0
        self.alpha_, self.l1_ratio_ = chosen.alpha, chosen.l1_ratio
        self.alphas_, self.loss_path_ = chosen.alphas[which], chosen.losses[which]
        return chosen.fit

    def _folds(self, n_rows: int) -> Iterator[tuple[Mask, Mask]]:
        try:
            for positions in check_cv(self.cv).split(np.empty((n_rows, 0))):
                train, test = np.zeros((2, n_rows), dtype=bool)
                train[positions[0]] = test[positions[1]] = True
                yield train, test
        except (ValueError, IndexError, TypeError) as error:
            raise OptionError(
                f"cv cannot split {n_rows} rows. {error} Give a number of folds, a splitter that needs "
                "only X, or a list of (train, test) positions."
            ) from error
