"""Robust centres, scales and ranges of the columns of a sample."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from steadfit.arrays import Array, Mask
from steadfit.core.humps import WIDE, first_valley, histogram
from steadfit.core.scales import MAD_TO_SD, middle
from steadfit.fitting.pilot.codes import nines

MIN_DISTINCT = 8  # with fewer values a column is a code, whose rare values look exactly like clusters
DUMMY_SHARE = 0.05  # of a column's unusual cells: with fewer 1s it is an amount that is sometimes 1
CODE_GAP = 30  # values behind a gap of this factor are codes or typos, even where they outnumber the data
USUAL_SPAN = 5  # scales that hold nine tenths of the values before such a gap
EMPTY = 20.0  # the depth of a valley before gross cells; a spline's column has shallower ones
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
    lower: Array  # a cell outside these is gross
    upper: Array

    def gross_cells(self, X: Array) -> Mask:
        cells = self.upper < X
        cells |= self.lower > X
        return cells


def describe_columns(X: Array, evidence: float) -> Columns:
    """X has shape (n, d), and each row counts as `evidence` independent rows."""
    ordered = np.array(X.T, order="C")
    ordered.sort()
    n = len(X)
    n_distinct = 1 + (ordered[:, 1:] != ordered[:, :-1]).sum(1)
    lowest, highest = nines(ordered)
    # The 1s of a dummy are real, even beside smaller values such as a mean that fills its gaps.
    zeros, ones = (ordered == 0).sum(1), (ordered == 1).sum(1)
    dummy = (np.minimum(zeros, ones) > DUMMY_SHARE * (n - np.maximum(zeros, ones))) & (zeros + ones > n / 2)
    centre = np.where(dummy, ones > zeros, middle(ordered))
    deviation = np.abs(np.subtract(ordered, centre[:, None], out=ordered), out=ordered)
    deviation.sort()
    scale = MAD_TO_SD * middle(deviation)
    continuous = (scale > 0) & (n_distinct >= MIN_DISTINCT) & ~dummy
    for j in np.flatnonzero(~continuous | (deviation[:, -1 - n // 50] > USUAL_SPAN * scale)):
        scale[j] = _usual_size(deviation[j], scale[j] * continuous[j], dummy[j])
    reach = _reach(deviation, scale, continuous, evidence)
    columns = Columns(
        centre,
        scale,
        continuous,
        np.fmax(centre - reach, lowest / 1.01),
        np.fmin(centre + reach, highest / 1.01),
    )
    # Where most rows have a gross cell, none are ordinary enough to judge the others.
    for least in (SQUARABLE * scale, np.inf):
        if (deviation[:, -1] > reach).any() and has_gross_cell(X, columns).mean() > 0.5:
            reach = np.maximum(reach, least)
            columns = replace(columns, lower=centre - reach, upper=centre + reach)
    return columns


def with_bounds(columns: Columns, bounded: Mask | None) -> Columns:
    """The description, given that ordinary cells of the `bounded` columns lie within about [-1, 1]."""
    if bounded is None:
        return columns
    return Columns(
        np.where(bounded, 0, columns.centre),
        np.where(bounded, 1, columns.scale),
        columns.continuous & ~bounded,
        np.where(bounded, -FAR, columns.lower),
        np.where(bounded, FAR, columns.upper),
    )


def has_gross_cell(X: Array, columns: Columns) -> Mask:
    cells = columns.gross_cells(X)
    if cells.flags.f_contiguous:
        return np.asarray(cells.any(1))
    gross = np.zeros(len(X), dtype=bool)
    gross[np.flatnonzero(cells) // X.shape[1]] = True  # short rows are slow to reduce, and few are gross
    return gross


def _usual_size(deviation: Array, scale: float, dummy: bool) -> float:
    """A column's scale where its MAD, `scale`, may be far too small, from its sorted deviations.

    A dummy is zero in most rows, and a spline is tiny in most. Their large values are real, whereas codes and
    typos lie behind a gap.
    """
    sizes = deviation[np.searchsorted(deviation, scale / MAD_TO_SD, side="right") :]
    if not len(sizes):
        return 0.0
    # The smallest values are sparse, and have gaps of their own.
    first = int(np.searchsorted(sizes, 1)) if dummy else len(sizes) // 5
    gaps = np.flatnonzero(sizes[first + 1 :] > CODE_GAP * sizes[first:-1])
    sizes = sizes[: first + gaps[0] + 1] if len(gaps) else sizes
    median, decile = sizes[(len(sizes) - 1) // 2], sizes[int(0.9 * (len(sizes) - 1))]
    return float(max(scale or median, decile / USUAL_SPAN, dummy))


def _reach(deviation: Array, scale: Array, continuous: Mask, evidence: float) -> Array:
    """How far from its centre an ordinary cell can lie: up to the valley before any far hump."""
    n = deviation.shape[1]
    largest = deviation[:, -1] / scale
    limit = np.clip(UNSEEN * largest, np.where(continuous, 0, FAR), ALWAYS_FAR)
    if (wide := np.flatnonzero(largest > FAR)).size:
        size = deviation[wide, n // 2 :] / scale[wide, None]
        counts = histogram(size) * evidence
        cut = first_valley(counts, BULK_EDGE, WIDE, EMPTY)
        behind = (size > cut[:, None]).sum(1)
        far = np.where(behind > LARGE_GROUP * n, VERY_FAR, FAR)
        for j in np.flatnonzero(2 * (size > far[:, None]).sum(1) < behind):
            cut[j] = first_valley(counts[j, None], far[j], WIDE, EMPTY)[0]
        limit[wide] = np.minimum(limit[wide], cut)
    return np.where(scale > 0, limit * scale, np.inf)
