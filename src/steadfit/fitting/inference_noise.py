"""The law of the noise around a fitted value, for prediction intervals: its spread, and then its shape."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, ndtri, stdtrit

from steadfit.arrays import Array

SCORES = np.linspace(-4, 4, 41)  # the normal scores at which quantiles are kept
SPREAD_ROWS = 20  # per bin: enough for a mean absolute residual
SHAPE_ROWS = 400  # per bin: ten rows beyond each end of a 95% interval
MOST_BINS = 20  # finer bins would follow noise


@dataclass(frozen=True)
class Noise:
    """A residual at the fitted value f is spread(f) times a draw from shape(f). Both are piecewise linear."""

    spread_at: Array  # (k,) fitted values, increasing
    spread: Array  # (k,)
    shape_at: Array  # (m,) fitted values, increasing
    shape: Array  # (m, len(SCORES)) quantiles

    def quantile(self, fitted: Array, probability: float) -> Array:
        score = np.array([ndtri(probability)])
        by_bin = [_extended(score, SCORES, quantiles)[0] for quantiles in self.shape]
        return np.asarray(self.spread_of(fitted) * np.interp(fitted, self.shape_at, by_bin))

    def spread_of(self, fitted: Array) -> Array:
        """Past the outer bins a spread goes on growing as it did overall, but never shrinks."""
        at, spread = self.spread_at, self.spread
        within: Array = np.interp(fitted, at, spread)
        if len(at) == 1:
            return within
        slope = (spread[-1] - spread[0]) / (at[-1] - at[0])
        return np.asarray(within + np.maximum(slope * (fitted - np.clip(fitted, at[0], at[-1])), 0))


def learn_noise(fitted: Array, r: Array, evidence: float, df: float) -> Noise:
    """From rows that are worth `evidence` independent ones, with residuals as if each had been left out."""
    order = np.argsort(fitted)
    fitted, r = fitted[order], r[order]
    spread_at, bins = _bins(fitted, np.abs(r), np.sqrt(evidence / SPREAD_ROWS * 2))
    noise = Noise(spread_at, _spreads(bins, evidence / len(r)), spread_at, spread_at)
    shape_at, bins = _bins(fitted, np.nan_to_num(r / noise.spread_of(fitted)), evidence / SHAPE_ROWS)
    shape = np.array([_quantiles(errors, evidence / len(r), df) for errors in bins])
    return Noise(spread_at, noise.spread, shape_at, shape)


def _bins(fitted: Array, values: Array, count: float) -> tuple[Array, list[Array]]:
    """The middles and the values of about `count` equal runs of the sorted rows. Ties stay together."""
    count = int(np.clip(count, 1, MOST_BINS))
    cuts = np.unique(np.searchsorted(fitted, fitted[np.arange(1, count) * len(fitted) // count]))
    cuts = cuts[np.diff(cuts, prepend=0) >= len(fitted) / count / 2]
    return np.array([run[len(run) // 2] for run in np.split(fitted, cuts)]), np.split(values, cuts)


def _spreads(bins: list[Array], worth: float) -> Array:
    """Each bin's mean size, shrunk toward the common one as far as their differences could be chance."""
    means = np.array([sizes.mean() for sizes in bins])
    if not means.any() or len(bins) == 1:
        return means
    logs = np.log(np.maximum(means, means.max() * 1e-6))
    chance = np.mean([np.nan_to_num((sizes / sizes.mean()).var()) / (worth * len(sizes)) for sizes in bins])
    trust = max(0.0, 1 - chance / logs.var(ddof=1)) if logs.var() else 0.0
    return np.asarray(np.exp(logs.mean() + trust * (logs - logs.mean())))


def _quantiles(errors: Array, worth: float, df: float) -> Array:
    """A new row falls below the i-th of m with chance i / (m + 1). Beyond them, the tails are Student's."""
    errors, m = np.sort(errors), worth * len(errors)
    chances = np.linspace(1, max(m, 1), len(errors)) / (max(m, 1) + 1)
    wanted = ndtr(SCORES)
    inner = np.clip(wanted, chances[0], chances[-1])
    student, reached = stdtrit(df, wanted), stdtrit(df, inner)
    within = np.interp(ndtri(inner), ndtri(chances), errors)
    slope = np.fmax(errors.std(), np.nan_to_num((within - np.median(errors)) / reached, posinf=0, neginf=0))
    return np.asarray(within + slope * (student - reached))


def _extended(x: Array, at: Array, values: Array) -> Array:
    """Linear interpolation that goes on in a straight line at both ends."""
    k = np.clip(np.searchsorted(at, x), 1, len(at) - 1)
    return np.asarray(values[k] + (x - at[k]) * (values[k] - values[k - 1]) / (at[k] - at[k - 1]))
