"""What the regressors share: taking input, reporting a fit and predicting."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import Any, Self

from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from steadfit.core.plane import Plane
from steadfit.errors import DataError
from steadfit.estimators.inputs import as_matrix, as_rows, header, is_dask, predictions, r_squared
from steadfit.estimators.warn import aliased_names, warn_about
from steadfit.fitting.fit import Fit
from steadfit.rows import Rows, quiet_blas


class RobustRegressor(RegressorMixin, BaseEstimator, ABC):  # type: ignore[misc]
    """A linear model whose subclass says how to get a `Fit` from `Rows`."""

    @abstractmethod
    def _fit_rows(self, rows: Rows) -> Fit: ...

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit the model. The inputs are never modified.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            A NumPy array or memory map, a pandas or Polars frame, a SciPy sparse matrix, or a Dask array or
            frame. Arrays are read a chunk at a time in their own type and order.
        y : array-like of shape (n_samples,)
            The responses, matched to the rows of X by position.
        sample_weight : array-like of shape (n_samples,), optional
            Weights of zero or more. A whole number counts as that many copies of the row.

        Returns
        -------
        self

        Raises
        ------
        DataError
            For values that are not finite numbers, or lengths that differ.
        OptionError
            For a parameter that is not allowed.
        """
        if y is None:
            raise DataError(f"{type(self).__name__} requires y to be passed, but the target y is None.")
        with quiet_blas():
            rows = as_rows(self._matrix(X, reset=True), y, sample_weight)
            fit = self._fit_rows(rows)
            self.outliers_ = rows.map_rows(fit.judge.outliers, bool)
        names = list(getattr(self, "feature_names_in_", (f"x{j}" for j in range(rows.n_columns))))
        self.coef_ = fit.plane.coef
        self.intercept_ = float(fit.plane.intercept)
        self.scale_ = float(fit.scale)
        self.aliased_ = aliased_names(fit, names)
        self.converged_ = fit.status.converged
        self.n_iter_ = max(fit.n_iter, 1)  # scikit-learn counts a direct solve as one iteration
        self.n_blocks_ = fit.n_blocks
        warn_about(fit, names)
        return self

    def predict(self, X: Any) -> Any:
        """The fitted response for each row.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Of any kind that `fit` takes.

        Returns
        -------
        array of shape (n_samples,)
            A lazy Dask array for Dask input, and a NumPy array otherwise.
        """
        check_is_fitted(self, "coef_")
        return predictions(Plane(self.coef_, self.intercept_), self._matrix(X, reset=False))

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """R squared on all the given rows, bad ones included. Dask data is scored where it lies."""
        if not is_dask(X):
            return float(super().score(X, y, sample_weight))
        check_is_fitted(self, "coef_")
        rows = as_rows(self._matrix(X, reset=False), y, sample_weight)
        return r_squared(Plane(self.coef_, self.intercept_), rows)

    def __getstate__(self) -> dict[str, Any]:
        """A lazy `outliers_` is left out: its graph holds the rows, or a cluster's handles to them."""
        return {name: value for name, value in super().__getstate__().items() if not is_dask(value)}

    def _matrix(self, X: Any, reset: bool) -> Any:
        matrix = as_matrix(X)
        columns = header(X) if hasattr(X, "columns") else matrix
        try:
            validate_data(self, columns, reset=reset, skip_check_array=True)
        except ValueError as error:
            raise DataError(str(error)) from error
        return matrix

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags
