"""Least squares from additive summaries, accurate although some rows lie 1e9 from the rest."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.linalg import solve_triangular

from steadfit.arrays import Array

FAR = 1e6  # squared whitened length past which a row would drown the others' digits in a Gram matrix
RIDGE = 1e-13  # of the trace: keeps a direction without rows solvable, and is lost in rounding elsewhere


def triangle(rows: Array) -> Array:
    """The upper triangular matrix with the same Gram matrix."""
    return np.asarray(np.linalg.qr(rows, mode="r"))


@dataclass(frozen=True)
class Stack:
    """Rows that matter only through their Gram matrix, which a QR factor has too."""

    rows: Array

    def __add__(self, other: Stack) -> Stack:
        rows = np.vstack([self.rows, other.rows])
        return Stack(triangle(rows) if len(rows) > 2 * rows.shape[1] else rows)


class Normal(NamedTuple):
    """The normal equations of the near rows, and the far rows themselves with r as their last column."""

    gram: Array
    cross: Array
    far: Stack


class Solution(NamedTuple):
    step: Array
    inverse_root: Array  # S, with S G S' = I for the Gram matrix G
    blind: Array  # in the coordinates S z, the projection on the directions that no row informs


def normal_equations(Z: Array, r: Array, weight: Array) -> Normal:
    """For regressing r on the columns of Z, shape (p, n). Z is overwritten."""
    root = np.sqrt(weight)
    Z *= root
    r = r * root
    far = np.flatnonzero(~(np.einsum("ij,ij->j", Z, Z) <= FAR * weight) | (weight == 0))
    heavy = far[weight[far] > 0]
    stack = Stack(np.c_[Z[:, heavy].T, r[heavy]])
    Z[:, far], r[far] = 0, 0
    return Normal(Z @ Z.T, Z @ r, stack)


def solve(normal: Normal) -> Solution:
    p = len(normal.gram)
    ridge = RIDGE * (normal.gram.trace() or 1.0)
    R = np.linalg.cholesky(normal.gram + ridge * np.eye(p)).T
    target = solve_triangular(R, normal.cross, trans="T", check_finite=False)
    if len(normal.far.rows):
        joint = triangle(np.vstack([normal.far.rows, np.c_[R, target]]))
        R, target = joint[:p, :p], joint[:p, p]
    inverse = np.linalg.inv(R) if np.isfinite(R).all() else np.full((p, p), np.nan)
    return Solution(inverse @ target, inverse.T, ridge * inverse.T @ inverse)
