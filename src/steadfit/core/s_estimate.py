"""The S-estimate: the coefficients whose residuals have the smallest M-scale.

Z is a whitened design of shape (p, n). Coefficients may have leading axes, to run many starts at once.
"""

from __future__ import annotations

import numpy as np

from steadfit.arrays import Array
from steadfit.core import bisquare
from steadfit.core.scales import m_scale, median, residual_scale

HUBER_STEPS = 4
SETTLED = 2e-3  # the relative gain in scale at which steps stop; the M-step that follows does the rest
MAX_STEPS = 100
FAINT = 1e-9  # the pull of a rejected row: it brings back a level that has lost all its rows, and no more
RACE_ROWS = 200  # the starts are compared on this many rows
RACE_WORK = 1e6  # starts x rows x p^2: about a millisecond
MAX_STARTS, MIN_STARTS = 300, 10
FINALISTS = 5


def solve(gram: Array, moment: Array) -> Array:
    """gram^-1 moment, which is zero along directions that no row informs."""
    ridge = 1e-14 * gram.diagonal(0, -2, -1).max(-1, initial=1e-280)[..., None, None] * np.eye(gram.shape[-1])
    return np.linalg.solve(gram + ridge, moment)


def weighted_step(Z: Array, r: Array, weight: Array) -> Array:
    """Weighted least squares of the residuals."""
    root = np.sqrt(weight)
    rooted = Z * root[..., None, :]
    return solve(rooted @ rooted.mT, rooted @ (root * r)[..., None])[..., 0]


def s_steps(
    Z: Array, y: Array, b: Array, n_parameters: float, floor: float, steps: int = MAX_STEPS
) -> tuple[Array, Array]:
    """Reweighted least squares from b until the scale settles or reaches `floor`. Returns b and its scale."""
    r = y - b @ Z
    scale = np.maximum(m_scale(r, np.maximum(residual_scale(r), floor), n_parameters), floor)
    for _ in range(steps):
        u = r / (bisquare.HALF_BREAKDOWN * scale[..., None])
        b = b + weighted_step(Z, r, bisquare.weight(bisquare.closeness(u)) + FAINT / (1 + np.abs(u)))
        r = y - b @ Z
        previous, scale = scale, np.maximum(m_scale(r, scale, n_parameters), floor)
        if (scale > previous * (1 - SETTLED)).all():
            break
    return b, scale


def huber_start(Z: Array, y: Array, floor: float) -> Array:
    """A few steps toward a fit of bounded influence, from zero. Being convex, it has no wrong optimum."""
    norm = np.sqrt(np.einsum("ij,ij->j", Z, Z))
    nearness = 1 / np.maximum(norm, median(norm) + 2) ** 2
    b, r = np.zeros(len(Z)), y
    for _ in range(HUBER_STEPS):
        b = b + weighted_step(Z, r, nearness / np.maximum(np.abs(r), max(residual_scale(r) / 2, floor)))
        r = y - b @ Z
    return b


def elemental_start(
    Z: Array, y: Array, b: Array, n_parameters: float, floor: float, seed: int
) -> Array | None:
    """The best of many planes through p random rows, where p is small enough for some to be clean."""
    p, n = Z.shape
    m = min(n, RACE_ROWS)
    n_starts = min(MAX_STARTS, int(RACE_WORK / (m * p * p)))
    if n_starts < MIN_STARTS:
        return None
    # An order that depends on neither the order of the rows nor the units of the columns.
    r = y - b @ Z
    order = np.argsort(np.einsum("ij,ij->j", Z, Z) + np.abs(r) / max(residual_scale(r), floor))
    racing = order[np.arange(m) * n // m]
    Z, y, r = Z[:, racing], y[racing], r[racing]
    subsets = np.random.default_rng(seed).random((n_starts, m)).argpartition(p)[:, :p]
    A = Z.T[subsets]
    starts = b + solve(A.mT @ A, A.mT @ r[subsets, None])[..., 0]
    n_parameters *= m / n
    starts, scales = s_steps(Z, y, starts, n_parameters, floor, steps=1)
    starts, scales = s_steps(Z, y, starts[np.argsort(scales)[:FINALISTS]], n_parameters, floor, steps=4)
    return starts[scales.argmin()]


def s_estimate(Z: Array, y: Array, n_parameters: float, floor: float, seed: int) -> tuple[Array, float]:
    """The best local minimum from a convex start and from elemental ones. y is centred."""
    b = huber_start(Z, y, floor)
    rival = elemental_start(Z, y, b, n_parameters, floor, seed)
    starts, scales = s_steps(Z, y, np.array([b] if rival is None else [b, rival]), n_parameters, floor)
    return starts[scales.argmin()], float(scales.min())
