"""Weighted Gram matrices in whitened coordinates, without whitening each row where that loses no digits."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from steadfit.arrays import Array
from steadfit.core.whitening import Whitening

MAX_STRETCH = 100.0  # of a column by the whitening: a Gram matrix formed before it loses four digits
MAX_SIZE = 1e50  # of a column, or of its inverse: weighted squares neither overflow nor vanish


@dataclass(frozen=True)
class Basis:
    """Coordinates c of a row, with z = to_z @ c. They are (1, x - centre), or without a centre z itself."""

    whitening: Whitening
    centre: Array | None
    to_z: Array

    def rooted(self, X: Array, weight: Array) -> Array:
        """Shape (coordinates, n): c times the root of the weights. Rows of weight zero may overflow."""
        if self.centre is None:
            C = self.whitening(X)
            C[:, weight == 0] = 0
        else:
            C = np.empty_like(X, shape=(len(X), len(self.centre) + 1)).T
            C[0] = 1
            np.subtract(X, self.centre, out=C[1:].T)
        C *= np.sqrt(weight)
        return C

    def whitened(self, gram: Array) -> Array:
        """sum w z z', from sum w c c'."""
        return np.asarray(self.to_z @ gram @ self.to_z.T)


def cheapest_basis(whitening: Whitening, X: Array) -> Basis:
    """X holds ordinary rows. Whitening a row costs twice as much as adding it to a Gram matrix."""
    centre = X.sum(0) / len(X)  # there may be no rows, of which `mean` would warn
    spread = np.sqrt(np.square(X - centre).sum(0) / len(X))
    to_z = np.c_[whitening.matrix @ centre + whitening.shift, whitening.matrix]
    mild = (np.abs(to_z) * np.r_[1, spread] < MAX_STRETCH).all()
    if mild and (np.abs(to_z) < MAX_SIZE).all() and (np.abs(centre) + spread < MAX_SIZE).all():
        return Basis(whitening, centre, to_z)
    return Basis(whitening, None, np.eye(len(to_z)))
