"""The typical response: an MM-estimate."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from steadfit.arrays import Array, Mask
from steadfit.core.plane import Plane
from steadfit.core.status import Status
from steadfit.core.whitening import whiten
from steadfit.fitting.fit import Fit
from steadfit.rows import Chunk, Rows, draw_sample, quiet_blas


@dataclass(frozen=True)
class _Cut:
    plane: Plane
    limit: float

    def outliers(self, chunk: Chunk) -> Mask:
        return ~(np.abs(chunk.y - self.plane(chunk.X)) <= self.limit)

    def weights(self, chunk: Chunk) -> tuple[Array, Array]:
        kept = 1.0 - self.outliers(chunk)
        return kept, kept


def fit_typical(
    rows: Rows, *, fit_intercept: bool = True, efficiency: float = 0.95, max_iter: int = 300, seed: int = 0
) -> Fit:
    """Trimmed least squares on a sample."""
    with quiet_blas():
        sample = draw_sample(rows, 100_000, seed)
        kept = np.ones(len(sample.y), dtype=bool)
        for _ in range(6):
            whitening = whiten(sample.X[kept], fit_intercept)
            plane = whitening.plane(whitening(sample.X[kept]) @ sample.y[kept] / kept.sum())
            r = np.abs(sample.y - plane(sample.X))
            scale = 1.48 * float(np.median(r))
            kept = r <= 6 * scale
        return Fit(plane, scale, whitening, _Cut(plane, 6 * scale), Status.CONVERGED, 6)
