"""Standard errors for either estimand, from a sandwich on the weights that the fit gave its rows.

Squared residuals are divided by one minus their leverage, and each coefficient gets Satterthwaite's degrees
of freedom. The first pass solves weighted least squares. The second works in coordinates u whose weighted
Gram matrix is the identity, so that a row's leverage is w |u|^2. Clusters take a third.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from steadfit.arrays import Array, Index, Mask
from steadfit.core.plane import Plane
from steadfit.core.whitening import Whitening
from steadfit.errors import DataError
from steadfit.fitting.fit import Fit, Judge
from steadfit.fitting.inference.clusters import ClusterSums, clustered_meat, sum_by_cluster
from steadfit.fitting.inference.freedom import Levers, levers
from steadfit.fitting.inference.solve import Normal, normal_equations, solve, triangle
from steadfit.rows import Chunk, Rows
from steadfit.rows.base import add

ALONE = 0.999  # leverage above which a row fits itself, so that its residual says nothing of its variance
SUSPECT = 0.7  # of the squared move toward the pilot is counted as bias, in case the two truly differ
FLATTEST = 0.25  # of the mean curvature: the bisquare's can vanish by chance in a direction with few rows


@dataclass(frozen=True)
class Inference:
    """Vectors and columns have the intercept first, whether or not there is one, then the columns of X."""

    root: Array  # 1 + d columns, with root' root the covariance
    df: Array  # (1 + d,) each coefficient's degrees of freedom
    least_squares: Array  # (1 + d,) on all rows
    r_squared: float
    noise: float  # the root mean square of the kept residuals
    n_outliers: int
    outlier_share: float  # of the sum of the responses' sizes
    n_alone: int  # rows that decide a coefficient by themselves
    n_clusters: int | None
    n_effective: float  # independent rows that the kept ones are worth

    def covariance_root(self, fitted: Mask) -> Array:
        """The square, upper triangular root for some coefficients; NaN where no row is left to spare."""
        root, p = self.root[:, fitted], np.count_nonzero(fitted)
        return triangle(root) if len(root) >= p else np.triu(np.full((p, p), np.nan))


class _Totals(NamedTuple):
    kept: Normal
    rest: Normal  # what the fit's weights leave of plain least squares
    n_kept: float
    moments: Array  # sums of w, of its square, and of w times r^2, f, f^2 and h / w
    n_outliers: int
    response: Array  # the sum of |y| over the outliers, and over all rows


class _Middle(NamedTuple):
    bend: Array  # the sum of h u u', less the identity
    meat: Array
    influence: Array  # (2, 1 + d): the sums of each coefficient's squared influences, and of their squares
    levers: Levers
    n_alone: int
    clusters: ClusterSums | int


@dataclass(frozen=True)
class _Lens:
    """How the later passes see a row. Residuals are in units of `unit`, so that their squares are safe."""

    judge: Judge
    plane: Plane
    unit: float
    coordinates: Whitening
    counts: bool  # whether a weight is a number of copies

    def __call__(self, chunk: Chunk) -> tuple[Array, Array, Array, Array]:
        """u (p, n), r, w and h, all zero on the rows that are set aside."""
        w, h = self.judge.weights(chunk)
        U, r = self.coordinates(chunk.X), (chunk.y - self.plane(chunk.X)) / self.unit
        aside = np.flatnonzero(w == 0)
        U[:, aside], r[aside] = 0, 0
        return U, r, w, h


def infer(rows: Rows, fit: Fit, *, fit_intercept: bool, counts: bool = False) -> Inference:
    """With `counts`, a weight of k stands for k rows; otherwise it is a sampling weight."""
    unit = fit.scale or 1.0
    centre = float(fit.plane(_centre(fit.whitening))) if fit_intercept else 0.0
    totals = rows.map_reduce(partial(_totals, fit, unit, centre, counts))
    weight, squared_weight, squares, fitted, fitted_squares, slope = totals.moments
    step, S, blind = solve(totals.kept)
    p, whitening = len(step), fit.whitening
    df = totals.n_kept - p
    variance = squares / weight * totals.n_kept / df if df > 0 else np.nan

    coordinates = replace(whitening, matrix=S @ whitening.matrix, shift=S @ whitening.shift)
    to_coef = np.c_[coordinates.shift, coordinates.matrix]
    # A mean fit is shrunk toward its pilot; the sandwich is that of the least-squares fit beside it.
    lens = _Lens(fit.judge, fit.plane + whitening.plane(unit * step), unit, coordinates, counts)
    directions = np.nan_to_num(to_coef / np.hypot.reduce(to_coef, axis=0)).T
    middle = rows.map_reduce(partial(_middle, lens, directions, variance))
    meat, (second, fourth), n_clusters = middle.meat + variance * blind, middle.influence, None
    if isinstance(middle.clusters, ClusterSums):
        groups, sums = middle.clusters.merged()
        informed = sums.any(axis=1)
        if (n_clusters := int(informed.sum())) < 2:
            raise DataError("All rows are in one cluster. Cluster-robust errors need at least two.")
        pulled = rows.map_reduce(partial(_pull, lens, groups, sums[:, :p])).merged()[1]
        meat = clustered_meat(sums[:, :p], pulled, meat)
        fourth, df = (sums[:, p:] ** 2).sum(0), min(df, n_clusters - 1)
    else:
        fourth = fourth - middle.levers.slack(directions, fourth, second)

    values, vectors = np.linalg.eigh(np.nan_to_num(np.eye(p) + middle.bend))
    bread = vectors / np.maximum(values, FLATTEST * max(slope / weight, FLATTEST)) @ vectors.T
    values, vectors = np.linalg.eigh(np.nan_to_num(meat))
    root = unit * (vectors * np.sqrt(np.maximum(values, 0))).T @ bread @ to_coef
    if fit.shrinkage is not None:
        root = np.vstack([root, np.sqrt(SUSPECT) * np.r_[fit.shrinkage.intercept, fit.shrinkage.coef]])

    plain = fit.plane + whitening.plane(unit * solve(add(totals.kept, totals.rest)).step)
    explained = fitted_squares - fit_intercept * fitted**2 / weight
    return Inference(
        root=root if df > 0 else np.full_like(root, np.nan),
        df=np.clip(np.nan_to_num(second**2 / fourth, nan=df), 1, max(df, 1)),
        least_squares=np.r_[plain.intercept, plain.coef],
        # Renaud and Victoria-Feser's R-squared: w / h undoes the weights' shrinking of the residuals.
        r_squared=float(np.clip(explained / (explained + squares * weight / slope), 0, 1)),
        noise=float(unit * np.sqrt(variance)),
        n_outliers=totals.n_outliers,
        outlier_share=float(np.nan_to_num(totals.response[0] / totals.response[1])),
        n_alone=middle.n_alone,
        n_clusters=n_clusters,
        n_effective=float(weight**2 / squared_weight),
    )


def _centre(whitening: Whitening) -> Array:
    """A point in the middle of the rows: sums of squares about its fitted value lose no digits."""
    size = np.abs(whitening.matrix).max(0, initial=0)
    size[size == 0] = 1
    return np.asarray(np.linalg.lstsq(whitening.matrix[1:] / size, -whitening.shift[1:])[0] / size)


def _split(chunk: Chunk, counts: bool) -> tuple[Array, Array]:
    """Each row's weight as a number of copies, times the weight of one copy."""
    ones = np.ones(len(chunk))
    return (chunk.weighted(ones), ones) if counts else (ones, chunk.weighted(ones))


