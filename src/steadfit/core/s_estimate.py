"""The S-estimate: the coefficients whose residuals have the smallest M-scale.

Z is a whitened design of shape (p, n). Coefficients may have leading axes, to run many starts at once.
"""

from __future__ import annotations

import numpy as np

from steadfit.arrays import Array, Mask
from steadfit.core import bisquare
from steadfit.core.scales import column_norms, m_scale, residual_scale, shrinkage

HUBER_STEPS = 4
SETTLED = 2e-3  # the relative gain in scale at which steps stop; the M-step that follows does the rest
STILL = 0.05  # scales: a longer step is a rare level on its way, which the scale hardly notices
MAX_STEPS = 100
RIDGE = 1e-12  # well above the rounding error of a Gram matrix, and well below FAINT
FAINT = 1e-5  # the pull of a rejected row: it brings back a level that has lost all its rows, and no more
RACE_ROWS = 200  # the starts are compared on this many rows
RACE_WORK = 1e6  # starts x rows x p^2: about a millisecond
MAX_STARTS, MIN_STARTS = 300, 10
CLEARLY = 0.02  # the gain in scale that beats the convex start, which alone has surely seen every rare level
FINALISTS = 5
BEND_Z = 4.5  # standard errors: rare by chance, even among a thousand coordinates
END_SHARE = 0.35  # of the rows: more than the bad ones that a fit is meant to survive


def solve(gram: Array, moment: Array, ridge: float = RIDGE) -> Array:
    """gram^-1 moment, which is zero along directions that no row informs."""
    size = gram.diagonal(0, -2, -1).max(-1, initial=1e-280)[..., None, None]
    return np.linalg.solve(gram + ridge * size * np.eye(gram.shape[-1]), moment)


def weighted_step(Z: Array, r: Array, weight: Array) -> Array:
    """Weighted least squares of the residuals."""
    root = np.sqrt(weight)
    rooted = Z * root[..., None, :]
    return solve(rooted @ rooted.mT, rooted @ (root * r)[..., None])[..., 0]


def bisquare_step(Z: Array, r: Array, reach: Array | float) -> Array:
    """One step of reweighted least squares, in which residuals past `reach` count for next to nothing."""
    u = r / reach
    return weighted_step(Z, r, bisquare.weight(bisquare.closeness(u)) + FAINT / (1 + u * u))


def s_steps(
    Z: Array, y: Array, b: Array, n_parameters: float, floor: float, steps: int = MAX_STEPS
) -> tuple[Array, Array]:
    """Reweighted least squares from b until the scale settles or reaches `floor`. Returns b and its scale."""
    r = y - b @ Z
    scale = np.maximum(m_scale(r, np.maximum(residual_scale(r), floor), n_parameters), floor)
    for _ in range(steps):
        step = bisquare_step(Z, r, bisquare.HALF_BREAKDOWN * scale[..., None])
        b = b + step
        r = y - b @ Z
        previous, scale = scale, np.maximum(m_scale(r, scale, n_parameters), floor)
        if (scale > previous * (1 - SETTLED)).all() and (np.abs(step).max(-1) < STILL * scale).all():
            break
    return b, scale


def huber_start(Z: Array, y: Array, trusted: Mask, floor: float) -> Array:
    """A few steps toward a fit of bounded influence, from zero. Being convex, it has no wrong optimum."""
    nearness = shrinkage(column_norms(Z)) ** 2 * np.where(trusted, 1, FAINT)
    b, r = np.zeros(len(Z)), y
    for _ in range(HUBER_STEPS):
        knee = max(float(residual_scale(r[trusted])) / 2, floor)
        b = b + weighted_step(Z, r, nearness / np.maximum(np.abs(r) / knee, 1))
        r = y - b @ Z
    return b


def one_sided_starts(Z: Array, y: Array, b: Array, floor: float) -> list[Array]:
    """Fits without either end of the coordinate along which the residuals of b bend most, if any does.

    A run of bad rows at one end of a column, as after a sensor fails, tilts even a convex fit.
    """
    bend = np.minimum(Z * Z, 4)
    bend -= bend.mean(1, keepdims=True)
    score = np.abs(bend @ np.sign(y - b @ Z)) / (column_norms(bend.T) + 1)
    if score.max() < BEND_Z:
        return []
    z = Z[score.argmax()]
    low, high = np.quantile(z, [END_SHARE, 1 - END_SHARE])
    return [huber_start(Z, y, trusted, floor) for trusted in (z >= low, z <= high)]


def elemental_start(
    Z: Array, y: Array, b: Array, n_parameters: float, floor: float, seed: int
) -> list[Array]:
    """The best of many planes through p random rows, where p is small enough for some to be clean."""
    p, n = Z.shape
    m = min(n, RACE_ROWS)
    n_starts = min(MAX_STARTS, int(RACE_WORK / (m * p * p)))
    if n_starts < MIN_STARTS:
        return []
    # An order that depends on neither the order of the rows nor the units of the columns.
    r = y - b @ Z
    order = np.argsort(column_norms(Z) + np.abs(r) / max(residual_scale(r), floor))
    racing = order[np.arange(m) * n // m]
    Z, y, r = Z[:, racing], y[racing], r[racing]
    subsets = np.random.default_rng(seed).random((n_starts, m)).argpartition(p)[:, :p]
    A = Z.T[subsets]
    starts: Array = b + solve(A.mT @ A, A.mT @ r[subsets, None])[..., 0]
    n_parameters *= m / n
    starts, scales = s_steps(Z, y, starts, n_parameters, floor, steps=1)
    starts, scales = s_steps(Z, y, starts[np.argsort(scales)[:FINALISTS]], n_parameters, floor, steps=4)
    return [starts[scales.argmin()]]


def s_estimate(Z: Array, y: Array, n_parameters: float, floor: float, seed: int) -> tuple[Array, float]:
    """The best local minimum that is reached from the starts above. y is centred."""
    b = huber_start(Z, y, np.ones(len(y), dtype=bool), floor)
    starts: Array = np.array(
        [b, *one_sided_starts(Z, y, b, floor), *elemental_start(Z, y, b, n_parameters, floor, seed)]
    )
    if len(starts) > 1:
        starts, scales = s_steps(Z, y, starts, n_parameters, floor, steps=2)
        scales[0] *= 1 - CLEARLY
        b = starts[scales.argmin()]
    b, scale = s_steps(Z, y, b, n_parameters, floor)
    return b, float(scale)
