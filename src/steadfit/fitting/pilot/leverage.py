"""How far a row's inputs lie from the others, all continuous columns taken together."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from steadfit.arrays import Array, Mask
from steadfit.core.clusters import Cluster
from steadfit.core.scales import column_norms
from steadfit.core.whitening import Whitening, whiten
from steadfit.fitting.pilot.columns import Columns

MASKING_LEVERAGE, MASKING_HAT = 3.0, 0.1  # a row past both would stretch the metric, and so hide itself
BROKEN = 15.0  # a row of more leverage breaks a relation that all the others keep
TIGHT = 8.0  # a column is in such a relation if the others predict it to within one part in this many


@dataclass(frozen=True)
class Leverage:
    """Mahalanobis distance, with the bulk within 1. Discrete columns are out: a rare level is not far."""

    columns: Mask
    whitening: Whitening
    relations: Cluster | None  # along other directions a far row has a far cell, which is cheaper to look for

    def __call__(self, X: Array) -> Array:
        return _relative(self.whitening(self._used(X)))

    def breaks_relation(self, X: Array) -> Mask:
        """Rows whose cells are each plausible, but not together: a box with a volume and no height."""
        if self.relations is None:
            return np.zeros(len(X), dtype=bool)
        return ~(np.abs(self.relations(self._used(X))) <= 1)

    def _used(self, X: Array) -> Array:
        return X if self.columns.all() else X[:, self.columns]


def measure_leverage(X: Array, columns: Columns, whitening: Whitening, evidence: float) -> Leverage:
    """From rows without gross cells, and their `whitening`."""
    used = columns.continuous
    if not used.all():
        X = X[:, used]
        whitening = whiten(X, True)
    Z = whitening(X)
    masking = (_relative(Z) > MASKING_LEVERAGE) & (column_norms(Z) ** 2 > MASKING_HAT * len(X) * evidence)
    if masking.any():
        whitening = whitening.rewhitened(Z, ~masking / len(X))
    return Leverage(used, whitening, _relations(whitening, columns.scale[used]))


def _relations(whitening: Whitening, scale: Array) -> Cluster | None:
    """The rows that are far along the directions in which the standardised columns hardly vary."""
    stretch = whitening.matrix * scale
    if not (column_norms(stretch) > TIGHT).any():
        return None
    directions, tightness, _ = np.linalg.svd(stretch, full_matrices=False)
    tight = directions[:, tightness > TIGHT].T
    return Cluster(tight @ whitening.matrix, tight @ whitening.shift).past(BROKEN * _bulk(len(stretch)))


def _bulk(p: int) -> float:
    return math.sqrt(p) + 1


def _relative(Z: Array) -> Array:
    return np.asarray(np.maximum(column_norms(Z) / _bulk(len(Z)), 1))
