"""Which cell of a bad row is wrong: the one whose correction would leave the most ordinary row.

A row is a point v: its whitened inputs, then its standardised residual. Changing one cell moves v within a
subspace, so what no value of that cell can explain is the length of v outside it.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.linalg import orth
from scipy.special import chdtri

from steadfit.arrays import Array, Index
from steadfit.fitting.fit import Fit
from steadfit.rows import Chunk

RESPONSE = -1  # in place of an input's number
LARGEST = 1e120  # cells are capped here, so that squared lengths are finite
DOUBT = 9.0  # by how much of |v|^2 an input must beat the response, which can explain any residual
RARE = 1e-4  # normal rows that are called far
EXACT = 1e-9  # of the plane's own spread: stands in for a scale of zero


class Verdicts(NamedTuple):
    """One entry per row."""

    culprit: Index  # the input at fault, or RESPONSE
    several: Array  # whether the row would still be far once that cell is corrected
    value: Array  # of the culprit's first column
    suggested: Array  # the value that would suit the rest of the row, or NaN


@dataclass(frozen=True)
class Geometry:
    fit: Fit
    unit: float  # of residuals
    measured: Array  # (p, k): an orthonormal basis of the directions in which measured inputs move z
    inputs: tuple[tuple[int, ...], ...]  # the columns of X that depend on each input

    @property
    def far(self) -> float:
        """The distance that few ordinary rows exceed."""
        return float(np.sqrt(chdtri(max(self.measured.shape[1], 1), RARE)))

    def locate(self, chunk: Chunk) -> tuple[Array, Array]:
        """Each row's standardised residual, and its measured inputs' robust distance given its levels."""
        chunk = _capped(chunk)
        whitening = self.fit.whitening
        along = replace(
            whitening, matrix=self.measured.T @ whitening.matrix, shift=whitening.shift @ self.measured
        )
        return (chunk.y - self.fit.plane(chunk.X)) / self.unit, np.linalg.norm(along(chunk.X), axis=0)

    def blame(self, chunk: Chunk) -> Verdicts:
        capped, n = _capped(chunk), len(chunk)
        V = np.vstack([self.fit.whitening(capped.X), self.locate(capped)[0]])
        moves = np.vstack([self.fit.whitening.matrix, -self.fit.plane.coef / self.unit])
        left = np.einsum("ij,ij->j", V[:-1], V[:-1])
        cost, culprit = left.copy(), np.full(n, RESPONSE)
        value, suggested = chunk.y.copy(), np.full(n, np.nan)
        for k, columns in enumerate(self.inputs):
            basis = _basis(moves[:, columns])
            rest = V - basis @ (basis.T @ V)
            unexplained = np.einsum("ij,ij->j", rest, rest)
            # Each further column is one more free number, which explains something by chance.
            better = (total := unexplained + DOUBT + 2 * (basis.shape[1] - 1)) < cost
            if basis.size and better.any():
                cost[better], left[better], culprit[better] = total[better], unexplained[better], k
                value[better] = chunk.X[better, columns[0]]
                suggested[better] = self._suggest(chunk.select(better), moves, columns)
        return Verdicts(culprit, left > 4 * chdtri(len(V), RARE), value, suggested)

    def _suggest(self, chunk: Chunk, moves: Array, columns: tuple[int, ...]) -> Array:
        if len(columns) > 1:
            return np.full(len(chunk), np.nan)
        X, move = chunk.X.copy(), moves[:, columns[0]]
        X[:, columns[0]] = 0  # starting from the gross value would lose every digit
        V = np.vstack([self.fit.whitening(X), (chunk.y - self.fit.plane(X)) / self.unit])
        return np.asarray(-(move @ V) / (move @ move))


def geometry(fit: Fit, noise: float, inputs: Sequence[Sequence[int]]) -> Geometry:
    """`noise` is the size of an ordinary residual."""
    matrix = fit.whitening.matrix
    spread = np.abs(fit.plane.coef / np.where(fit.whitening.aliased, np.inf, np.hypot.reduce(matrix, axis=0)))
    unit = float(np.fmax(noise, EXACT * spread.max(initial=0))) or 1.0
    measured = _basis(matrix[:, sorted({j for columns in inputs for j in columns})])
    return Geometry(fit, unit, measured, tuple(map(tuple, inputs)))


def _basis(directions: Array) -> Array:
    size = np.abs(directions).max(0, initial=0)
    directions = directions[:, size > 0] / size[size > 0]
    return np.asarray(orth(directions)) if directions.size else directions


def _capped(chunk: Chunk) -> Chunk:
    return replace(chunk, X=np.clip(chunk.X, -LARGEST, LARGEST), y=np.clip(chunk.y, -LARGEST, LARGEST))
