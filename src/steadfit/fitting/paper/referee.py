"""A second opinion for the median-of-means fits, which past their breakdown look like any other fit.

The referee is the screened fit of a sample. It supplies no coefficient and removes no row from the fit that
it judges: it names the bad rows and says how noisy the others are, and so whether that fit was carried off.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from steadfit.arrays import Array
from steadfit.core.plane import Plane
from steadfit.core.pruning import lengths
from steadfit.core.scales import median, residual_scale
from steadfit.core.status import Status
from steadfit.core.whitening import Whitening
from steadfit.fitting.fit import Fit
from steadfit.fitting.mean import fit_mean
from steadfit.fitting.options import Options
from steadfit.rows import ArrayRows, Chunk, Sample

FAR_LEVERAGE = 10.0  # median norms: longer rows would dominate a root mean square
ROUNDING = 1e-12  # of the response's size: smaller residuals are those of an exact fit
NOISE_FACTOR = 3.0  # blocks this much longer than ordinary rows would make them are mostly bad blocks
# Noise levels that long tails or short blocks may put between an honest fit and the referee's.
MOST_BIAS = 0.5
SUSPECT_BIAS = 0.1  # the same, once most blocks are expected to hold a bad row
MOST_LUCK = 3.0  # and, on top of that, times the usual sampling error


@dataclass(frozen=True)
class Referee:
    sample: Sample
    whitening: Whitening
    screened: Fit
    bad_share: float
    ordinary: Array  # the sample's rows that are neither bad nor of extreme leverage
    noise: float  # the root mean square of their residuals r
    row_length: float  # and of their |r z|: a block of m such rows has length row_length / sqrt(m)

    def distance(self, one: Plane, other: Plane) -> float:
        """The Sigma-norm of the difference, over the ordinary rows."""
        return _rms(one(self.ordinary) - other(self.ordinary))

    def finds_noisy(self, median_length: float, block_size: float) -> bool:
        return not median_length <= NOISE_FACTOR * self.row_length / np.sqrt(block_size)

    def finds_mostly_clean(self, block_size: float) -> bool:
        return bool((1 - self.bad_share) ** block_size > 0.5)

    def finds_astray(self, plane: Plane, n_rows: float, block_size: float) -> bool:
        """Whether a plane that rests on `n_rows` rows is too far from the referee's."""
        bias = MOST_BIAS if self.finds_mostly_clean(block_size) else SUSPECT_BIAS
        luck = MOST_LUCK * np.sqrt(len(self.whitening.shift) / min(n_rows, self.sample.evidence))
        return not self.distance(plane, self.screened.plane) <= (bias + luck) * self.noise

    def report(self, plane: Plane, status: Status, n_iter: int, n_blocks: int) -> Fit:
        scale = float(residual_scale(self.sample.y - plane(self.sample.X)))
        return Fit(plane, scale, self.whitening, self.screened.judge, status, n_iter, n_blocks)


def appoint_referee(sample: Sample, whitening: Whitening, fit_intercept: bool, seed: int) -> Referee:
    table = Chunk(sample.X, sample.y)
    screened = fit_mean(ArrayRows(table, check=False), Options(1, fit_intercept=fit_intercept, seed=seed))
    leverage = lengths(whitening(table.X).T)
    bad = screened.judge.outliers(table)
    kept = ~bad & (leverage <= FAR_LEVERAGE * max(float(median(leverage[~bad])), 1))
    X, y = table.X[kept], table.y[kept]
    size = np.maximum(np.abs(y - screened.plane(X)), ROUNDING * _rms(y))
    return Referee(sample, whitening, screened, float(bad.mean()), X, _rms(size), _rms(size * leverage[kept]))


def _rms(values: Array) -> float:
    return float(np.sqrt(np.mean(values**2)))
