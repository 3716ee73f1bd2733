"""Which rows to keep when there are few per column: the first valley in a penalised pilot's residuals."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from steadfit.arrays import Array, Mask
from steadfit.core.humps import CENTRES, DEEP, EDGES, NARROW, WIDE, first_valley, histogram
from steadfit.core.scales import column_norms, median
from steadfit.fitting.options import Options
from steadfit.fitting.penalty.wide_columns import distinct, standardise
from steadfit.fitting.penalty.wide_pilot import fit_pilot
from steadfit.fitting.pilot.codes import response_codes
from steadfit.fitting.pilot.search import ROUNDING
from steadfit.fitting.screen import DISAGREES, DOMINANT, MIN_STEPS, noise_below_dominant
from steadfit.fitting.ties import resolution, usual_response
from steadfit.fitting.typical import OUTLYING
from steadfit.rows import Chunk

HEAP = 0.95  # a row counts once, unless it outweighs this share of the rows, as a heap of copies does


class Screened(NamedTuple):
    bad: Mask
    tail: Mask  # rows that are far from the pilot, but not apart from the others
    residuals: Array
    scale: float


def screen_wide(table: Chunk, options: Options) -> Screened:
    """Copies of a row are held out together. Rows of weight zero are not judged."""
    weight = table.weighted(np.ones(len(table)))
    counted = np.flatnonzero(weight)
    first, inverse = distinct(table.X[counted], table.y[counted])
    y, weight = table.y[counted[first]], np.asarray(np.bincount(inverse, weight[counted]), dtype=float)
    standardised, usual = standardise(table.X[counted[first]], options.fit_intercept), usual_response(y)
    pilot = fit_pilot(standardised, y, y != usual, options.fit_intercept, options.seed)
    r, refused = y - pilot.prediction, pilot.refused
    refused = refused | np.isin(y, response_codes(y[~refused], r[~refused], 1.0))

    step = resolution(y)
    scale = max(pilot.scale, step / 2, ROUNDING * float(median(np.abs(y))), 1e-300)
    judged, nearest = ~refused & (y != usual), max(DISAGREES, MIN_STEPS * step / scale)
    size, norm = np.abs(r[judged]) / scale, column_norms(standardised.continuous.T)
    leverage = np.maximum(norm / (median(norm) + 1), 1)
    influence = size * leverage[judged]
    copies = np.maximum(weight / np.quantile(weight, HEAP), 1)[judged]
    counts = histogram(np.array([size, influence]), np.tile(copies, 2))
    cut = min(first_valley(counts[:1], nearest, WIDE if step else NARROW)[0], EDGES[-2])
    cut = min(cut, DOMINANT * noise_below_dominant(counts[0] * (cut >= CENTRES)))
    if options.contamination is not None:
        allowance = options.contamination * weight.sum() - weight[refused].sum()
        cut = min(cut, max(nearest, _affordable(size, weight[judged], allowance)))
    influential = influence > first_valley(counts[1:], nearest, WIDE, DEEP)[0]
    refused[judged] = ~(size <= cut) | (influential & (size > nearest))
    # The pilot's own error grows with leverage, and is no reason to do without a row.
    far = ~refused & (np.abs(r) > max(OUTLYING, nearest) * scale * leverage) & np.isnan(usual)
    (bad, tail), residuals = np.zeros((2, len(table)), dtype=bool), np.zeros(len(table))
    bad[counted], tail[counted], residuals[counted] = refused[inverse], far[inverse], r[inverse]
    return Screened(bad, tail, residuals, pilot.scale)


def _affordable(size: Array, weight: Array, allowance: float) -> float:
    """The smallest cut that sets no more weight aside than the allowance."""
    order = np.argsort(-size)
    return float(size[order][np.cumsum(weight[order]) > allowance].max(initial=0))
