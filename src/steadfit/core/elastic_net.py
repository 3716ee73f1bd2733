"""The elastic net: minimise |y - X b|^2 / 2 + alpha (l1_ratio |b|_1 + (1 - l1_ratio) |b|^2 / 2).

The loss is a weighted mean over the rows, as in scikit-learn, whose coordinate descent does the work.
"""

from __future__ import annotations

import warnings
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.linalg import lapack

from steadfit.arrays import Array
from steadfit.core.plane import Plane

ROUGH = 1e-4  # duality gap, as a share of the response's variance: scikit-learn's default, and enough to rank
FINE = 1e-9  # a strong signal leaves little of that variance, and ROUGH would then outweigh the noise
SWEEPS = 1000  # scikit-learn's default
MOST_MOMENTS = 2500  # columns: the second moments of a wider sparse table would outweigh it
RIDGE_LIKE = 1e-3  # a ridge never reaches zero, so its path starts where that of this l1_ratio would


class Solution(NamedTuple):
    plane: Plane
    n_iter: int
    converged: bool


@dataclass(frozen=True)
class Squares:
    """The loss of b is |y - X b|^2 / 2, where the intercept is at its best: y_mean - <x_mean, b>."""

    X: Any  # a sparse X is not centred: that would fill it in
    y: Array
    x_mean: Array
    y_mean: float
    share: Array | None = None  # for a sparse X, each row's share of the weight; else X and y include it
    intercept: bool = False  # whether a sparse X is still to be centred

    def largest_alpha(self, l1_ratio: float) -> float:
        """The smallest penalty that sets every coefficient to zero."""
        slope = self.X.T @ (self.y if self.share is None else self.share * self.y)
        return float(np.abs(slope).max(initial=0)) / max(l1_ratio, RIDGE_LIKE)

    def plane(self, coef: Array) -> Plane:
        return Plane(coef + 0.0, float(self.y_mean - self.x_mean @ coef))


def from_rows(X: Any, y: Array, weight: Array, fit_intercept: bool) -> Squares:
    """X is dense or sparse. Sums are taken about the first row, so that a constant column is exactly zero."""
    share, tall = weight / weight.sum(), len(y) > 2 * X.shape[1]
    if sparse.issparse(X):
        if not tall or X.shape[1] > MOST_MOMENTS:
            x_mean, y_mean = share @ X * fit_intercept, float(share @ y) * fit_intercept
            return Squares(sparse.csc_array(X), y - y_mean, x_mean, y_mean, share, fit_intercept)
        V = sparse.hstack([X, sparse.csr_array(y[:, None])], format="csr")
        origin = V[:1].toarray()[0] * (2 * (V != 0).sum(0) > len(y)) * fit_intercept
        V = V - sparse.csr_array(np.ones((len(y), 1))) @ sparse.csr_array(origin[None])
        mean, second = share @ V * fit_intercept, (V.T @ (sparse.diags_array(share) @ V)).toarray()
        return from_moments(second - np.outer(mean, mean), origin + mean)
    V = np.empty((len(y), X.shape[1] + 1), order="F")
    V[:, :-1], V[:, -1] = X, y
    origin = V[0] * fit_intercept
    V -= origin
    mean = share @ V * fit_intercept
    V -= mean
    V *= np.sqrt(share)[:, None]
    mean += origin
    return from_moments(V.T @ V, mean) if tall else Squares(V[:, :-1], V[:, -1], mean[:-1], float(mean[-1]))


def from_moments(second: Array, mean: Array) -> Squares:
    """From the second moments of (x, y) about `mean`: at most d + 1 made-up rows that have the same ones."""
    size = np.sqrt(np.maximum(second.diagonal(), 0))
    inverse = np.divide(1, size, out=np.zeros_like(size), where=size > 0)
    factor, pivots, rank, _ = lapack.dpstrf(second * inverse * inverse[:, None])
    V = np.zeros((max(rank, 1), len(size)), order="F")
    V[:rank, pivots - 1] = np.triu(factor[:rank])
    V *= size
    return Squares(V[:, :-1], V[:, -1], mean[:-1], float(mean[-1]))


def path(
    squares: Squares, alphas: Iterable[float], l1_ratio: float, tolerance: float = ROUGH, sweeps: int = SWEEPS
) -> Iterator[Solution]:
    """The solution at each of the falling `alphas`, each started from the last, and only when asked for."""
    if not l1_ratio and squares.share is None:
        yield from _ridge_path(squares, alphas)
        return
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.linear_model import ElasticNet

    X, y, share = squares.X, squares.y, squares.share
    # scikit-learn divides the loss by the number of rows, which dense rows have already been.
    rescale, variance = (1 / len(y), y @ y / len(y)) if share is None else (1, share @ y**2)
    solver = ElasticNet(
        l1_ratio=l1_ratio,
        fit_intercept=squares.intercept,
        tol=tolerance,
        max_iter=sweeps,
        warm_start=True,
        copy_X=False,
    )
    for alpha in alphas:
        solver.alpha = alpha * rescale
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            solver.fit(X, y, share, check_input=share is not None)
        converged = solver.n_iter_ < sweeps or solver.dual_gap_ <= ROUGH * variance
        yield Solution(squares.plane(solver.coef_), int(solver.n_iter_), bool(converged))


def _ridge_path(squares: Squares, alphas: Iterable[float]) -> Iterator[Solution]:
    U, s, Vt = np.linalg.svd(squares.X, full_matrices=False)
    along, varies = s * (squares.y @ U), squares.X.any(0)
    for alpha in alphas:
        yield Solution(squares.plane(along / (s**2 + alpha) @ Vt * varies), 1, True)
