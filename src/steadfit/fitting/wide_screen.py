"""Which rows to keep when there are few per column: the first valley in a penalised pilot's residuals."""

from __future__ import annotations

import numpy as np

from steadfit.arrays import Array, Mask
from steadfit.core.humps import CENTRES, DEEP, EDGES, NARROW, WIDE, first_valley, histogram
from steadfit.core.scales import column_norms, median
from steadfit.fitting.codes import response_codes
from steadfit.fitting.options import Options
from steadfit.fitting.screen import ABSURD, DISAGREES, MIN_STEPS, _noise_below_dominant
from steadfit.fitting.search import ROUNDING
from steadfit.fitting.ties import resolution, usual_response
from steadfit.fitting.wide_columns import distinct, standardise
from steadfit.fitting.wide_pilot import fit_pilot
from steadfit.rows import Chunk


def screen_wide(table: Chunk, options: Options) -> tuple[Mask, float]:
    """The bad rows, and the scale of the residuals.

    Copies of a row are held out together. Like its weight, they say nothing about the shape of the noise.
    """
    weight = table.weighted(np.ones(len(table)))
    counted = np.flatnonzero(weight)
    first, inverse = distinct(table.X[counted], table.y[counted])
    y, weight = table.y[counted[first]], np.bincount(inverse, weight[counted])
    standardised, usual = standardise(table.X[counted[first]], options.fit_intercept), usual_response(y)
    pilot = fit_pilot(standardised, y, y != usual, options.fit_intercept, options.seed)
    r, refused = y - pilot.prediction, pilot.refused
    refused = refused | np.isin(y, response_codes(y[~refused], r[~refused], 1.0))

    step = max(resolution(y), resolution(y[y != usual]))
    scale = max(pilot.scale, step / 2, ROUNDING * float(median(np.abs(y))), 1e-300)
    judged, nearest = ~refused & (y != usual), max(DISAGREES, MIN_STEPS * step / scale)
    size, norm = np.abs(r[judged]) / scale, column_norms(standardised.continuous.T)
    influence = size * np.maximum(norm[judged] / (median(norm) + 1), 1)
    counts = histogram(np.array([size, influence]))
    cut = min(first_valley(counts[:1], nearest, WIDE if step else NARROW)[0], EDGES[-2])
    cut = min(cut, ABSURD * _noise_below_dominant(counts[0] * (cut >= CENTRES)))
    if options.contamination is not None:
        allowance = options.contamination * weight.sum() - weight[refused].sum()
        cut = min(cut, max(nearest, _affordable(size, weight[judged], allowance)))
    influential = influence > first_valley(counts[1:], nearest, WIDE, DEEP)[0]
    refused[judged] = ~(size <= cut) | (influential & (size > nearest))
    bad = np.zeros(len(table), dtype=bool)
    bad[counted] = refused[inverse]
    return bad, pilot.scale


def _affordable(size: Array, weight: Array, allowance: float) -> float:
    """The smallest cut that sets no more weight aside than the allowance."""
    order = np.argsort(-size)
    return float(size[order][np.cumsum(weight[order]) > allowance].max(initial=0))
