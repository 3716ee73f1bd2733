"""Hsu and Sabato's metric median of means: least squares in each block, then the most central of the fits."""

from __future__ import annotations

import math

import numpy as np

from steadfit.core.metric_median import metric_median
from steadfit.core.status import Status
from steadfit.errors import OptionError
from steadfit.fitting.blocks import MOST_HELD, Frame, cell_moments, least_squares
from steadfit.fitting.fit import Fit
from steadfit.fitting.paper import draw_paper_sample, flat_start
from steadfit.fitting.referee import appoint_referee
from steadfit.fitting.sigma import trimmed_whitening
from steadfit.fitting.underdetermined import fit_underdetermined
from steadfit.rows import Rows, quiet_blas

ROWS_PER_COEFFICIENT = 4  # in a default block: with fewer, least squares on it is erratic
MOST_MOMENTS = 8 * MOST_HELD  # numbers (1 GB)


def default_block_count(n_rows: int, p: int) -> int:
    """The estimate is one block's fit, so blocks must stay long: at least 4 p rows, and at least sqrt N."""
    return max(
        1, min(n_rows // (ROWS_PER_COEFFICIENT * max(p, 1)), math.isqrt(n_rows), MOST_HELD // (p + 2) ** 2)
    )


def fit_metric_mom(rows: Rows, n_blocks: int | None, fit_intercept: bool, seed: int) -> Fit:
    """Distances are in the Sigma-norm. A block with fewer rows than coefficients takes its shortest fit."""
    with quiet_blas():
        sample = draw_paper_sample(rows, seed)
        if fit := fit_underdetermined(rows, sample, fit_intercept):
            return fit
        frame = Frame(trimmed_whitening(sample.X, fit_intercept), flat_start(sample, fit_intercept))
        n_blocks = n_blocks or default_block_count(rows.census.n_positive, frame.p)
        if n_blocks > (most := MOST_MOMENTS // (frame.p + 2) ** 2):
            raise OptionError(
                f'n_blocks={n_blocks} needs over 1 GB at this width. Give at most {most}, or "auto".'
            )
        moments = cell_moments(rows, frame, n_blocks, seed)
        b = metric_median(np.array([least_squares(block) for block in moments if block[-1, -1] > 0]))
        plane = frame.plane(np.nan_to_num(b))
        referee = appoint_referee(sample, frame.whitening, fit_intercept, seed)
        block_size = rows.census.n_positive / n_blocks
        mostly_clean = (1 - referee.bad_share) ** block_size > 0.5  # only then is a block's luck an excuse
        astray = referee.finds_astray(plane, block_size if mostly_clean else rows.census.n_positive)
        return referee.report(plane, Status.SCATTERED if astray else Status.CONVERGED, 1, n_blocks)
