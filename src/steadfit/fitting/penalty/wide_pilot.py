"""The pilot for few rows per column: a trimmed lasso that predicts each row without having seen it.

A fit with so many coefficients can pass through any row that it is given, so only held-out residuals can show
the bad ones. The pilot chooses its own penalty: which rows are bad does not depend on the user's.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from steadfit.arrays import Array, Index, Mask
from steadfit.core import elastic_net
from steadfit.core.capped_loss import cap_of, capped_squares
from steadfit.core.scales import median, residual_scale, standardise_by_shortest
from steadfit.fitting.penalty.wide_columns import Standardised
from steadfit.fitting.penalty.wide_filter import filter_views, filter_wide
from steadfit.fitting.pilot.gate import CLUSTER_OFFSET, MIN_CLUSTER
from steadfit.fitting.sampling import ROWS_PER_COLUMN

N_FOLDS = 5
FEWEST_ROWS = 2 * N_FOLDS  # with fewer, the pilot is a constant
PENALTIES = 0.6 ** np.arange(1, 24)  # of the largest: a coarse path, down to a nearly exact fit
PATIENCE, GAIN = 2, 0.99  # the path ends after two penalties that fail to take 1% off the loss
SWEEPS = 100  # a pilot need not converge
TRIM = 2.5  # scales: farther rows do not train the next round
TIGHT_TRIM = 1.0  # the cautious route's, which leaves out a large hump that overlaps the bulk
CLOSE = 1.1  # times the direct route's scale: a cautious route that ends higher has found nothing
MAX_ROUNDS, PROGRESS = 10, 0.95  # rounds go on while each takes 5% off the scale
MOST_FILTERED = 20  # of the pilot's strongest columns, where a small cluster can do the most harm
EXPLAINED = 0.5  # of a group's distance from the usual response: with less left over, the group is natural


@dataclass(frozen=True)
class Pilot:
    prediction: Array
    scale: float
    refused: Mask  # for their inputs
    agreeing: Mask  # rows of a group that stands apart, but follows the plane
    strongest: Index  # continuous columns


def fit_pilot(table: Standardised, y: Array, judged: Mask, fit_intercept: bool, seed: int) -> Pilot:
    """Only the `judged` rows train it. Of two routes, the cautious one has to earn its loss of efficiency."""
    sound = ~table.gross
    judged = judged & sound if (judged & sound).any() else np.ones(len(y), dtype=bool)
    flat = _centred(np.zeros(len(y)), y, judged, table.gross)
    fold = np.random.default_rng(seed).permutation(len(y)) % N_FOLDS
    search = _Search(table, y, judged, *filter_wide(table.continuous, sound, seed), flat, fold, fit_intercept)
    direct, cautious = search.settle(flat, TRIM), search.settle(flat, TIGHT_TRIM)
    if cautious.scale > CLOSE * direct.scale:
        return direct
    cautious = search.settle(cautious, TRIM)
    return cautious if cautious.scale < PROGRESS * direct.scale else direct


@dataclass(frozen=True)
class _Search:
    table: Standardised
    y: Array
    judged: Mask
    core: Mask  # the rows whose inputs are ordinary
    groups: list[Mask]  # and those that stand apart
    flat: Pilot
    fold: Index
    fit_intercept: bool

    def settle(self, pilot: Pilot, trim: float) -> Pilot:
        """Refit to the rows within `trim` scales until the scale stops falling."""
        for n_rounds in range(MAX_ROUNDS):
            last, pilot = pilot, self._refit(pilot, trim)
            if pilot is last or (n_rounds and pilot.scale > PROGRESS * last.scale):
                break
        return pilot

    def _refit(self, pilot: Pilot, trim: float) -> Pilot:
        """Unusual inputs are left out until their group is seen to agree."""
        table, y, judged = self.table, self.y, self.judged
        apart = np.any([table.gross, *self.groups], axis=0)
        ordinary, more = filter_views(table.continuous[:, pilot.strongest], ~apart)
        ordinary = (ordinary & self.core | pilot.agreeing) & judged
        size = np.abs(y - pilot.prediction)
        lost = _in_lost_level(table, judged & (size > TRIM * pilot.scale), judged)
        train = ordinary & ((size <= trim * pilot.scale) | lost | pilot.agreeing)
        if train.sum() < FEWEST_ROWS or not pilot.scale or not table.Z.shape[1]:
            return pilot
        prediction, strength = _held_out(table, y, train, ordinary, self.fold, self.fit_intercept)
        pilot = _centred(prediction, y, ordinary, table.gross)
        r, deviation = y - pilot.prediction, np.abs(y - self.flat.prediction)
        refused, agreeing = table.gross.copy(), np.zeros(len(y), dtype=bool)
        for group in self.groups + more:
            if (members := group & judged).any():
                size = _unshrunk(table.continuous, r, members, train & ~group, pilot.scale)
                if (offset := median(size[members])) <= CLUSTER_OFFSET * pilot.scale:
                    agreeing |= group & (size <= TRIM * pilot.scale)
                elif offset > EXPLAINED * median(deviation[members]):
                    refused |= group
        strength = strength[: table.continuous.shape[1]]
        n_strong = min(int(np.count_nonzero(strength)), MOST_FILTERED, len(y) // ROWS_PER_COLUMN)
        return Pilot(pilot.prediction, pilot.scale, refused, agreeing, np.argsort(-strength)[:n_strong])


def _centred(prediction: Array, y: Array, among: Mask, refused: Mask) -> Pilot:
    r = (y - prediction)[among]
    centre, scale = median(r), residual_scale(r - median(r))
    if len(r) >= FEWEST_ROWS:
        (centre,), (scale,) = standardise_by_shortest(r[None])
    return Pilot(prediction + centre, float(scale), refused, np.zeros(len(y), dtype=bool), np.empty(0, int))


def _unshrunk(Z: Array, r: Array, group: Mask, others: Mask, scale: float) -> Array:
    """Absolute residuals, after least squares on the other rows along the direction of the group.

    The lasso drops a slope that is slight within the bulk, although it adds up over the way to a far group.
    """
    if not others.any():
        return np.abs(r)
    centre = others @ Z / others.sum()
    toward = group @ Z / group.sum() - centre
    t = Z @ toward - centre @ toward
    inside = others & (np.abs(r) <= TRIM * scale)
    corrected = np.abs(r - t * (t[inside] @ r[inside]) / (t[inside] @ t[inside] + 1e-300))
    return corrected if median(corrected[group]) < median(np.abs(r[group])) else np.abs(r)


def _in_lost_level(table: Standardised, lost: Mask, judged: Mask) -> Mask:
    """Where most rows of a level miss the plane, the level has an effect that the pilot has yet to learn."""
    n_lost = lost @ table.levels
    return np.asarray(table.levels @ ((n_lost >= MIN_CLUSTER) & (2 * n_lost > judged @ table.levels)) > 0)


def _held_out(
    table: Standardised, y: Array, train: Mask, scored: Mask, fold: Index, fit_intercept: bool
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
