"""Algorithm 6, descentDirection: a unit vector on which most of the pruned block vectors project far."""

from __future__ import annotations

import math

import numpy as np

from steadfit.arrays import Array
from steadfit.core.bregman import Reweighting, reweighted_directions, unit
from steadfit.core.rounding import mixtures
from steadfit.core.scales import median

# Must be below 5, or the fifth of the blocks that Lemma 5 leaves out can hold all the weight.
THEORY_CAP = 4.0
PRACTICAL = Reweighting(n_rounds=10, n_power_steps=3, cap=2.0, adaptive=True)  # more of either gains nothing
N_MIXTURES = 16  # enough to beat the best single round


def theory_trials(Z: Array, n_blocks: int, n_steps: int, rng: np.random.Generator) -> Array:
    """The T mixtures that ROUND will try, after T = ln T_des + K ln K rounds of Algorithm 3.

    Only ROUND reads theta, so one run of Algorithm 3 serves Algorithm 6 and the whole bisection.
    """
    n_rounds = max(1, math.ceil(math.log(n_steps) + n_blocks * math.log(n_blocks)))
    plan = Reweighting(n_rounds, math.ceil(math.log(Z.shape[1])) + 2, THEORY_CAP, adaptive=False)
    return mixtures(reweighted_directions(Z, plan, rng)[0], n_rounds, rng)


def best_direction(Z: Array, rng: np.random.Generator) -> tuple[Array, float]:
    """The practical rule: of a few candidates, the u with the largest median of <Z_k, u>, and that median."""
    directions, w = reweighted_directions(Z, PRACTICAL, rng)
    candidates = np.vstack([directions, mixtures(directions, N_MIXTURES, rng), unit(w @ Z)])
    margins = median(candidates @ Z.T)
    best = np.abs(margins).argmax()
    return np.sign(margins[best]) * candidates[best], float(abs(margins[best]))
