"""Coordinates in which the columns are orthonormal, with aliased columns left out."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack, qr

from steadfit.arrays import Array, Mask
from steadfit.core.plane import Plane

ALIASED = 1e-11  # a column with less than this share of its length left is a combination of earlier ones
WELL_POSED = 1e-4  # above this share, Cholesky's squaring of the condition number does no harm


@dataclass(frozen=True)
class Whitening:
    """z = matrix @ x + shift. With an intercept, z[0] = 1 and the other p - 1 coordinates are centred."""

    matrix: Array  # (p, d)
    shift: Array  # (p,)
    aliased: Mask  # (d,) columns that get a coefficient of zero

    def __call__(self, X: Array) -> Array:
        """Shape (p, n): one column per row of X, which makes per-row arithmetic contiguous."""
        Z = self.matrix @ X.T
        Z += self.shift[:, None]
        return Z

    def rewhitened(self, Z: Array, weight: Array) -> Whitening:
        """The whitening that makes sum w z z' the identity, given Z in this one's coordinates."""
        if not len(Z):
            return self
        rooted = Z * np.sqrt(weight)
        gram = rooted @ rooted.T
        # A direction that none of these rows informs stays finite, but very long.
        gram.flat[:: len(gram) + 1] += 1e-10 * gram.diagonal() + 1e-12 * (weight.sum() or 1)
        inverse = lapack.dtrtri(lapack.dpotrf(gram, lower=1)[0], lower=1)[0]
        return Whitening(inverse @ self.matrix, inverse @ self.shift, self.aliased)

    def plane(self, b: Array) -> Plane:
        """The function <b, z> in terms of x."""
        return Plane(b @ self.matrix, float(b @ self.shift))


def whiten(X: Array, fit_intercept: bool) -> Whitening:
    """The whitening under which the rows of X have the identity as second moment."""
    n, d = X.shape
    centre = np.ones(n) @ X / n if fit_intercept else np.zeros(d)
    centred = X - centre
    if fit_intercept:  # a second round removes the first one's rounding error, which a large offset inflates
        remainder = np.ones(n) @ centred / n
        centred -= remainder
        centre = centre + remainder
    size = np.abs(centred).max(0, initial=0)
    varies = np.flatnonzero(size > 4 * np.finfo(float).eps * np.abs(centre))
    A = (centred if len(varies) == d else centred[:, varies]) / size[varies]
    independent, inverse = _inverse_factor(A, np.abs(centre[varies]) / size[varies])
    kept = varies[independent]
    matrix = np.zeros((fit_intercept + len(kept), d))
    matrix[fit_intercept:, kept] = np.sqrt(n) * inverse.T / size[kept]
    shift = -matrix @ centre
    shift[: int(fit_intercept)] = 1
    aliased = np.ones(d, dtype=bool)
    aliased[kept] = False
    return Whitening(matrix, shift, aliased)


def _inverse_factor(A: Array, offset: Array) -> tuple[Mask, Array]:
    """Which columns are independent of those before them, and R^-1 from the QR factorisation of these."""
    gram = A.T @ A
    length = np.sqrt(gram.diagonal())
    independent = np.ones(len(gram), dtype=bool)
    if not len(gram):
        return independent, gram
    R, failed = lapack.dpotrf(gram)
    if failed or (R.diagonal() < WELL_POSED * length).any():
        R = qr(A, mode="r", check_finite=False)[0][: A.shape[1]]
        # A column far from zero was rounded at the size of its offset, and is exact only to that size.
        noise = ALIASED * length + 4 * np.finfo(float).eps * offset * np.sqrt(len(A))
        independent = _independent(R, noise)
        R = qr(R[:, independent], mode="r")[0][: independent.sum()]
    return independent, lapack.dtrtri(R)[0] if independent.any() else R


def _independent(R: Array, noise: Array) -> Mask:
    """Gram-Schmidt from left to right, so that of two equal columns the later one is aliased."""
    basis = np.empty((0, len(R)))
    independent = np.zeros(R.shape[1], dtype=bool)
    for j, column in enumerate(R.T):
        for _ in range(2):  # twice is enough for orthogonality
            column = column - (basis @ column) @ basis
        if (left := np.linalg.norm(column)) > noise[j]:
            basis, independent[j] = np.vstack([basis, column / left]), True
    return independent
