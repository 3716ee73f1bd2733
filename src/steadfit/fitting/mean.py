"""The mean response: pilot, screen, and the paper's descent on as few blocks as the data allow."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from steadfit.core.status import Status
from steadfit.fitting.fit import Fit
from steadfit.fitting.least_squares import least_squares_gap
from steadfit.fitting.options import Options
from steadfit.fitting.paper.descent import descend_from
from steadfit.fitting.paper.sigma import known_whitening
from steadfit.fitting.pilot.search import EFFICIENCY, Start, search
from steadfit.fitting.sampling import sample_size
from steadfit.fitting.screen import Screen, build_screen
from steadfit.fitting.ties import differs, usual_response
from steadfit.fitting.typical import MAX_ITER, BisquareJudge, refine
from steadfit.fitting.underdetermined import fit_underdetermined
from steadfit.rows import Rows, Sample, draw_sample, quiet_blas

BLOCKS_PER_BAD_ROW = 3  # as in Theorem 1: most blocks are then clean
BOUND_SLACK = 0.005  # the share of clean rows that may be set aside beside the bad ones, without remark


@dataclass(frozen=True)
class Screened:
    """A table after the pilot and the screen."""

    admitted: Rows  # with weight zero where the gate refuses; `screen.passes` then marks the kept rows
    screen: Screen
    n_dominant: int
    start: Start
    pilot: Fit


def fit_mean(rows: Rows, options: Options) -> Fit:
    """The least-squares plane of the clean population."""
    with quiet_blas():
        sample = draw_sample(rows, sample_size(rows.n_columns), options.seed)
        if fit := fit_underdetermined(rows, sample, options.fit_intercept):
            return fit
        screened = screen_rows(rows, sample, options)
        screen, pilot = screened.screen, screened.pilot
        n_blocks = options.n_blocks or _fewest_blocks(screened.n_dominant, options, rows.census.n_positive)
        typical = pilot if np.isnan(screen.usual) else None
        fit = Fit(pilot.plane, pilot.scale, pilot.whitening, screen, Status.CONVERGED, 1, n_blocks, typical)
        fit = _solve(fit, screened, sample, options) if n_blocks == 1 else _descend(fit, screened, options)
        if options.contamination is not None and fit.status is Status.CONVERGED:
            set_aside = 1 - screened.admitted.where(screen.passes).total_weight / rows.total_weight
            if set_aside > options.contamination + BOUND_SLACK:
                return replace(fit, status=Status.UNDERSTATED)
        return fit


def screen_rows(rows: Rows, sample: Sample, options: Options) -> Screened:
    """Fit the pilot and choose the rows. A mostly-constant response's rare events judge each other."""
    usual = usual_response(sample.y)
    start = search(rows, sample, options.fit_intercept, options.seed, usual)
    admitted = rows.where(start.gate.admits)
    judged = admitted if np.isnan(usual) else admitted.where(partial(differs, usual))
    pilot = refine(judged, sample, start, EFFICIENCY, MAX_ITER)
    allowance = None
    if options.contamination is not None:
        allowance = admitted.total_weight - (1 - options.contamination) * rows.total_weight
    scale = max(pilot.scale, start.gate.witness.scale)
    screen, n_dominant = build_screen(rows, sample, start, pilot.plane, scale, usual, allowance)
    return Screened(admitted, screen, n_dominant, start, pilot)


def _fewest_blocks(n_dominant: int, options: Options, n_rows: int) -> int:
    if not n_dominant:
        return 1
    enough = max(BLOCKS_PER_BAD_ROW * n_dominant, math.ceil(-math.log(options.failure_probability)))
    return min(enough, n_rows)


def _solve(fit: Fit, screened: Screened, sample: Sample, options: Options) -> Fit:
    """On one block the descent ends at least squares, whatever Sigma is."""
    judge, start = screened.pilot.judge, screened.start
    assert isinstance(judge, BisquareJudge)
    gap, kept = least_squares_gap(
        screened.admitted,
        screened.screen,
        judge,
        fit.whitening,
        start.admitted,
        sample.complete,
        options.fit_intercept,
    )
    if fit.pilot is None or start.exact or screened.screen.noisy or options.n_blocks == 1:
        kept = gap
    plane, shrinkage = fit.plane + fit.whitening.plane(kept), fit.whitening.plane(kept - gap)
    return replace(fit, plane=plane, shrinkage=shrinkage)


def _descend(fit: Fit, screened: Screened, options: Options) -> Fit:
    whitening = fit.whitening
    if options.covariance is not None:
        whitening = known_whitening(options.covariance, screened.start.admitted.X, options.fit_intercept)
    descent = descend_from(
        screened.admitted, fit.plane, whitening, screened.screen.passes, fit.n_blocks, options
    )
    return replace(fit, plane=descent.plane, status=descent.status, n_iter=descent.n_iter)
