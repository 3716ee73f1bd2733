"""Top a sample up with the levels that it holds too few rows of, or none."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.linalg import lapack

from steadfit.arrays import Array, Index
from steadfit.core.scales import column_norms
from steadfit.fitting.pilot.columns import Columns
from steadfit.rows import Chunk, Rows
from steadfit.rows.chunk import concatenate

ENOUGH = 10  # rows of a level in the sample: enough to outvote its bad ones
GOLDEN = (5**0.5 - 1) / 2  # its multiples, modulo one, spread evenly over any regular pattern of rows


@dataclass(frozen=True)
class _Rarity:
    """Leverage among the discrete columns: one over the number of sampled rows that share a row's level."""

    discrete: Index
    centre: Array
    inverse: Array

    def __call__(self, X: Array) -> Array:
        return column_norms(self.inverse @ indicators(X, self.discrete, self.centre).T) ** 2


def indicators(X: Array, discrete: Index, centre: Array) -> Array:
    """A column of ones, and whether each discrete cell differs from its column's usual value."""
    A = np.ones((len(X), 1 + len(discrete)), dtype=np.float32)
    A[:, 1:] = X[:, discrete] != centre
    return A


def rare_rows(rows: Rows, X: Array, columns: Columns) -> list[Chunk]:
    """Rows to add to the sample X. Each pass draws the levels that are still thin at a higher rate."""
    discrete = np.flatnonzero(~columns.continuous)
    centre = columns.centre[discrete]
    added: list[Chunk] = []
    taken = np.empty(0, dtype=np.intp)
    gram, rate = 0.01 * np.eye(1 + len(discrete)), len(X) / rows.census.n_positive
    while len(discrete):
        A = indicators(X, discrete, centre)
        gram += A.T @ A
        inverse = lapack.dtrtri(lapack.dpotrf(gram, lower=1)[0], lower=1)[0].astype(np.float32)
        if not added and (inverse**2).sum(0).max() < 1 / ENOUGH:  # every coefficient rests on enough rows
            break
        rate *= ENOUGH
        drawn, positions, n_left = rows.map_reduce(
            partial(_draw_thin, _Rarity(discrete, centre, inverse), rate, taken)
        )
        added.append(concatenate(drawn))
        X, taken = added[-1].X, np.hstack([taken, *positions])
        if not n_left or rate > ENOUGH:
            break
    return added


def _draw_thin(
    rarity: _Rarity, rate: float, taken: Index, chunk: Chunk
) -> tuple[list[Chunk], list[Index], int]:
    """The rows drawn, their positions, and how many thin rows are left."""
    leverage = np.minimum(rarity(chunk.X), 1)
    thin = np.flatnonzero(chunk.weighted(leverage > 1 / ENOUGH))
    thin = thin[~np.isin(chunk.offset + thin, taken)]
    drawn = thin[((chunk.offset + thin) * GOLDEN + np.log(rate)) % 1 < rate * leverage[thin]]
    return [chunk.select(drawn)], [chunk.offset + drawn], len(thin) - len(drawn)
