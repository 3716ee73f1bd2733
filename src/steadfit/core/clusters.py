"""The spectral filter: find groups of rows that stand apart from the bulk along some direction.

It reads the response only to guess directions. Rows are removed for their inputs alone, which cannot bias a
regression on the rest.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack

from steadfit.arrays import Array, Mask
from steadfit.core.humps import first_valley, histogram
from steadfit.core.plane import Plane
from steadfit.core.scales import median, standardise_by_shortest

MAX_CLUSTERS = 6
MAX_REMOVED = 0.45  # of all rows: the bulk has to remain the majority
SHARPENING_STEPS = 4
BULK_EDGE = 2.0  # scales: a valley may begin here
VALLEY_BINS = 4  # narrow, since a false cluster costs nothing: it agrees with the fit and returns
TAIL_EDGE = 3.0  # scales: a normal bulk has 0.3% of its rows past it
HEAVY_TAIL = 0.02  # a larger share past TAIL_EDGE may be a cluster that touches the bulk
ROW_RANKS = np.array(
    [0.02, 0.1, 0.75, 0.9, 0.96, 0.99]
)  # by norm: a cluster's rows are unusually short or long
RIDGE = 1e-5  # keeps collinear columns from blowing up, in single precision


@dataclass(frozen=True)
class Filtered:
    core: Mask  # the rows in no cluster and no heavy tail
    clusters: list[Plane]  # each holds the rows with |plane(x)| > 1


def find_clusters(X: Array, y: Array, evidence: float) -> Filtered:
    """X, shape (d, n), and y are standardised and free of gross cells. A row counts as `evidence` rows."""
    d, n = X.shape
    core, clusters = np.ones(n, dtype=bool), list[Plane]()
    joint = np.vstack([X, y], dtype=np.float32)
    while d and len(clusters) < MAX_CLUSTERS and core.sum() > 2 * d + 4:
        planes, size = _projections(joint.compress(core, axis=1))
        cuts = first_valley(histogram(size) * evidence, BULK_EDGE, VALLEY_BINS)
        room = core.sum() - (1 - MAX_REMOVED) * n
        apart, tail = (size > cuts[:, None]).sum(1), (size > TAIL_EDGE).sum(1)
        apart[apart > room], tail[tail > room] = 0, 0
        if apart.any():
            k = apart.argmax()
            clusters.append(Plane(planes[k, 1:] / cuts[k], planes[k, 0] / cuts[k]))
            core[core] = size[k] <= cuts[k]
        if apart.max() > HEAVY_TAIL * n:  # it may have masked another
            continue
        k = tail.argmax()
        expected = HEAVY_TAIL * size.shape[1] * evidence + np.sqrt(
            d
        )  # each dimension helps chance make a tail
        if tail[k] * evidence > expected + 3 * np.sqrt(expected):
            core &= np.abs(planes[k, 1:] @ X + planes[k, 0]) <= TAIL_EDGE
        break
    return Filtered(core, clusters)


def _projections(joint: Array) -> tuple[Array, Array]:
    """The most suspect directions, as rows (intercept, coef), and each row's distance from the bulk along them."""
    X, y = joint[:-1], joint[-1]
    centre, inverse, Z, axis = _whiten(X)
    norm = np.sqrt(np.einsum("ij,ij->j", Z, Z))
    shrunk = Z * _shrinkage(norm)
    U = np.vstack([_guesses(shrunk, norm, y), np.linalg.solve(inverse.T, axis), inverse @ axis])
    for _ in range(SHARPENING_STEPS):
        T = _standardised(U @ shrunk)[0]
        pull = np.clip(T, -4, 4) - np.clip(T, -1.5, 1.5)
        U = (pull - pull.mean(1, keepdims=True)) @ shrunk.T
    T, middle, scale = _standardised(U @ Z)
    coef = (U @ inverse / scale).astype(float)
    return np.hstack([-coef @ centre[:, None] - middle / scale, coef]), np.abs(T)


def _standardised(T: Array) -> tuple[Array, Array, Array]:
    centre, scale = standardise_by_shortest(T)
    centre, scale = centre[:, None], np.where(scale > 0, scale, np.inf)[:, None]
    return (T - centre) / scale, centre, scale


def _shrinkage(norm: Array) -> Array:
    """Factors that pull long rows in, so that heavy tails do not look like clusters."""
    limit = median(norm) + 2
    return limit / np.maximum(norm, limit)


def _whiten(X: Array) -> tuple[Array, Array, Array, Array]:
    """The centre, the whitening matrix, the whitened rows and the longest axis, with long rows held back."""
    Z = X
    for _ in range(2):
        factor = _shrinkage(np.sqrt(np.einsum("ij,ij->j", Z, Z)))
        centre = X @ factor / factor.sum()
        centred = X - centre[:, None]
        shrunk = centred * factor
        scatter = shrunk @ shrunk.T / len(factor)
        scatter.flat[:: len(X) + 1] += RIDGE * (scatter.diagonal() + 1)
        inverse = lapack.dtrtri(lapack.dpotrf(scatter, lower=1)[0], lower=1)[0].astype(X.dtype)
        Z = inverse @ centred
    return centre, inverse, Z, np.linalg.eigh(scatter)[1][:, -1]


def _guesses(Z: Array, norm: Array, y: Array) -> Array:
    """Directions along which a cluster would show.

    A cluster's rows differ from the rest in norm, or in residual. Weighted by either, the mean row points at
    a single cluster, and an extreme eigenvector of the second moment at a pair that balance each other.
    """
    n = len(y)
    y = np.clip(y, -10, 10)
    r = y - y.mean()
    for _ in range(2):
        r = r - (Z @ r / n) @ Z
    order = np.argsort(norm)
    guesses = [Z[:, order[(ROW_RANKS * n).astype(int)]].T]
    for size in (norm, np.abs(r)):
        weight = np.minimum(size, 2 * median(size)) ** 2
        weight -= weight.mean()
        guesses += [Z @ weight, np.linalg.eigh((Z * weight) @ Z.T)[1][:, [0, -1]].T]
    return np.vstack(guesses)
