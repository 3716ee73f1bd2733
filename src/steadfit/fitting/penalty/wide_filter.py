"""The spectral filter for few rows per column, where no covariance can be estimated.

It looks through a few views in which a group of rows would show: the leading principal components, the
columns that are widest for their robust scale, and the norm.
"""

from __future__ import annotations

import numpy as np
from scipy.linalg import qr

from steadfit.arrays import Array, Mask
from steadfit.core.clusters import BULK_EDGE, GAP_LEVEL, TAIL_EDGE, find_clusters
from steadfit.core.humps import DEEP, first_valley, histogram
from steadfit.core.scales import column_norms, shrinkage, standardise_by_shortest
from steadfit.fitting.pilot.columns import FAR
from steadfit.fitting.sampling import ROWS_PER_COLUMN

N_VIEWS = 4  # of each kind: each is filtered alone, since few dimensions show a cluster best
POWER_STEPS = 6  # a component that stands clear of the rest has converged by then
NORM_RATIO = 1.2  # rows whose norm is nearer to the usual one are not a kind of their own


def filter_wide(Z: Array, among: Mask, seed: int) -> tuple[Mask, list[Mask]]:
    """The ordinary rows `among` those of the standardised (n, d) Z, and the groups that stand apart."""
    if not Z.shape[1] or among.sum() < ROWS_PER_COLUMN:
        return among, []
    clipped = np.clip(Z, -TAIL_EDGE, TAIL_EDGE)  # or the long tails of single columns would fill every view
    clipped -= among @ clipped / among.sum()
    norm = column_norms(clipped.T)
    groups = [among & _apart(norm, among, side) for side in (1, -1)]
    near = among & ~np.any(groups, axis=0)
    held = clipped[near] * shrinkage(norm[near])[:, None]
    held -= held.mean(0)
    widest = np.argsort(-np.minimum(np.abs(Z[near]), FAR).mean(0))[:N_VIEWS]
    core = near
    for views in (clipped @ _components(held, seed), Z[:, widest]):
        ordinary, found = filter_views(views, near)
        core, groups = core & ordinary, groups + found
    return core, [group for group in groups if group.any()]


def filter_views(views: Array, among: Mask) -> tuple[Mask, list[Mask]]:
    """The same for a few columns, which the spectral filter can take as they are."""
    if not views.shape[1] or among.sum() < ROWS_PER_COLUMN:
        return among, []
    centre, scale = standardise_by_shortest(views[among].T)
    T = (views - centre)[:, scale > 0] / scale[scale > 0]
    found, core = find_clusters(T[among].T, 1.0), among.copy()
    core[among] = found.core
    groups = [among & (side(T) > 1) for cluster in found.clusters for side in cluster.sides()]
    return core, [group for group in groups if group.any()]


def _apart(norm: Array, among: Mask, side: int) -> Mask:
    """Long or short rows. In many dimensions norms are nearly equal, so their spread is the valley's unit."""
    log = side * np.log(norm + 1e-300)
    centre, scale = standardise_by_shortest(log[None, among])
    excess = np.maximum(log - centre, 0) / scale
    cut = first_valley(histogram(excess[None, among]), BULK_EDGE, depth=DEEP, gap_level=GAP_LEVEL)
    return np.asarray((excess > cut) & (log - centre > np.log(NORM_RATIO)))


def _components(Z: Array, seed: int) -> Array:
    """Shape (d, k), by subspace iteration."""
    V = np.random.default_rng(seed).standard_normal((Z.shape[1], 3 * N_VIEWS))
    for _ in range(POWER_STEPS):
        V = qr(Z.T @ (Z @ V), mode="economic")[0]
    return np.asarray(V @ np.linalg.svd(Z @ V, full_matrices=False)[2][:N_VIEWS].T)
