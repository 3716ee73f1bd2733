"""Robust centres, scales and ranges of the columns of a sample."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from steadfit.arrays import Array, Mask
from steadfit.core.humps import DEEP, WIDE, first_valley, histogram
from steadfit.core.scales import MAD_TO_SD, middle

MIN_DISTINCT = 8  # with fewer values a column is a code, whose rare values look exactly like clusters
SMALL_DEVIATION = (
    0.1  # the quantile that scales a mostly-constant column: low, as codes can outnumber its data
)
FAR = 25.0  # scales: a nearer hump in a column is another kind of row, not a slip of the hand
ALWAYS_FAR = 1e4  # scales: squares of larger cells would swamp the others
SQUARABLE = 1e7  # scales: the most that a Gram matrix can hold beside ordinary cells
UNSEEN = 5.0  # rows outside the sample may exceed its largest cell by this factor
BULK_EDGE = 3.0  # scales: a valley may begin here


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
    limit = np.clip(UNSEEN * largest, FAR, ALWAYS_FAR)
    if (wide := np.flatnonzero(largest > FAR)).size:
        limit[wide] = np.minimum(
            limit[wide], _gross_hump(deviation[wide, n // 2 :] / scale[wide, None], evidence)
        )
    columns = Columns(centre, scale, continuous, np.where(scale > 0, limit * scale, np.inf))
    # Where most rows have a gross cell, none are ordinary enough to judge the others.
    for least in (SQUARABLE * scale, np.inf):
        if (deviation[wide] > columns.reach[wide, None]).sum() > n / 2 and has_gross_cell(
            X, columns
        ).mean() > 0.5:
            columns = replace(columns, reach=np.maximum(columns.reach, least))
    return columns


def redescribe(columns: Columns, which: Mask, X: Array, evidence: float) -> Columns:
    """The description with the columns `which` taken from other rows."""
    part = describe_columns(X[:, which], evidence)
    centre, scale, reach = columns.centre.copy(), columns.scale.copy(), columns.reach.copy()
    centre[which], scale[which], reach[which] = part.centre, part.scale, part.reach
    return Columns(centre, scale, columns.continuous, reach)


def _gross_hump(size: Array, evidence: float) -> Array:
    """For each row of deviations, the valley before a hump that lies mostly past FAR, or infinity."""
    counts = histogram(size) * evidence
    cut = first_valley(counts, BULK_EDGE, WIDE, DEEP)
    near = 2 * (size > FAR).sum(1) < (size > cut[:, None]).sum(1)
    if near.any():
        cut[near] = first_valley(counts[near], FAR, WIDE, DEEP)
    return cut


def has_gross_cell(X: Array, columns: Columns) -> Mask:
    gross = np.zeros(len(X), dtype=bool)
    for cells in (columns.centre + columns.reach < X, columns.centre - columns.reach > X):
        if cells.flags.f_contiguous:
            gross |= cells.any(1)
        else:  # short rows are slow to reduce, and few cells are gross
            gross[np.flatnonzero(cells) // X.shape[1]] = True
    return gross
