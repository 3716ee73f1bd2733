"""Tables with no more rows than coefficients, where no row can be checked against the others."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from steadfit.arrays import Array, Mask
from steadfit.core.plane import Plane
from steadfit.core.status import Status
from steadfit.core.whitening import whiten
from steadfit.fitting.fit import Fit
from steadfit.rows import Chunk, Rows, Sample
from steadfit.rows.chunk import concatenate


@dataclass(frozen=True)
class _KeepAll:
    def outliers(self, chunk: Chunk) -> Mask:
        return np.zeros(len(chunk), dtype=bool)

    def weights(self, chunk: Chunk) -> tuple[Array, Array]:
        return np.ones(len(chunk)), np.ones(len(chunk))


def fit_underdetermined(rows: Rows, sample: Sample, fit_intercept: bool) -> Fit | None:
    """Minimum-norm weighted least squares, or None where there are enough distinct rows for more."""
    p = rows.n_columns + fit_intercept
    if rows.census.n_positive > p and not (sample.complete and _few_distinct(sample, p)):
        return None
    table = concatenate(rows.map_reduce(_counted))
    weight = table.weighted(np.ones(len(table)))
    share = weight / weight.sum() * fit_intercept
    x_mean, y_mean, root = share @ table.X, share @ table.y, np.sqrt(weight)
    coef = np.linalg.lstsq((table.X - x_mean) * root[:, None], (table.y - y_mean) * root)[0]
    whitening = replace(whiten(table.X, fit_intercept), aliased=np.zeros(rows.n_columns, dtype=bool))
    return Fit(
        Plane(coef, float(y_mean - x_mean @ coef)), 0.0, whitening, _KeepAll(), Status.UNDERDETERMINED, 1
    )


def _few_distinct(sample: Sample, p: int) -> bool:
    """Copies of a row add no information, just as its weight would not."""
    return len(np.unique(sample.y)) <= p and len(np.unique(np.c_[sample.X, sample.y], axis=0)) < p


def _counted(chunk: Chunk) -> list[Chunk]:
    return [chunk.select(chunk.weighted(np.ones(len(chunk))) > 0)]
