"""Sums over each block of a table's rows, in one pass and bounded memory."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from steadfit.arrays import Array, Index
from steadfit.core.block_vectors import block_sums

Fold = Callable[[Index, Array, int], Array]


def block_of(position: Index, n_blocks: int, seed: int) -> Index:
    """A row's block, from its position in the whole table alone.

    Each run of K rows gives one row to every block, starting at a block that a hash of the run picks. So the
    blocks are of equal size, and neither sorted nor periodic rows gather in any of them.
    """
    run, place = np.divmod(position, n_blocks)
    key = (run.astype(np.uint64) + np.uint64(seed % 2**64)) * np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):  # SplitMix64's mixer
        key = (key ^ (key >> np.uint64(shift))) * np.uint64(factor)
    return np.asarray((place + (key >> np.uint64(32)).astype(np.intp)) % n_blocks)


def sum_vectors(block: Index, V: Array, n_blocks: int) -> Array:
    """Shape (K, q): the sum of the rows v of V in each block."""
    return block_sums(block, np.ones(len(block)), V, n_blocks)


def stack_blocks(block: Index, V: Array, n_blocks: int) -> Array:
    """Shape (K, m, q): the rows of V in each block, padded with zeros to the longest block."""
    sizes = np.bincount(block, minlength=n_blocks)
    place = np.empty_like(block)
    place[np.argsort(block, kind="stable")] = np.arange(len(block)) - np.repeat(sizes.cumsum() - sizes, sizes)
    stacked = np.zeros((n_blocks, sizes.max(), V.shape[1]))
    stacked[block, place] = V
    return stacked


def sum_squares(block: Index, V: Array, n_blocks: int) -> Array:
    """Shape (K, q, q): the sum of v v' in each block, as one batched product."""
    if n_blocks == 1:
        return (V.T @ V)[None]
    stacked = stack_blocks(block, V, n_blocks)
    return stacked.transpose(0, 2, 1) @ stacked


@dataclass(frozen=True)
class Tally:
    """An additive summary that holds rows back until they outweigh their sums.

    With many blocks, the sums of one chunk would be far larger than the chunk, and mostly zero.
    """

    fold: Fold
    n_blocks: int
    patience: int  # rows that take as much room as the sums
    waiting: tuple[tuple[Index, Array], ...] = ()  # blocks and rows that are not yet in `folded`
    folded: Any = None

    def __add__(self, other: Tally) -> Tally:
        folded = _plus(self.folded, other.folded)
        return Tally(self.fold, self.n_blocks, self.patience, self.waiting + other.waiting, folded).settled()

    def settled(self) -> Tally:
        if sum(len(block) for block, _ in self.waiting) < self.patience:
            return self
        return Tally(self.fold, self.n_blocks, self.patience, (), self.total())

    def total(self) -> Array:
        if not self.waiting:
            return np.asarray(self.folded)
        block, V = (
            self.waiting[0]
            if len(self.waiting) == 1
            else map(np.concatenate, zip(*self.waiting, strict=True))
        )
        with np.errstate(all="ignore"):  # a Dask worker adds summaries outside any kernel
            return np.asarray(_plus(self.fold(block, V, self.n_blocks), self.folded))


def _plus(left: Any, right: Any) -> Any:
    with np.errstate(all="ignore"):
        return right if left is None else left if right is None else left + right
