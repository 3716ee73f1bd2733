"""The middle of the sandwich when rows come in clusters."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from steadfit.arrays import Array, Index

SILENT = 1e-9  # of the variance without clusters: less is rounding
MOST_PULL = 0.99  # a cluster's share of a direction is capped here, so that its score grows at most tenfold


@dataclass(frozen=True)
class ClusterSums:
    """Sums by cluster. Parts are merged whenever they have doubled, so time and memory stay in step."""

    parts: tuple[tuple[Index, Array], ...]

    def __add__(self, other: ClusterSums) -> ClusterSums:
        joined = ClusterSums(self.parts + other.parts)
        first, *rest = (len(groups) for groups, _ in joined.parts)
        return ClusterSums((joined.merged(),)) if sum(rest) >= first else joined

    def merged(self) -> tuple[Index, Array]:
        """The sorted clusters, and one row of sums for each."""
        groups, sums = zip(*self.parts, strict=True)
        return sum_by_cluster(np.concatenate(groups), np.vstack(sums)).parts[0]


def sum_by_cluster(group: Index, values: Array) -> ClusterSums:
    groups, member = np.unique(group, return_inverse=True)
    n = len(group)
    indicator = sparse.csc_array((np.ones(n), member, np.arange(n + 1)), shape=(len(groups), n))
    return ClusterSums(((groups, indicator @ values),))


def clustered_meat(scores: Array, pulled: Array, unclustered: Array) -> Array:
    """The sum of s s' over the clusters' scores s, in coordinates where the Gram matrix is the identity.

    Along an effect that one cluster has to itself every score is zero, whatever the noise. There the rows'
    own variation stands in, so that such an effect is not called certain.
    """
    values, vectors = np.linalg.eigh(np.nan_to_num(scores.T @ scores))
    silent = vectors[:, values <= SILENT * np.einsum("ij,ij->j", vectors, unclustered @ vectors)]
    scores, projection = _without_own_pull(scores, pulled), silent @ silent.T
    return np.asarray(scores.T @ scores + projection @ unclustered @ projection)


def _without_own_pull(scores: Array, pulled: Array) -> Array:
    """Each cluster's score s, made up for the fit's lean toward that cluster: (I - G)^(-1/2) s.

    G is the cluster's share of the Gram matrix and `pulled` is G s. Taking G G s to be a multiple of G s
    needs no matrix per cluster, and is exact where G has one non-zero eigenvalue.
    """
    ratio = np.nan_to_num(np.einsum("ij,ij->i", pulled, pulled) / np.einsum("ij,ij->i", scores, pulled))
    ratio = np.clip(ratio, SILENT, MOST_PULL)[:, None]
    return np.asarray(scores + pulled * ((1 - ratio) ** -0.5 - 1) / ratio)
