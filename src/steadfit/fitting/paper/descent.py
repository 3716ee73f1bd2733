"""The paper's descent on a table."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from steadfit.arrays import Mask
from steadfit.core.descent import Descent, practical_descent, theory_descent
from steadfit.core.plane import Plane
from steadfit.core.status import Status
from steadfit.core.whitening import Whitening
from steadfit.fitting.options import Options
from steadfit.fitting.paper.blocks import Frame, cell_moments, least_squares, make_blocks
from steadfit.rows import Rows, quiet_blas
from steadfit.rows.base import Kernel


@dataclass(frozen=True)
class Descended:
    plane: Plane
    n_iter: int
    status: Status
    n_blocks: int
    median_length: float  # of the last block vectors, in units of the response


def descend_from(
    rows: Rows, start: Plane, whitening: Whitening, keep: Kernel[Mask] | None, n_blocks: int, options: Options
) -> Descended:
    """Descend from `start` on the rows that `keep` marks, or on all. `whitening` stands for Sigma^(-1/2).

    With one block the descent would end at least squares, so that is solved for directly, in one pass.
    """
    frame = Frame(whitening, start)
    with quiet_blas():
        rows = rows if keep is None else rows.where(keep)
        if not frame.p:
            descent = Descent(np.zeros(0), 1, Status.CONVERGED, 0.0)
        elif n_blocks == 1:
            descent = _solve(rows, frame)
        else:
            descend = theory_descent if options.schedule == "theory" else practical_descent
            blocks = make_blocks(rows, frame, n_blocks, options.seed)
            descent = descend(blocks, frame.p, options.max_iter, options.seed)
        return Descended(
            frame.plane(descent.b), descent.n_iter, descent.status, n_blocks, descent.median_length
        )


def _solve(rows: Rows, frame: Frame) -> Descent:
    b = least_squares(cell_moments(rows, frame, 1, seed=0)[0])
    if np.isfinite(b).all():
        return Descent(b, 1, Status.CONVERGED, 0.0)
    return Descent(np.zeros(frame.p), 1, Status.OVERWHELMED, np.inf)
