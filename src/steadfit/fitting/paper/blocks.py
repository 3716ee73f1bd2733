"""Block vectors from a table: by its cells' moments, by its rows in memory, or by a pass at each step."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial

import numpy as np

from steadfit.arrays import Array, Index
from steadfit.core.block_vectors import Blocks, BlockVectors, MomentBlocks, RowBlocks
from steadfit.core.plane import Plane
from steadfit.core.whitening import Whitening
from steadfit.fitting.paper.tally import Tally, block_of, sum_squares, sum_vectors
from steadfit.rows import Chunk, Rows

CELLS_PER_BLOCK = 4  # regrouped at each step, which recovers most of the gain of new partitions
QUICK_MOMENTS = 2**22  # numbers (32 MB): a step reads them all, so beyond this a block gets fewer cells
MOST_HELD = 2**24  # numbers (128 MB) that the descent may keep in memory


@dataclass(frozen=True)
class Frame:
    """The descent's coordinates: whitened inputs and residuals from a start, so offsets cost no digits."""

    whitening: Whitening
    start: Plane

    @property
    def p(self) -> int:
        return len(self.whitening.shift)

    def plane(self, b: Array) -> Plane:
        return self.start + self.whitening.plane(b)

    def rows(self, chunk: Chunk) -> tuple[Index, Array]:
        """The positions of the rows of positive weight, and sqrt(weight) (z, residual, 1) for each."""
        V = np.empty((len(chunk), self.p + 2))
        np.matmul(chunk.X, self.whitening.matrix.T, out=V[:, :-2])
        V[:, -2], V[:, -1] = chunk.y - self.start(chunk.X), 1
        V += np.r_[self.whitening.shift, 0, 0]
        if chunk.weight is None:
            return chunk.position, V
        counted = chunk.weight > 0
        return chunk.position[counted], V[counted] * np.sqrt(chunk.weight[counted, None])


def make_blocks(rows: Rows, frame: Frame, n_blocks: int, seed: int) -> Blocks:
    """The cheapest source of Z that fits in memory. The choice depends on the table's shape alone."""
    table, one_cell_each = rows.n_rows * (frame.p + 2), n_blocks * (frame.p + 2) ** 2
    if table <= MOST_HELD and table < 2 * CELLS_PER_BLOCK * one_cell_each:
        V = np.concatenate(rows.map_reduce(partial(_held, frame)))
        return RowBlocks(V[:, :-2] / V[:, -1:], V[:, -2] / V[:, -1], V[:, -1] ** 2, min(n_blocks, len(V)))
    if one_cell_each <= min(table, MOST_HELD):
        n_cells = n_blocks * min(CELLS_PER_BLOCK, max(1, QUICK_MOMENTS // one_cell_each))
        return MomentBlocks(cell_moments(rows, frame, n_cells, seed), n_blocks)
    return _PassBlocks(rows, frame, n_blocks)


def cell_moments(rows: Rows, frame: Frame, n_cells: int, seed: int) -> Array:
    """Shape (n_cells, p + 2, p + 2): each cell's weighted sum of v v', where v = (z, residual, 1)."""
    return rows.map_reduce(partial(_moments, frame, n_cells, seed)).total()


def least_squares(moments: Array) -> Array:
    """The b of one cell. Directions that its rows do not inform stay at the start; overflow gives NaN."""
    gram, gradient = moments[:-2, :-2], moments[:-2, -2]
    if not np.isfinite(moments[:-2]).all():
        return np.full(len(gram), np.nan)
    return np.linalg.lstsq(gram, gradient)[0]


def _held(frame: Frame, chunk: Chunk) -> list[Array]:
    return [frame.rows(chunk)[1]]


def _moments(frame: Frame, n_cells: int, seed: int, chunk: Chunk) -> Tally:
    position, V = frame.rows(chunk)
    waiting = ((block_of(position, n_cells, seed), V),)
    return Tally(sum_squares, n_cells, n_cells * V.shape[1], waiting).settled()


@dataclass(frozen=True)
class _PassBlocks:
    """For short blocks of a large table, whose moments would outweigh it. A step costs two passes."""

    rows: Rows
    frame: Frame
    n_blocks: int

    def __call__(self, b: Array, seed: int) -> BlockVectors:
        sums = self.rows.map_reduce(partial(_gradients, self.frame.plane(b), self.n_blocks, seed)).total()
        filled, whitening = np.flatnonzero(sums[:, -1] > 0), self.frame.whitening
        Z = sums[filled, :-1] @ np.c_[whitening.matrix, whitening.shift].T / sums[filled, -1:]

        def curvature(u: Array, chosen: Index) -> Array:
            kernel = partial(_squares, whitening.plane(u), filled[chosen], self.n_blocks, seed)
            return np.asarray(self.rows.map_reduce(kernel) / sums[filled[chosen], -1])

        return BlockVectors(Z, curvature)


def _gradients(plane: Plane, n_blocks: int, seed: int, chunk: Chunk) -> Tally:
    """Sums of w (r x, r, 1). Whitening the sums afterwards is d times cheaper than whitening the rows."""
    V = np.empty((len(chunk), chunk.X.shape[1] + 2))
    V[:, -2], V[:, -1] = chunk.weighted(chunk.y - plane(chunk.X)), chunk.weighted(np.ones(len(chunk)))
    np.multiply(chunk.X, V[:, -2:-1], out=V[:, :-2])
    V[V[:, -1] == 0] = 0
    return Tally(sum_vectors, n_blocks, n_blocks, ((block_of(chunk.position, n_blocks, seed), V),)).settled()


def _squares(along: Plane, chosen: Index, n_blocks: int, seed: int, chunk: Chunk) -> Array:
    """The weighted sum of along(x)^2 in each of the `chosen` blocks, which are in ascending order."""
    block, weight = block_of(chunk.position, n_blocks, seed), chunk.weighted(np.ones(len(chunk)))
    inside = np.isin(block, chosen) & (weight > 0)
    squares = weight[inside] * along(chunk.X[inside]) ** 2
    return np.bincount(np.searchsorted(chosen, block[inside]), squares, len(chosen)).astype(float)
