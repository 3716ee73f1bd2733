"""Algorithm 3, BregmanRegression: power iteration under multiplicative weights.

Each round finds the direction in which the weighted block vectors are largest, then shifts weight away from
the blocks that it already serves. A few long vectors can decide one round, but not many. The call to ROUND
that ends the algorithm is in `rounding`.

Departures from the printed text: Z is already whitened, so Sigma^(-1/2) is not applied again; and the loss is
divided by its bound, without which weights turn negative.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from steadfit.arrays import Array
from steadfit.core.capped_simplex import project_capped

LEARNING_RATE = 0.5  # line 7; the most that a weight falls in one round
JITTER = 0.1  # length of the noise added to a warm start, so that it can leave a stale eigenvector


@dataclass(frozen=True)
class Reweighting:
    n_rounds: int
    n_power_steps: int
    cap: float  # the most weight on one block, as a multiple of uniform weight
    adaptive: bool  # warm starts, and losses relative to the round's largest instead of R^2


def unit(v: Array) -> Array:
    """The vector at length one. Zero stays zero."""
    return v / (math.sqrt(v @ v) or 1)


def power_method(Z: Array, w: Array, u: Array, n_steps: int) -> Array:
    """From u, approach the top eigenvector of sum w_k Z_k Z_k'."""
    for _ in range(n_steps):
        u = unit((w * (Z @ u)) @ Z)
    return u


def reweighted_directions(Z: Array, plan: Reweighting, rng: np.random.Generator) -> tuple[Array, Array]:
    """The unit vectors u_t, shape (n_rounds, p), and the last weights, for pruned Z with norms near 1."""
    K, p = Z.shape
    w = np.full(K, 1 / K)
    squared_radius = np.einsum("ij,ij->i", Z, Z).max()
    noise = rng.standard_normal((plan.n_rounds, p)) * (JITTER / math.sqrt(p))
    directions = np.empty_like(noise)
    u = unit(w @ Z)
    for t in range(plan.n_rounds):
        u = directions[t] = power_method(
            Z, w, u + noise[t] if plan.adaptive else noise[t], plan.n_power_steps
        )
        loss = (Z @ u) ** 2
        bound = loss.max() if plan.adaptive else squared_radius
        w = project_capped(w * (1 - LEARNING_RATE / (bound or 1) * loss), plan.cap / K)
    return directions, w
