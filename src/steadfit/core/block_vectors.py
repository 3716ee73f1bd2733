"""The block vectors Z_k(b) (line 1 of Algorithms 5 and 6): all that the descent knows of the data.

For regression, Z_k(b) is the mean over block k of (y - <b, z>) z, where z = Sigma^(-1/2) x. Its expectation
is b* - b, so it points at the truth and its length is the current error.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, TypeAlias

import numpy as np
from scipy import sparse

from steadfit.arrays import Array, Index


class BlockVectors(NamedTuple):
    Z: Array  # (K, p)
    curvature: Callable[
        [Array, Index], Array
    ]  # (u, blocks) -> how fast each <Z_k, u> falls as b moves along u


Blocks: TypeAlias = Callable[[Array, int], BlockVectors]  # (b, seed of the partition) -> Z(b)


def block_sums(block: Index, factor: Array, vectors: Array, n_blocks: int) -> Array:
    """Shape (n_blocks, p): the sum of factor_i vectors_i over the rows i of each block."""
    membership = sparse.csc_array((factor, block, np.arange(len(block) + 1)), shape=(n_blocks, len(block)))
    return np.asarray(membership @ vectors)


def deal(n_items: int, n_blocks: int, seed: int) -> Index:
    """Each item's block in a random partition into near-equal blocks."""
    return np.random.default_rng(seed).permutation(n_items) % n_blocks


@dataclass(frozen=True)
class RowBlocks:
    """Z from whitened rows of positive weight. A step costs N p."""

    z: Array  # (N, p)
    y: Array
    weight: Array
    n_blocks: int  # at most N

    def __call__(self, b: Array, seed: int) -> BlockVectors:
        block = deal(len(self.y), self.n_blocks, seed)
        share = self.weight / np.bincount(block, self.weight)[block]
        Z = block_sums(block, share * (self.y - self.z @ b), self.z, self.n_blocks)
        return BlockVectors(Z, partial(self._curvature, block, share))

    def _curvature(self, block: Index, share: Array, u: Array, chosen: Index) -> Array:
        return np.asarray(np.bincount(block, share * (self.z @ u) ** 2)[chosen], dtype=float)


@dataclass(frozen=True)
class MomentBlocks:
    """Z_k(b) = g_k - G_k b from the moments of C cells, dealt anew into blocks. A step costs C p^2."""

    moments: Array  # (C, p + 2, p + 2): each cell's weighted sum of v v', where v = (z, y, 1)
    n_blocks: int  # divides C

    def __call__(self, b: Array, seed: int) -> BlockVectors:
        n_cells, width, _ = self.moments.shape
        cells = np.random.default_rng(seed).permutation(n_cells).reshape(self.n_blocks, -1)
        weight = self.moments[cells, -1, -1].sum(1)
        cells, weight = cells[weight > 0], weight[weight > 0]
        gradient = (self.moments.reshape(-1, width) @ np.r_[-b, 1, 0]).reshape(n_cells, width)[:, :-2]
        return BlockVectors(gradient[cells].sum(1) / weight[:, None], partial(self._curvature, cells, weight))

    def _curvature(self, cells: Index, weight: Array, u: Array, chosen: Index) -> Array:
        by_cell: Array = self.moments[cells[chosen], :-2, :-2] @ u @ u
        return np.asarray(by_cell.sum(1) / weight[chosen])
