"""How far a row's inputs lie from the others, all continuous columns taken together."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from steadfit.arrays import Array, Mask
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
    related: bool  # without a tight relation, a far row has a far cell, which is cheaper to look for

    def __call__(self, X: Array) -> Array:
        return _relative(self.whitening(X if self.columns.all() else X[:, self.columns]))

    def breaks_relation(self, X: Array) -> Mask:
        """Rows whose cells are each plausible, but not together: a box with a volume and no height."""
        return ~(self(X) <= BROKEN) if self.related else np.zeros(len(X), dtype=bool)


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
    related = (column_norms(whitening.matrix) * columns.scale[used] > TIGHT).any()
    return Leverage(used, whitening, bool(related))


def _relative(Z: Array) -> Array:
    return np.asarray(np.maximum(column_norms(Z) / (math.sqrt(len(Z)) + 1), 1))
