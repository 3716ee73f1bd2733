"""Algorithm 4, ROUND: mix the directions of Algorithm 3 at random until many blocks agree with the mixture.

Departure from the printed text: singular vectors have no sign, so both u and -u are tried.
"""

from __future__ import annotations

import numpy as np

from steadfit.arrays import Array

AGREEING_SHARE = 0.4  # of the blocks, as in line 2; Lemmas 6 and 7 say 0.2, which does as well
MARGIN_SHARE = 0.1  # of theta, which a block must reach to agree


def mixtures(directions: Array, n_trials: int, rng: np.random.Generator) -> Array:
    """Shape (n_trials, p): Gaussian combinations of the rows of `directions`, at length one."""
    U = rng.standard_normal((n_trials, len(directions))) @ directions
    return np.asarray(U / np.maximum(np.linalg.norm(U, axis=1, keepdims=True), np.finfo(float).tiny))


def round_directions(Z: Array, theta: float, trials: Array) -> Array | None:
    """The first of the trial `mixtures` on which 40% of the Z_k project to theta / 10. None is "Fail"."""
    projection = trials @ Z.T
    margin = MARGIN_SHARE * theta
    forward, backward = (projection >= margin).sum(1), (projection <= -margin).sum(1)
    passed = np.flatnonzero(np.maximum(forward, backward) >= AGREEING_SHARE * len(Z))
    if not len(passed):
        return None
    first = passed[0]
    return np.asarray(trials[first] if forward[first] >= backward[first] else -trials[first])
