"""Robust centres, scales and ranges of the columns of a sample."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from steadfit.arrays import Array, Mask
from steadfit.core.humps import first_valley, histogram
from steadfit.core.scales import MAD_TO_SD, middle

MIN_DISTINCT = 8  # with fewer values a column is a code, whose rare values look exactly like clusters
SMALL_DEVIATION = (
    0.1  # the quantile that scales a mostly-constant column: low, as codes can outnumber its data
)
FAR = 25.0  # scales: no nearer cell is gross, however lonely
ALWAYS_FAR = 1e4  # scales: squares of larger cells would swamp the others
UNSEEN = 5.0  # rows outside the sample may exceed its largest cell by this factor
VALLEY_BINS = 8


@dataclass(frozen=True)
class Columns:
    centre: Array
    scale: Array  # zero for a constant column
    continuous: Mask
    reach: Array  # a cell farther than this from its centre is gross


def describe_columns(X: Array, evidence: float) -> Columns:
    """X has shape (n, d), and each row counts as `evidence` independent rows."""
    ordered = np.array(X.T, order="C")
    ordered.sort()
    n = len(X)
    centre = middle(ordered)
    n_distinct = 1 + (ordered[:, 1:] != ordered[:, :-1]).sum(1)
    deviation = np.abs(np.subtract(ordered, centre[:, None], out=ordered), out=ordered)
    deviation.sort()
    scale = MAD_TO_SD * middle(deviation)
    continuous = (scale > 0) & (n_distinct >= MIN_DISTINCT)
    for j in np.flatnonzero(scale == 0):
        tied = np.searchsorted(deviation[j], 0, side="right")
        scale[j] = deviation[j, min(n - 1, tied + int(SMALL_DEVIATION * (n - tied)))]
    largest = deviation[:, -1] / scale
    limit = np.minimum(UNSEEN * largest, ALWAYS_FAR)
    if (wide := largest > FAR).any():
        tail = deviation[wide, n // 2 :] / scale[wide, None]
        limit[wide] = np.minimum(limit[wide], first_valley(histogram(tail) * evidence, 3, VALLEY_BINS))
    return Columns(centre, scale, continuous, np.where(scale > 0, np.maximum(limit, FAR) * scale, np.inf))


def has_gross_cell(X: Array, columns: Columns) -> Mask:
    gross = np.zeros(len(X), dtype=bool)
    for cells in (X > columns.centre + columns.reach, X < columns.centre - columns.reach):
        if cells.flags.f_contiguous:
            gross |= cells.any(1)
        else:  # short rows are slow to reduce, and few cells are gross
            gross[np.flatnonzero(cells) // X.shape[1]] = True
    return gross
