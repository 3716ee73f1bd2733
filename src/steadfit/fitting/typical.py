"""The typical response: a bisquare MM-estimate from the spectral start. It is also the mean's pilot."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from steadfit.arrays import Array, Mask
from steadfit.core import bisquare
from steadfit.core.gram import cheapest_basis
from steadfit.core.plane import Plane
from steadfit.core.scales import m_scale
from steadfit.core.status import Status
from steadfit.fitting.fit import Fit
from steadfit.fitting.pilot.gate import Gate
from steadfit.fitting.pilot.m_step import Estimate, Gauge, m_estimate, short_of_hump
from steadfit.fitting.pilot.search import EFFICIENCY, Start, search
from steadfit.fitting.sampling import sample_size
from steadfit.fitting.underdetermined import fit_underdetermined
from steadfit.rows import ArrayRows, Chunk, Rows, Sample, draw_sample, quiet_blas

MAX_ITER = 300
OUTLYING = 3.5  # scales: one clean normal row in 2,000 lies farther
SMALL_TOLERANCE = 0.003  # standard errors, where passes cost next to nothing
LARGE_TOLERANCE = 0.5  # the last step is still taken, and leaves a small fraction of itself


@dataclass(frozen=True)
class BisquareJudge:
    gate: Gate
    plane: Plane
    scale: float
    c: float

    def outliers(self, chunk: Chunk) -> Mask:
        return ~(self.gate.admits(chunk) & (np.abs(chunk.y - self.plane(chunk.X)) <= OUTLYING * self.scale))

    def weights(self, chunk: Chunk) -> tuple[Array, Array]:
        r = chunk.y - self.plane(chunk.X)
        t = bisquare.closeness(r / (self.c * self.scale)) * self.gate.admits(chunk)
        return bisquare.weight(t), bisquare.curvature(t)


def fit_typical(
    rows: Rows,
    *,
    fit_intercept: bool = True,
    efficiency: float = EFFICIENCY,
    max_iter: int = MAX_ITER,
    seed: int = 0,
) -> Fit:
    """The plane that the majority of the rows follows."""
    with quiet_blas():
        sample = draw_sample(rows, sample_size(rows.n_columns), seed)
        if fit := fit_underdetermined(rows, sample, fit_intercept):
            return fit
        start = search(rows, sample, fit_intercept, seed)
        return refine(rows.where(start.gate.admits), sample, start, efficiency, max_iter)


def refine(admitted: Rows, sample: Sample, start: Start, efficiency: float, max_iter: int) -> Fit:
    """The M-step: first on the sample, then on all the rows that the start's gate admits."""
    c, whitening = short_of_hump(bisquare.tuning_constant(efficiency), start.sizes), start.whitening
    estimate = Estimate(start.plane, start.scale, c, 0, True)
    if not start.exact and len(start.admitted):
        tolerance = SMALL_TOLERANCE if sample.complete else LARGE_TOLERANCE
        sampled, basis = ArrayRows(start.admitted, check=False), cheapest_basis(whitening, start.admitted.X)
        estimate = m_estimate(sampled, start.plane, start.scale, basis, c, tolerance, max_iter)
        if not sample.complete:
            gauge = _gauge(sample, start, estimate.plane)
            estimate = m_estimate(
                admitted, estimate.plane, start.scale, basis, c, tolerance, max_iter, sample.unit, gauge
            )
    judge = BisquareJudge(start.gate, estimate.plane, estimate.scale, estimate.c)
    status = Status.CONVERGED if estimate.converged else Status.STALLED
    if start.exact and judge.outliers(Chunk(sample.X, sample.y)).any():
        status = Status.EXACT
    return Fit(
        estimate.plane,
        0.0 if start.exact else estimate.scale,
        whitening,
        judge,
        status,
        max(estimate.n_iter, 1),
    )


def _gauge(sample: Sample, start: Start, plane: Plane) -> Gauge:
    """Both scales share the sample's noise, so their ratio carries over to all rows."""
    X, y = start.admitted.X, start.admitted.y
    offset = float(np.median(start.plane(X) - plane(X)))
    spent = len(start.whitening.shift) * len(sample.y) / sample.evidence
    return Gauge(offset, start.scale / float(m_scale(y - plane(X) - offset, start.scale, spent)))
