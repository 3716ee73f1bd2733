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
from steadfit.fitting.pilot.codes import NINES
from steadfit.rows import Chunk

RESPONSE = -1  # in place of an input's number
LARGEST = 1e120  # cells are capped here, so that squared lengths are finite
DOUBT = 9.0  # by how much of |v|^2 an input must beat the response, which can explain any residual
CODE = 25.0  # the head start of a cell that reads like -999
RARE = 1e-4  # the share of normal rows that are called far
SEVERAL = 4.0  # a corrected row is still wrong if it is twice as far as those, so this much in squares
EXACT = 1e-6  # of the plane's own spread: stands in for a scale of zero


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
    inputs: Sequence[Sequence[int]]  # the columns of X that depend on each input
    bases: Sequence[Array]  # orthonormal, of the subspace in which each input moves v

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
        V = self._points(_capped(chunk))
        left = _squares(V[:-1])  # by a corrected response
        culprit, value, suggested = np.full(len(chunk), RESPONSE), chunk.y.copy(), np.full(len(chunk), np.nan)
        if self.inputs and len(chunk):
            # Each further column is one more free number, which explains something by chance.
            coded = CODE * np.isin(chunk.X[:, [columns[0] for columns in self.inputs]].T, NINES)
            gains = coded + [_squares(basis.T @ V) - 2 * basis.shape[1] for basis in self.bases]
            suspect = np.argmax(gains, axis=0)
            for k in np.unique(suspect):
                rows, basis, (first, *others) = np.flatnonzero(suspect == k), self.bases[k], self.inputs[k]
                rest = _squares(V[:, rows] - basis @ (basis.T @ V[:, rows]))
                guilty = rest + DOUBT + 2 * len(others) < left[rows] + coded[k, rows]
                rows = rows[guilty]
                culprit[rows], left[rows], value[rows] = k, rest[guilty], chunk.X[rows, first]
                suggested[rows] = np.nan if others else self._suggest(chunk.select(rows), first)
        return Verdicts(culprit, left > SEVERAL * chdtri(len(V), RARE), value, suggested)

    def _points(self, chunk: Chunk) -> Array:
        return np.vstack([self.fit.whitening(chunk.X), (chunk.y - self.fit.plane(chunk.X)) / self.unit])

    def _suggest(self, chunk: Chunk, column: int) -> Array:
        X, move = chunk.X.copy(), _moves(self.fit, self.unit)[:, column]
        X[:, column] = 0  # starting from the gross value would lose every digit
        return np.asarray(-(move @ self._points(replace(chunk, X=X))) / (move @ move))


def geometry(fit: Fit, scale: float, inputs: Sequence[Sequence[int]]) -> Geometry:
    """`scale` is the size of an ordinary residual."""
    matrix = fit.whitening.matrix
    spread = np.abs(fit.plane.coef / np.where(fit.whitening.aliased, np.inf, np.hypot.reduce(matrix, axis=0)))
    unit = float(np.fmax(scale, EXACT * np.nanmax(spread, initial=0))) or 1.0
    measured = _basis(matrix[:, sorted({j for columns in inputs for j in columns})])
    moves = _moves(fit, unit)
    return Geometry(fit, unit, measured, inputs, [_basis(moves[:, columns]) for columns in inputs])


def _moves(fit: Fit, unit: float) -> Array:
    """How v changes with each column of X."""
    return np.vstack([fit.whitening.matrix, -fit.plane.coef / unit])


def _squares(V: Array) -> Array:
    return np.asarray(np.einsum("ij,ij->j", V, V))


def _basis(directions: Array) -> Array:
    size = np.abs(directions).max(0, initial=0)
    directions = directions[:, size > 0] / size[size > 0]
    return np.asarray(orth(directions)) if directions.size else directions


def _capped(chunk: Chunk) -> Chunk:
    return replace(chunk, X=np.clip(chunk.X, -LARGEST, LARGEST), y=np.clip(chunk.y, -LARGEST, LARGEST))
