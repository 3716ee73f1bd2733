"""The law of the noise around a fitted value, for prediction intervals: its spread, and then its shape."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, ndtri, stdtrit

from steadfit.arrays import Array, Index

SCORES = np.linspace(-4, 4, 41)  # the normal scores at which quantiles are kept
SPREAD_GROWTH = 10  # k bins of spread take 10 k^2 rows, so that bins and their rows grow alike
SHAPE_ROWS = 200  # per bin: five rows beyond each end of a 95% interval
TIED_ROWS = 10  # fewer at the least response could be rounding, and no floor
MOST_BINS = 20  # finer bins would follow noise


@dataclass(frozen=True)
class Noise:
    """A residual at the fitted value f is spread(f) times a draw from shape(f). Both are piecewise linear."""

    spread_at: Array  # (k,) fitted values, increasing
    spread: Array  # (k,)
    shape_at: Array  # (m,) fitted values, increasing
    shape: Array  # (m, len(SCORES)) quantiles
    floor: float  # the least response
    on_floor: Array  # (m,) the share of rows that are tied there, as the zeros of spending are
    usual_error: float  # the standard error of an ordinary row's fitted value, which the residuals hold

    def interval(self, fitted: Array, error: Array, df: float, level: float) -> tuple[Array, Array]:
        """Bounds for a new response. The fitted value's standard `error` counts where it exceeds the usual.

        Where the floor holds more than the lower tail, nothing falls below, and the upper tail gets it all.
        """
        tail = (1 - level) / 2
        margin = stdtrit(df, 1 - tail) * np.sqrt(np.maximum(error**2 - self.usual_error**2, 0))
        floored = self.on_floor > tail
        low, middle, high = (
            self.quantile(fitted, chance) for chance in (tail, 0.5, 1 - tail * (1 + floored))
        )
        lower = fitted + middle - np.hypot(middle - low, margin)
        upper = fitted + middle + np.hypot(high - middle, margin)
        at_floor = np.where(fitted > self.floor, self.floor, np.minimum(lower, self.floor))
        return np.where(np.interp(fitted, self.shape_at, floored) > 0.5, at_floor, lower), upper

    def quantile(self, fitted: Array, chance: Array | float) -> Array:
        """Of the residual. `chance` may have one entry per bin."""
        scores = np.broadcast_to(ndtri(chance), len(self.shape))
        by_bin = [_extended(score, quantiles) for score, quantiles in zip(scores, self.shape, strict=True)]
        spread = _spread(fitted, self.spread_at, self.spread)
        return np.asarray(spread * np.interp(fitted, self.shape_at, by_bin))


def _spread(fitted: Array, at: Array, spread: Array) -> Array:
    """Past the outer bins a spread goes on growing as it did overall, but never shrinks."""
    slope = (spread[-1] - spread[0]) / (at[-1] - at[0]) if len(at) > 1 else 0.0
    growth = np.maximum(slope * (fitted - np.clip(fitted, at[0], at[-1])), 0)
    return np.asarray(np.interp(fitted, at, spread) + growth)


def learn_noise(
    fitted: Array, y: Array, leverage: Array, usual_error: float, evidence: float, df: float
) -> Noise:
    """From rows that are worth `evidence` independent ones."""
    # A fit misses its own rows with the variance 1 - h, and new ones with 1 + h.
    r = (y - fitted) * np.sqrt((1 + np.minimum(leverage, np.median(leverage))) / (1 - leverage))
    order, worth = np.argsort(fitted), evidence / len(y)
    fitted, y, r = fitted[order], y[order], r[order]
    spread_at, cuts = _bins(fitted, np.sqrt(evidence / SPREAD_GROWTH))
    spread = _spreads(np.split(np.abs(r), cuts), worth)
    errors = np.nan_to_num(r / _spread(fitted, spread_at, spread))
    shape_at, cuts = _bins(fitted, evidence / SHAPE_ROWS)
    shape = np.array([_quantiles(part, worth, df) for part in np.split(errors, cuts)])
    tied = y == y.min()
    on_floor = np.array([part.mean() * (worth * part.sum() >= TIED_ROWS) for part in np.split(tied, cuts)])
    return Noise(spread_at, spread, shape_at, shape, float(y.min()), on_floor, usual_error)


def _bins(fitted: Array, count: float) -> tuple[Array, Index]:
    """The middles of about `count` equal runs of sorted values, and where to cut. Ties stay together."""
    count = int(np.clip(count, 1, MOST_BINS))
    cuts = np.unique(np.searchsorted(fitted, fitted[np.arange(1, count) * len(fitted) // count]))
    cuts = cuts[np.diff(cuts, prepend=0) >= len(fitted) / count / 2]
    return np.array([run[len(run) // 2] for run in np.split(fitted, cuts)]), cuts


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


def _extended(score: float, quantiles: Array) -> float:
    """Linear interpolation between SCORES that goes on in a straight line at both ends."""
    k = np.clip(np.searchsorted(SCORES, score), 1, len(SCORES) - 1)
    slope = (quantiles[k] - quantiles[k - 1]) / (SCORES[k] - SCORES[k - 1])
    return float(quantiles[k] + (score - SCORES[k]) * slope)