def _totals(fit: Fit, unit: float, centre: float, counts: bool, chunk: Chunk) -> _Totals:
    (w, h), bad, (copies, own) = fit.judge.weights(chunk), fit.judge.outliers(chunk), _split(chunk, counts)
    Z, fitted = fit.whitening(chunk.X), fit.plane(chunk.X)
    r, kept, partly = (chunk.y - fitted) / unit, w > 0, np.flatnonzero(w < 1)
    rest = normal_equations(Z[:, partly], r[partly], chunk.weighted(1 - w)[partly])
    r, f, v = np.where(kept, r, 0), np.where(kept, (fitted - centre) / unit, 0), chunk.weighted(w)
    moments = np.array([v.sum(), v @ (own * w), v @ r**2, v @ f, v @ f**2, chunk.weighted(h).sum()])
    size = chunk.weighted(np.abs(chunk.y))
    response = np.array([size[bad].sum(), size.sum()])
    return _Totals(normal_equations(Z, r, v), rest, float(copies @ kept), moments, int(bad.sum()), response)


def _middle(lens: _Lens, directions: Array, variance: float, chunk: Chunk) -> _Middle:
    U, r, w, h = lens(chunk)
    copies, own = _split(chunk, lens.counts)
    v = own * w
    leverage = v * np.einsum("ij,ij->j", U, U)
    alone: Mask = leverage > ALONE
    free = np.where(alone, np.inf, 1 - leverage)
    bent = np.flatnonzero(h != w)  # none, for the mean
    bend = (U[:, bent] * chunk.weighted(h - w)[bent]) @ U[:, bent].T
    influence = directions @ U
    np.square(influence, out=influence)
    squared = copies * v * v
    clusters: ClusterSums | int = 0
    if chunk.group is not None:
        terms = np.vstack([U * (copies * v * r), influence * (squared * ~alone)])
        clusters = sum_by_cluster(chunk.group, terms.T)
    high = levers(U, v, copies, leverage * ~alone)
    U *= np.sqrt(squared * np.where(alone, variance, r * r / free))
    second = influence @ squared
    fourth = np.square(influence, out=influence) @ (squared * v * v / free)
    return _Middle(bend, U @ U.T, np.array([second, fourth]), high, int(alone.sum()), clusters)


def _pull(lens: _Lens, groups: Index, scores: Array, chunk: Chunk) -> ClusterSums:
    assert chunk.group is not None
    U, _, w, _ = lens(chunk)
    along = np.einsum("ji,ij->i", U, scores[np.searchsorted(groups, chunk.group)])
    return sum_by_cluster(chunk.group, (U * chunk.weighted(w * along)).T)
