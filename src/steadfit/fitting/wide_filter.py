"""The spectral filter for few rows per column, where no covariance can be estimated.

It looks through a few views in which a group of rows would show: the leading principal components, the
columns that are widest for their robust scale, and the norm.
"""

from __future__ import annotations

import numpy as np
from scipy.linalg import qr

from steadfit.arrays import Array, Mask
from steadfit.core.clusters import BULK_EDGE, GAP_LEVEL, find_clusters
from steadfit.core.humps import DEEP, first_valley, histogram
from steadfit.core.scales import column_norms, median, shrinkage, standardise_by_shortest
from steadfit.fitting.sampling import ROWS_PER_COLUMN

N_VIEWS = 4  # of each kind: each is filtered alone, since few dimensions show a cluster best
POWER_STEPS = 6  # a component that stands clear of the rest has converged by then
FAR_NORM = 1.3  # median norms: nearer rows add too little variance to matter


def filter_wide(Z: Array, among: Mask, seed: int) -> tuple[Mask, list[Mask]]:
    """The ordinary rows `among` those of the standardised Z, shape (n, d), and the groups that stand apart."""
    if not Z.shape[1] or among.sum() < ROWS_PER_COLUMN:
        return among, []
    norm = column_norms(Z.T)
    far = among & _far(norm, among)
    near = among & ~far
    held = Z[near] * shrinkage(norm[near])[:, None]
    held -= held.mean(0)
    widest = np.argsort(-column_norms(held))[:N_VIEWS]
    core, groups = near, [far]
    for views in (Z @ _components(held, seed), Z[:, widest]):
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


def _far(norm: Array, among: Mask) -> Mask:
    """In many dimensions the norms are nearly equal, so their own spread is the unit of the valley."""
    log = np.log(norm + 1e-300)
    centre, scale = standardise_by_shortest(log[None, among])
    excess = np.maximum(log - centre, 0) / scale
    cut = first_valley(histogram(excess[None, among]), BULK_EDGE, depth=DEEP, gap_level=GAP_LEVEL)
    return np.asarray((excess > cut) & (norm > FAR_NORM * median(norm[among])))


def _components(Z: Array, seed: int) -> Array:
    """Shape (d, k), by subspace iteration."""
    V = np.random.default_rng(seed).standard_normal((Z.shape[1], 3 * N_VIEWS))
    for _ in range(POWER_STEPS):
        V = qr(Z.T @ (Z @ V), mode="economic")[0]
    return np.asarray(V @ np.linalg.svd(Z @ V, full_matrices=False)[2][:N_VIEWS].T)
