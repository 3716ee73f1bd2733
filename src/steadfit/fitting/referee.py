"""A second opinion for the median-of-means fits, which past their breakdown look like any other fit.

The referee is a high-breakdown fit of a sample. It supplies no coefficient: it only says how noisy ordinary
rows are, and so whether a fit was carried off by the others.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from steadfit.arrays import Array, Mask
from steadfit.core.plane import Plane
from steadfit.core.pruning import lengths
from steadfit.core.scales import median, residual_scale
from steadfit.core.status import Status
from steadfit.core.whitening import Whitening
from steadfit.fitting.fit import Fit
from steadfit.fitting.typical import fit_typical
from steadfit.rows import ArrayRows, Chunk, Sample

GROSS = 8.0  # scales: under 1% of Student's t(3) lies farther
ROUNDING = 1e-9  # of the response's size: smaller residuals are those of an exact fit
NOISE_FACTOR = 3.0  # blocks this much longer than ordinary rows would make them are mostly bad blocks
MOST_GAP = (
    2.0  # noise levels between the two fits: skew puts the mean within about one of the typical response
)


@dataclass(frozen=True)
class ResidualJudge:
    plane: Plane
    limit: float

    def outliers(self, chunk: Chunk) -> Mask:
        return ~(np.abs(chunk.y - self.plane(chunk.X)) <= self.limit)

    def weights(self, chunk: Chunk) -> tuple[Array, Array]:
        kept = 1.0 - self.outliers(chunk)
        return kept, kept


@dataclass(frozen=True)
class Referee:
    sample: Sample
    whitening: Whitening
    least_scale: float
    typical: Array  # the referee's predictions for the sample
    noise: float  # the root mean square of the ordinary rows' residuals r
    row_length: float  # and of their |r z|: a block of m such rows has length row_length / sqrt(m)

    def finds_noisy(self, median_length: float, block_size: float) -> bool:
        return not median_length <= NOISE_FACTOR * self.row_length / np.sqrt(block_size)

    def finds_astray(self, plane: Plane) -> bool:
        return not residual_scale(plane(self.sample.X) - self.typical) <= MOST_GAP * self.noise

    def report(self, plane: Plane, status: Status, n_iter: int, n_blocks: int) -> Fit:
        scale = float(residual_scale(self.sample.y - plane(self.sample.X)))
        judge = ResidualJudge(plane, GROSS * max(scale, self.least_scale))
        return Fit(plane, scale, self.whitening, judge, status, n_iter, n_blocks)


def appoint_referee(sample: Sample, whitening: Whitening, fit_intercept: bool, seed: int) -> Referee:
    X, y = sample.X, sample.y
    typical = fit_typical(ArrayRows(Chunk(X, y), check=False), fit_intercept=fit_intercept, seed=seed).plane(
        X
    )
    least_scale = max(ROUNDING * float(median(np.abs(y - median(y)))), _spread_of_untied(y), _ulps(y))
    r = y - typical
    ordinary = np.abs(r) <= GROSS * max(float(residual_scale(r)), least_scale)
    size = np.maximum(np.abs(r[ordinary]), least_scale)
    leverage = lengths(whitening(X[ordinary]).T)
    leverage = np.minimum(leverage, GROSS * max(float(median(leverage)), 1))
    return Referee(sample, whitening, least_scale, typical, _rms(size), _rms(size * leverage))


def _spread_of_untied(y: Array) -> float:
    """Where most responses are equal, as with claims of zero, the others are data and set the scale."""
    deviation = np.abs(y - median(y))
    return 0.0 if median(deviation) or not deviation.any() else float(median(deviation[deviation > 0]))


def _ulps(y: Array) -> float:
    """What rounding leaves of a response with a large offset."""
    return 100 * float(np.spacing(median(np.abs(y))))


def _rms(values: Array) -> float:
    return float(np.sqrt(np.mean(values**2)))
