"""The bisquare M-estimate on all rows, by Newton's method in a few passes."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from steadfit.arrays import Array
from steadfit.core import bisquare
from steadfit.core.gram import Basis
from steadfit.core.humps import CENTRES, first_valley, histogram
from steadfit.core.plane import Plane
from steadfit.core.s_estimate import solve
from steadfit.core.scales import m_scale
from steadfit.rows import Chunk, Rows

MIN_CURVATURE = 0.55  # of the weight: above a half, a step with a fresh Hessian cannot raise the loss
HUMP_START = 2.0  # scales: a valley may begin here
FAR_HUMP = 4.0  # scales: a nearer hump is within the bisquare's reach by design, and stays so
MIN_REACH = 3.0  # scales: a bisquare that ends here is still 77% efficient
DAMPING = 1e-7  # holds a level that has no rows left; the gradient is rounded more coarsely than the Hessian
STALE = 0.3  # a Hessian is formed again once its steps shrink by less than this factor
SETTLED = 0.005  # a scale that changes by more lengthens the next step, through no fault of the Hessian


@dataclass(frozen=True)
class Estimate:
    plane: Plane
    scale: float
    c: float
    n_iter: int
    converged: bool


class Gauge(NamedTuple):
    """How to read the S-scale off the M-estimate's residuals r: `ratio` times the M-scale of r - `offset`.

    The offset leads to where the S-estimate lies, and there the scale is flat in the plane. Without it, scale
    and intercept would chase each other for many passes under skew.
    """

    offset: float
    ratio: float


class _Sums(NamedTuple):
    weight: float
    score: float
    moment: Array
    hessian: Array | float
    sizes: Array | float


def short_of_hump(c: float, counts: Array) -> float:
    """The tuning constant, lowered to the valley if the histogram of |r| / scale has a far second hump.

    Bad rows inflate the scale, which would bring them within the bisquare's reach, to pull the fit over.
    """
    cut = float(first_valley(counts[None], HUMP_START)[0])
    far = 2 * counts[CENTRES > FAR_HUMP].sum() > counts[cut < CENTRES].sum()
    return min(c, max(cut, MIN_REACH)) if far else c


def m_estimate(
    rows: Rows,
    plane: Plane,
    scale: float,
    basis: Basis,
    c: float,
    tolerance: float,
    max_iter: int,
    unit: float = 1.0,
    gauge: Gauge | None = None,
) -> Estimate:
    """Descend from `plane` until a step is below `tolerance` standard errors; `unit` is a row's weight.

    With a `gauge`, the scale is measured anew on all rows.
    """
    whitening = basis.whitening
    fresh, previous, growth = True, np.inf, 1.0
    for n_iter in range(1, max_iter + 1):
        sums = rows.map_reduce(partial(_sums, plane, scale, c, basis if fresh else None, gauge))
        if fresh:
            hessian = basis.whitened(np.asarray(sums.hessian))
        gradient = whitening.matrix @ sums.moment + whitening.shift * sums.score
        step = solve(hessian, gradient, DAMPING)
        plane += whitening.plane(scale * step)
        if gauge:
            if n_iter == 1:  # all rows can show a valley that the sample could not
                c = short_of_hump(c, np.ravel(sums.sizes) / unit)
            growth = gauge.ratio * float(m_scale(CENTRES, 1.0, unit * len(step), np.ravel(sums.sizes)))
            scale *= growth
        size = np.sqrt(abs(step @ gradient) / (unit * max(len(step), 1)))
        if size < tolerance:
            return Estimate(plane, scale, c, n_iter, True)
        fresh, previous = size > STALE * previous, size if abs(growth - 1) < SETTLED else np.inf
    return Estimate(plane, scale, c, max_iter, False)


def _sums(
    plane: Plane, scale: float, c: float, basis: Basis | None, gauge: Gauge | None, chunk: Chunk
) -> _Sums:
    u = (chunk.y - plane(chunk.X)) / scale
    t = bisquare.closeness(u / c)
    weight = chunk.weighted(bisquare.weight(t))
    score = np.where(t > 0, weight * u, 0)
    hessian: Array | float = 0.0
    if basis is not None:
        curvature = np.maximum(chunk.weighted(bisquare.curvature(t)), MIN_CURVATURE * weight)
        rooted = basis.rooted(chunk.X, curvature)
        hessian = rooted @ rooted.T
    sizes = histogram(np.abs(u - gauge.offset / scale)[None], chunk.weight) if gauge else 0.0
    return _Sums(weight.sum(), score.sum(), score @ chunk.X, hessian, sizes)
