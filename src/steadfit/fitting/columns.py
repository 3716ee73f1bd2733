"""Robust centres, scales and ranges of the columns of a sample."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from steadfit.arrays import Array, Mask
from steadfit.core.humps import DEEP, WIDE, first_valley, histogram
from steadfit.core.scales import MAD_TO_SD, middle

MIN_DISTINCT = 8  # with fewer values a column is a code, whose rare values look exactly like clusters
CODE_RATIO = 500  # values this far above the small ones are codes, even where they outnumber the data
FAR = 25.0  # scales: a nearer hump in a column is another kind of row, not a slip of the hand
LARGE_GROUP, VERY_FAR = 0.15, 250.0  # so large a share of rows must lie this far; else the filter judges it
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
    # The 1s of a dummy are real, even beside smaller values such as a mean that fills its gaps.
    zeros, ones = (ordered == 0).sum(1), (ordered == 1).sum(1)
    dummy = (np.minimum(zeros, ones) > 0) & (zeros + ones > n / 2)
    centre[dummy] = (ones > zeros)[dummy]
    deviation = np.abs(np.subtract(ordered, centre[:, None], out=ordered), out=ordered)
    deviation.sort()
    scale = MAD_TO_SD * middle(deviation)
    continuous = (scale > 0) & (n_distinct >= MIN_DISTINCT) & ~dummy
    for j in np.flatnonzero(~continuous):
        scale[j] = max(_usual_size(deviation[j]), dummy[j])
    largest = deviation[:, -1] / scale
    limit = np.clip(UNSEEN * largest, np.where(continuous, 0, FAR), ALWAYS_FAR)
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


def _usual_size(deviation: Array) -> float:
    """The median of a discrete or mostly-constant column's sorted deviations, but for zeros and codes."""
    sizes = deviation[np.searchsorted(deviation, 0, side="right") :]
    if not len(sizes):
        return 0.0
    return float(sizes[(np.searchsorted(sizes, CODE_RATIO * sizes[len(sizes) // 10], side="right") - 1) // 2])


def _gross_hump(size: Array, evidence: float) -> Array:
    """For the larger half of each column's deviations, the valley before a hump that lies far, or infinity."""
    counts = histogram(size) * evidence
    cut = first_valley(counts, BULK_EDGE, WIDE, DEEP)
    behind = (size > cut[:, None]).sum(1)
    far = np.where(behind > LARGE_GROUP * 2 * size.shape[1], VERY_FAR, FAR)
    for j in np.flatnonzero(2 * (size > far[:, None]).sum(1) < behind):
        cut[j] = first_valley(counts[j, None], far[j], WIDE, DEEP)[0]
    return cut


def has_gross_cell(X: Array, columns: Columns) -> Mask:
    gross = np.zeros(len(X), dtype=bool)
    for cells in (columns.centre + columns.reach < X, columns.centre - columns.reach > X):
        if cells.flags.f_contiguous:
            gross |= cells.any(1)
        else:  # short rows are slow to reduce, and few cells are gross
            gross[np.flatnonzero(cells) // X.shape[1]] = True
    return gross
