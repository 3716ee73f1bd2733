"""What every pipeline returns."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Protocol

from steadfit.arrays import Array, Mask
from steadfit.core.plane import Plane
from steadfit.core.status import Status
from steadfit.core.whitening import Whitening
from steadfit.rows import Chunk


class Judge(Protocol):
    """How a fit treats any row of its table. Both methods are kernels, and ignore the row weights."""

    def outliers(self, chunk: Chunk) -> Mask:
        """The bad rows."""

    def weights(self, chunk: Chunk) -> tuple[Array, Array]:
        """w and h, where the fit solves sum w r x = 0 and sum h x x' is that equation's derivative.

        For the mean both are 1 on kept rows and 0 elsewhere. For the typical response they are the
        bisquare's psi(r) / r and psi'(r). Where w is 0, r and x may be large enough to overflow.
        """


@dataclass(frozen=True)
class Fit:
    plane: Plane
    scale: float  # a robust standard deviation of the residuals
    whitening: Whitening  # from the ordinary rows, so |z| is a robust distance; it names the aliased columns
    judge: Judge
    status: Status
    n_iter: int
    n_blocks: int = 1
    pilot: Fit | None = None  # the typical fit behind a mean fit, where there is one
    shrinkage: Plane | None = None  # how far a mean fit was drawn from least squares toward its pilot
