"""Hsu and Sabato's metric median of means: least squares in each block, then the most central of the fits."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import partial

import numpy as np

from steadfit.arrays import Array, Index
from steadfit.core.metric_median import metric_median
from steadfit.core.status import Status
from steadfit.errors import OptionError
from steadfit.fitting.fit import Fit
from steadfit.fitting.paper.blocks import MOST_HELD, Frame
from steadfit.fitting.paper.referee import appoint_referee
from steadfit.fitting.paper.sigma import trimmed_whitening
from steadfit.fitting.paper.tally import block_of, stack_blocks
from steadfit.fitting.paper.unscreened import draw_paper_sample, flat_start
from steadfit.fitting.underdetermined import fit_underdetermined
from steadfit.rows import Chunk, Rows, quiet_blas

ROWS_PER_COEFFICIENT = 4  # in a default block: with fewer, least squares on it is erratic
MOST_BLOCKS = 20_000  # every pair of block fits is compared


def default_block_count(n_rows: int, p: int) -> int:
    """The estimate is one block's fit, so blocks must stay long: at least 4 p rows, and at least sqrt N."""
    return max(
        1,
        min(
            n_rows // (ROWS_PER_COEFFICIENT * max(p, 1)),
            math.isqrt(n_rows),
            MOST_BLOCKS,
            MOST_HELD // (p + 2) ** 2,
        ),
    )


def fit_metric_mom(rows: Rows, n_blocks: int | None, fit_intercept: bool, seed: int) -> Fit:
    """Distances are in the Sigma-norm. A block with fewer rows than coefficients takes its shortest fit."""
    if n_blocks and n_blocks > MOST_BLOCKS:
        raise OptionError(
            f'n_blocks={n_blocks} is too many to compare. Give at most {MOST_BLOCKS}, or "auto".'
        )
    with quiet_blas():
        sample = draw_paper_sample(rows, seed)
        if fit := fit_underdetermined(rows, sample, fit_intercept):
            return fit
        frame = Frame(trimmed_whitening(sample.X, fit_intercept), flat_start(sample, fit_intercept))
        n_blocks = n_blocks or default_block_count(rows.census.n_positive, frame.p)
        stacked = rows.map_reduce(partial(_block_rows, frame, n_blocks, seed)).stacked()
        fits = np.array([_least_squares(A) for A in stacked if A.any()])
        plane = frame.plane(np.nan_to_num(metric_median(fits)))
        referee = appoint_referee(sample, frame.whitening, fit_intercept, seed)
        block_size = rows.census.n_positive / n_blocks
        # One block's luck is an excuse only if that block can be expected to be clean.
        n_rows = block_size if referee.finds_mostly_clean(block_size) else rows.census.n_positive
        astray = referee.finds_astray(plane, n_rows, block_size)
        return referee.report(plane, Status.SCATTERED if astray else Status.CONVERGED, 1, n_blocks)


@dataclass(frozen=True)
class _BlockRows:
    """Each block's rows, shrunk to their QR factor when they pile up.

    Moments would not do: one cell of 1e9 would round away all that its block knows of the other coefficients.
    """

    n_blocks: int
    parts: tuple[tuple[Index, Array], ...]

    def __add__(self, other: _BlockRows) -> _BlockRows:
        joined, width = _BlockRows(self.n_blocks, self.parts + other.parts), self.parts[0][1].shape[1]
        if sum(len(V) for _, V in joined.parts) < 3 * self.n_blocks * width:
            return joined
        R = np.asarray(np.linalg.qr(joined.stacked(), mode="r"))
        return _BlockRows(self.n_blocks, ((np.arange(self.n_blocks).repeat(width), R.reshape(-1, width)),))

    def stacked(self) -> Array:
        block, V = map(np.concatenate, zip(*self.parts, strict=True))
        return stack_blocks(block, V, self.n_blocks)


def _block_rows(frame: Frame, n_blocks: int, seed: int, chunk: Chunk) -> _BlockRows:
    position, V = frame.rows(chunk)
    return _BlockRows(n_blocks, ((block_of(position, n_blocks, seed), V),))


def _least_squares(V: Array) -> Array:
    """From rows (z, residual, 1); NaN where they overflowed."""
    return (
        np.linalg.lstsq(V[:, :-2], V[:, -2])[0] if np.isfinite(V).all() else np.full(V.shape[1] - 2, np.nan)
    )
