"""Least squares on the kept rows in one pass, drawn toward the pilot where the two differ only by noise."""

from __future__ import annotations

from functools import partial
from typing import NamedTuple

import numpy as np

from steadfit.arrays import Array
from steadfit.core import bisquare
from steadfit.core.gram import Basis, cheapest_basis
from steadfit.core.s_estimate import solve
from steadfit.core.shrinkage import kept_shares
from steadfit.core.whitening import Whitening
from steadfit.fitting.screen import Screen
from steadfit.fitting.typical import BisquareJudge
from steadfit.rows import Chunk, Rows

SKEW_CLIP = 6.0  # scales: far enough to see skew, near enough that no row decides the test
MIN_SLOPE = 0.2  # of the pilot's score; normal noise has 0.76


class _Sums(NamedTuple):
    gram: Array
    moment: Array
    meat: Array  # the variance of the moment, less the part that the pilot shares
    skew: float
    skew_variance: float
    squares: Array  # of the residuals, and of the pilot's scores


def least_squares_gap(
    admitted: Rows,
    screen: Screen,
    pilot: BisquareJudge,
    whitening: Whitening,
    sampled: Chunk,
    copies: bool,
    intercept: bool,
) -> tuple[Array, Array]:
    """Least squares minus the pilot, in whitened coordinates, and the part of it that is not noise.

    `sampled` are the pilot's rows of the sample; `copies` says whether weights count rows.
    """
    t = bisquare.closeness((sampled.y - pilot.plane(sampled.X)) / (pilot.c * pilot.scale))
    slope = max(bisquare.curvature(t).sum() / max(screen.passes(sampled).sum(), 1), MIN_SLOPE)
    basis = cheapest_basis(whitening, sampled.X)
    sums = admitted.map_reduce(partial(_sums, screen, basis, pilot.scale, pilot.c, slope, copies))
    gram, meat = basis.whitened(sums.gram), basis.whitened(sums.meat)
    inverse = solve(gram, np.eye(len(gram)))
    gap = inverse @ (basis.to_z @ sums.moment)
    contrasts = np.vstack([whitening.matrix.T, np.eye(1, len(gap))])
    skew = sums.skew**2 / sums.skew_variance
    share, level = kept_shares(gap, inverse @ meat @ inverse, contrasts, skew, np.divide(*sums.squares))
    kept = share * gap
    if intercept:
        kept[0] += (level - share) * (gram[0] @ gap) / gram[0, 0]
    return pilot.scale * gap, pilot.scale * kept


def _sums(
    screen: Screen, basis: Basis, scale: float, c: float, slope: float, copies: bool, chunk: Chunk
) -> _Sums:
    weight = chunk.weighted(screen.passes(chunk))
    u = np.where(weight > 0, (chunk.y - screen.pilot(chunk.X)) / scale, 0)
    root = np.sqrt(weight)
    rooted = basis.rooted(chunk.X, weight)
    gram, moment = rooted @ rooted.T, rooted @ (u * root)
    shared = u * bisquare.weight(bisquare.closeness(u / c)) / slope
    noise = 1 if copies else root  # k copies vary like k rows, and a sampling weight of k like k^2
    rooted *= (u - shared) * noise
    excess = (np.clip(u, -SKEW_CLIP, SKEW_CLIP) - shared) * root
    squares = np.array([weight @ u**2, weight @ shared**2])
    return _Sums(gram, moment, rooted @ rooted.T, root @ excess, np.square(excess * noise).sum(), squares)
