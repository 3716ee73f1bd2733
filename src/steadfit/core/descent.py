"""Algorithm 1: the descent, with the paper's constants and with practical ones.

Both start at b = 0 in whitened coordinates and see the data only through `Blocks`. Departure from the printed
text: the step is added, since Z points towards the truth.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from steadfit.arrays import Array
from steadfit.core.block_vectors import Blocks, BlockVectors
from steadfit.core.direction import best_direction, theory_trials
from steadfit.core.pruning import lengths, prune_beyond, prune_tenth
from steadfit.core.rounding import round_directions
from steadfit.core.scales import median
from steadfit.core.status import Status
from steadfit.core.step_size import STEP_PER_MARGIN, largest_margin, median_step

THEORY_STEPS = 2000  # enough for an error of a hundred noise levels, at about 1/510 of it per step
PRACTICAL_STEPS = 300  # five times what most fits take
PROGRESS, PATIENCE = 0.97, 5  # the approach ends when the median length has not fallen 3% for five steps
DAMPING = 0.5  # of the steps at the noise floor, which mostly chase noise
BURN_IN, AVERAGED = 10, 30  # damped steps that are discarded, then averaged
STRAIGHT = 0.7  # a path whose ends are farther apart than this share of its length is still going somewhere
MOST_PRUNED = 0.4  # beyond this share, the median itself is about to be a bad block's


@dataclass(frozen=True)
class Descent:
    b: Array
    n_iter: int
    status: Status
    median_length: float  # of the last block vectors: the noise of one block, if the descent converged


def theory_descent(blocks: Blocks, p: int, max_iter: int | None, seed: int) -> Descent:
    """Exactly `max_iter` steps on one fixed partition: the algorithm of Theorem 2."""
    rng, n_steps = np.random.default_rng(seed), max_iter or THEORY_STEPS
    path, failed = [np.zeros(p)], []
    for _ in range(n_steps):
        Z = blocks(path[-1], seed).Z
        step = _theory_step(Z, n_steps, rng)
        failed.append(step is None)
        path.append(path[-1] if step is None else path[-1] + step)
    last = max(1, n_steps // 10)
    status = Status.STALLED if _is_straight(path[-last - 1 :]) else Status.CONVERGED
    if np.mean(failed[-last:]) > 0.5:
        status = Status.OVERWHELMED
    return Descent(path[-1], n_steps, status, float(median(lengths(Z))))


def _theory_step(Z: Array, n_steps: int, rng: np.random.Generator) -> Array | None:
    """Lines 3 and 4. None is "Fail"."""
    length = lengths(Z)
    kept = prune_tenth(length)
    radius = float(length[kept].max())
    if not 0 < radius < math.inf:
        return None if radius else np.zeros(Z.shape[1])
    pruned = Z[kept] / radius
    trials = theory_trials(pruned, len(Z), n_steps, rng)
    margin = largest_margin(lambda theta: round_directions(pruned, theta, trials) is not None, 1, len(Z))
    u = round_directions(pruned, margin, trials) if margin else None
    return None if u is None else STEP_PER_MARGIN * margin * radius * u


def practical_descent(blocks: Blocks, p: int, max_iter: int | None, seed: int) -> Descent:
    """Full steps down to the noise floor, then the average of damped ones, each on a new partition.

    A small step is no reason to stop: at the noise floor some direction always has a sizeable median.
    """
    rng, n_steps = np.random.default_rng(seed), max_iter or PRACTICAL_STEPS
    b, shortest, idle = np.zeros(p), math.inf, 0
    floor: list[Array] = []
    pruned: list[float] = []
    for n_iter in range(1, n_steps + 1):
        step, length, share = _practical_step(blocks(b, int(rng.integers(2**63))), rng)
        if not 0 < length < math.inf:  # most blocks fit exactly, or most overflow
            return Descent(b, n_iter, Status.OVERWHELMED if length else Status.CONVERGED, length)
        if idle < PATIENCE:
            shortest, idle = (length, 0) if length < PROGRESS * shortest else (shortest, idle + 1)
            b = b + step
            continue
        b = b + DAMPING * step
        floor.append(b)
        pruned.append(share)
        if len(floor) >= BURN_IN + AVERAGED and not _is_straight(floor[-AVERAGED:]):
            status = Status.OVERWHELMED if np.mean(pruned[-AVERAGED:]) > MOST_PRUNED else Status.CONVERGED
            return Descent(np.mean(floor[-AVERAGED:], axis=0), n_iter, status, length)
    return Descent(b, n_steps, Status.STALLED, length)


def _practical_step(vectors: BlockVectors, rng: np.random.Generator) -> tuple[Array, float, float]:
    """The step, the median length of the block vectors, and the share of them that was pruned."""
    length = lengths(vectors.Z)
    typical = float(median(length))
    if not 0 < typical < math.inf:
        return np.zeros(vectors.Z.shape[1]), typical, 0.0
    kept = prune_beyond(length, typical)
    u, margin = best_direction(vectors.Z[kept] / typical, rng)
    return median_step(vectors, kept, u, margin * typical) * u, typical, 1 - len(kept) / len(length)


def _is_straight(path: Sequence[Array]) -> bool:
    return bool(math.dist(path[0], path[-1]) > STRAIGHT * lengths(np.diff(path, axis=0)).sum())
