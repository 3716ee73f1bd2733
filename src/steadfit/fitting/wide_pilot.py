"""The pilot for few rows per column: a trimmed lasso that predicts each row without having seen it.

A fit with so many coefficients can pass through any row that it is given, so only held-out residuals can show
the bad ones. The pilot chooses its own penalty: which rows are bad does not depend on the user's.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from steadfit.arrays import Array, Mask
from steadfit.core import elastic_net
from steadfit.core.capped_loss import cap_of, capped_squares
from steadfit.core.scales import median, residual_scale, standardise_by_shortest
from steadfit.fitting.gate import CLUSTER_OFFSET, MIN_CLUSTER
from steadfit.fitting.sampling import ROWS_PER_COLUMN
from steadfit.fitting.wide_columns import Standardised
from steadfit.fitting.wide_filter import filter_views, filter_wide

N_FOLDS = 5
FEWEST_ROWS = 2 * N_FOLDS  # with fewer, the pilot is a constant
PENALTIES = 0.6 ** np.arange(1, 24)  # of the largest: a coarse path, down to a nearly exact fit
PATIENCE, GAIN = 2, 0.99  # the path ends after two penalties that fail to take 1% off the loss
SWEEPS = 100  # a pilot need not converge
TRIM = 2.5  # scales: farther rows do not train the next round
MAX_ROUNDS, PROGRESS = 10, 0.95  # rounds go on while each takes 5% off the scale
MOST_FILTERED = 20  # of the pilot's strongest columns, where a small cluster can do the most harm
EXPLAINED = 0.5  # of a group's distance from the usual response: with less left over, the group is natural


@dataclass(frozen=True)
class Pilot:
    prediction: Array
    scale: float
    refused: Mask  # for their inputs


def fit_pilot(table: Standardised, y: Array, judged: Mask, fit_intercept: bool, seed: int) -> Pilot:
    """Only the `judged` rows train it. Unusual inputs are left out until their group is seen to agree."""
    sound, n_smooth = ~table.gross, table.continuous.shape[1]
    core, groups = filter_wide(table.continuous, sound, seed)
    fold = np.random.default_rng(seed).permutation(len(y)) % N_FOLDS
    judged = judged & sound if (judged & sound).any() else np.ones(len(y), dtype=bool)
    best = _centred(np.zeros(len(y)), y, judged, table.gross)
    deviation, strongest = np.abs(y - best.prediction), np.empty(0, dtype=int)
    agreeing = np.zeros(len(y), dtype=bool)
    for n_rounds in range(MAX_ROUNDS):
        ordinary, more = filter_views(table.continuous[:, strongest], sound & ~np.any(groups, axis=0))
        ordinary = (ordinary & core | agreeing) & judged
        fitting = np.abs(y - best.prediction) <= TRIM * best.scale
        train = ordinary & (fitting | _in_lost_level(table, judged & ~fitting, judged))
        if train.sum() < FEWEST_ROWS or not best.scale or not table.Z.shape[1]:
            break
        prediction, strength = _held_out(table, y, train, ordinary, fold, fit_intercept)
        found = _centred(prediction, y, ordinary, table.gross)
        size, refused, agreeing = np.abs(y - found.prediction), table.gross.copy(), np.zeros_like(agreeing)
        for group in groups + more:
            if (members := group & judged).any():
                if (offset := median(size[members])) <= CLUSTER_OFFSET * found.scale:
                    agreeing |= group
                elif offset > EXPLAINED * median(deviation[members]):
                    refused |= group
        settled = n_rounds > 0 and found.scale > PROGRESS * best.scale
        best = Pilot(found.prediction, found.scale, refused)
        if settled:
            break
        n_strong = min(np.count_nonzero(strength[:n_smooth]), MOST_FILTERED, len(y) // ROWS_PER_COLUMN)
        strongest = np.argsort(-strength[:n_smooth])[:n_strong]
    return best


def _centred(prediction: Array, y: Array, among: Mask, refused: Mask) -> Pilot:
    r = (y - prediction)[among]
    centre, scale = median(r), residual_scale(r - median(r))
    if len(r) >= FEWEST_ROWS:
        (centre,), (scale,) = standardise_by_shortest(r[None])
    return Pilot(prediction + centre, float(scale), refused)


def _in_lost_level(table: Standardised, lost: Mask, judged: Mask) -> Mask:
    """Where most rows of a level miss the plane, the level has an effect that the pilot has yet to learn."""
    n_lost = lost @ table.levels
    return np.asarray(table.levels @ ((n_lost >= MIN_CLUSTER) & (2 * n_lost > judged @ table.levels)) > 0)


def _held_out(
    table: Standardised, y: Array, train: Mask, scored: Mask, fold: Array, fit_intercept: bool
) -> tuple[Array, Array]:
    """Each row's prediction from the other folds at the best penalty, and the size of each coefficient."""
    # A lost level may hold a gross response, whose square must not drown the others.
    target = np.clip(y, *np.sort(y[train])[[MIN_CLUSTER // 2, -1 - MIN_CLUSTER // 2]])
    tests = [fold == k for k in range(N_FOLDS) if (train & (fold != k)).any()]
    problems = [
        elastic_net.from_rows(table.Z[rows], target[rows], np.ones(rows.sum()), fit_intercept)
        for rows in (train & ~test for test in tests)
    ]
    alphas = (max(problem.largest_alpha(1) for problem in problems) or 1) * PENALTIES
    paths = [elastic_net.path(problem, alphas, 1, sweeps=SWEEPS) for problem in problems]
    held = [table.Z[test] for test in tests]
    least, idle, best = np.inf, 0, (np.zeros(len(y)), np.zeros(table.Z.shape[1]))
    for solutions in zip(*paths, strict=True):
        prediction = np.zeros(len(y))
        for test, Z, solution in zip(tests, held, solutions, strict=True):
            prediction[test] = solution.plane(Z)
        r = (y - prediction)[None, scored]
        loss = capped_squares(r, cap_of(r)).mean()
        idle = 0 if loss < GAIN * least else idle + 1
        if loss < least:
            least, best = loss, (prediction, np.abs(sum(solution.plane.coef for solution in solutions)))
        if idle == PATIENCE:
            break
    return best
