"""The spectral filter: find groups of rows that stand apart from the bulk along some direction.

Rows are removed for their inputs alone, which cannot bias a regression on the rest.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack

from steadfit.arrays import Array, Mask
from steadfit.core.humps import DEEP, first_valley, histogram
from steadfit.core.scales import column_norms, median, shrinkage, standardise_by_shortest

MAX_CLUSTERS = 6
MAX_REMOVED = 0.45  # of all rows: the bulk has to remain the majority
SKEW_STEPS = 8
SHARPENING_STEPS = 3
BULK_EDGE = 2.0  # scales: a valley may begin here
SHELL_EDGE = 1.5  # median norms: the same for the distance from the centre
GAP_LEVEL = 0.002  # strict, since the directions are many and were sharpened to show a gap
TAIL_EDGE = 3.0  # scales: a normal bulk has 0.3% of its rows past it
HEAVY_TAIL = 0.02  # a larger share past TAIL_EDGE may be a cluster that touches the bulk
ROW_RANKS = np.linspace(0.55, 0.99, 10)  # by norm: a cluster's rows are mostly among the longer ones
SLAB_PREFERENCE = 0.8  # a slab fits a cluster more closely, so an ellipsoid must catch clearly more rows
RIDGE = 1e-5  # keeps collinear columns from blowing up, in single precision


@dataclass(frozen=True)
class Cluster:
    """The rows with |matrix @ x + shift| > 1: past a slab (one row of matrix) or an ellipsoid."""

    matrix: Array
    shift: Array

    def __call__(self, X: Array) -> Array:
        """How far out each row of X lies, with the edge at 1. For a slab, the sign tells the side."""
        T = self.matrix @ X.T + self.shift[:, None]
        return T[0] if len(T) == 1 else column_norms(T)

    def past(self, edge: float) -> Cluster:
        return Cluster(self.matrix / edge, self.shift / edge)

    def sides(self) -> list[Cluster]:
        """The parts that are each past +1: one for an ellipsoid, two for a slab."""
        return [self, Cluster(-self.matrix, -self.shift)] if len(self.shift) == 1 else [self]


@dataclass(frozen=True)
class Filtered:
    core: Mask  # the rows in no cluster and no heavy tail
    clusters: list[Cluster]
    tails: list[Cluster]  # the heaviest one, if any: it has no valley before it


def find_clusters(X: Array, evidence: float) -> Filtered:
    """X, shape (d, n), is standardised and free of gross cells. A row counts as `evidence` rows."""
    d, n = X.shape
    X = np.ascontiguousarray(X, dtype=np.float32)
    core, clusters, tails = np.ones(n, dtype=bool), list[Cluster](), []
    while d and len(clusters) < MAX_CLUSTERS and core.sum() > 2 * d + 4:
        shapes, size = _views(X.compress(core, axis=1))
        cuts = first_valley(histogram(size) * evidence, BULK_EDGE, depth=DEEP, gap_level=GAP_LEVEL)
        room = core.sum() - (1 - MAX_REMOVED) * n
        apart, tail = 1.0 * (size > cuts[:, None]).sum(1), (size[:-1] > TAIL_EDGE).sum(1)
        apart[apart > room], tail[tail > room] = 0, 0
        apart[-1] *= SLAB_PREFERENCE
        if apart.any():
            k = apart.argmax()
            clusters.append(shapes[k].past(cuts[k]))
            core[core] = size[k] <= cuts[k]
        if apart.max() > HEAVY_TAIL * n:  # it may have masked another
            continue
        k = tail.argmax()
        by_chance = HEAVY_TAIL * size.shape[1] * evidence + np.sqrt(d)  # each dimension helps to make a tail
        if tail[k] * evidence > by_chance + 3 * np.sqrt(by_chance):
            tails.append(shapes[k].past(TAIL_EDGE))
            core &= np.abs(tails[0](X.T)) <= 1
        break
    return Filtered(core, clusters, tails)


def _views(X: Array) -> tuple[list[Cluster], Array]:
    """The most suspect directions and, last, the norm; and each row's distance from the bulk in each."""
    centre, inverse, Z, axis = _whiten(X)
    norm = column_norms(Z)
    shrunk = Z * shrinkage(norm)
    U = np.vstack([*_guesses(shrunk, norm), inverse @ axis])
    for _ in range(SHARPENING_STEPS):
        T = _standardised(U @ shrunk)[0]
        pull = np.clip(T, -4, 4) - np.clip(T, -1.5, 1.5)
        U = (pull - pull.mean(1, keepdims=True)) @ shrunk.T
    T, middle, scale = _standardised(U @ Z)
    slabs = U @ inverse / scale
    shifts = -slabs @ centre[:, None] - middle / scale
    per_norm = BULK_EDGE / SHELL_EDGE / max(float(median(norm)), 1.0)
    shapes = [
        *map(Cluster, slabs[:, None], shifts),
        Cluster(per_norm * inverse, -per_norm * inverse @ centre),
    ]
    return shapes, np.vstack([np.abs(T), per_norm * norm])


def _standardised(T: Array) -> tuple[Array, Array, Array]:
    centre, scale = standardise_by_shortest(T)
    centre, scale = centre[:, None], np.where(scale > 0, scale, np.inf)[:, None]
    return (T - centre) / scale, centre, scale


def _whiten(X: Array) -> tuple[Array, Array, Array, Array]:
    """The centre, the whitening matrix, the whitened rows and the longest axis, with long rows held back."""
    Z = X
    for _ in range(2):
        factor = shrinkage(column_norms(Z))
        centre = X @ factor / factor.sum()
        centred = X - centre[:, None]
        shrunk = centred * factor
        scatter = shrunk @ shrunk.T / len(factor)
        scatter.flat[:: len(X) + 1] += RIDGE * (scatter.diagonal() + 1)
        inverse = lapack.dtrtri(lapack.dpotrf(scatter, lower=1)[0], lower=1)[0].astype(X.dtype)
        Z = inverse @ centred
    return centre, inverse, Z, np.linalg.eigh(scatter)[1][:, -1]


def _guesses(Z: Array, norm: Array) -> list[Array]:
    """Directions along which a cluster would show.

    A cluster's rows differ from the rest in norm, or crowd into one direction. So a cluster, or a balanced
    pair, gives an extreme eigenvector to the second moment of the rows weighted by norm, or of the unit rows.
    A large single cluster has no excess kurtosis to show that way, but it skews its direction: power
    iteration on the third moment finds it. And in few dimensions, one of its rows points at it well enough.
    """
    weight = np.minimum(norm, 2 * median(norm)) ** 2
    weight -= weight.mean()
    unit = Z / (norm + 1e-10)
    vectors = np.linalg.eigh([(Z * weight) @ Z.T, unit @ unit.T])[1]
    u = Z @ weight
    for _ in range(SKEW_STEPS):
        square = np.square(u @ Z)
        square = np.minimum(square * (len(square) / (square.sum() + 1e-30)), TAIL_EDGE**2)
        u = Z @ (square - square.sum() / len(square))
    return [
        *vectors[..., 0],
        *vectors[..., -1],
        u,
        *Z.T[np.argsort(norm)[(ROW_RANKS * len(norm)).astype(int)]],
    ]
