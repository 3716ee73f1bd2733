"""The mean response: pilot, screen, and the paper's descent on as few blocks as the data allow."""

from __future__ import annotations

import math
from dataclasses import replace
from functools import partial

import numpy as np

from steadfit.core.status import Status
from steadfit.fitting.descent import descend_from
from steadfit.fitting.fit import Fit
from steadfit.fitting.least_squares import least_squares_gap
from steadfit.fitting.options import Options
from steadfit.fitting.sampling import sample_size
from steadfit.fitting.screen import build_screen
from steadfit.fitting.search import EFFICIENCY, search
from steadfit.fitting.ties import differs, usual_response
from steadfit.fitting.typical import MAX_ITER, BisquareJudge, refine
from steadfit.fitting.underdetermined import fit_underdetermined
from steadfit.rows import Rows, draw_sample, quiet_blas

BLOCKS_PER_BAD_ROW = 3  # as in Theorem 1: most blocks are then clean


def fit_mean(rows: Rows, options: Options) -> Fit:
    """The least-squares plane of the clean population."""
    with quiet_blas():
        sample = draw_sample(rows, sample_size(rows.n_columns), options.seed)
        if fit := fit_underdetermined(rows, sample, options.fit_intercept):
            return fit
        # The rare events of a mostly-constant response are judged among themselves.
        usual = usual_response(sample.y)
        start = search(rows, sample, options.fit_intercept, options.seed, usual)
        admitted = rows.where(start.gate.admits)
        judged = admitted if np.isnan(usual) else admitted.where(partial(differs, usual))
        pilot = refine(judged, sample, start, EFFICIENCY, MAX_ITER)
        assert isinstance(pilot.judge, BisquareJudge)

        scale = max(pilot.judge.scale, start.gate.witness.scale)
        allowance = None
        if options.contamination is not None:
            allowance = options.contamination * rows.census.weight - (
                rows.census.weight - admitted.census.weight
            )
        screen, n_dominant = build_screen(rows, sample, start.gate, pilot.plane, scale, usual, allowance)

        blocks = options.n_blocks or _fewest_blocks(
            n_dominant, options.failure_probability, rows.census.n_positive
        )
        typical = pilot if np.isnan(usual) else None
        fit = Fit(pilot.plane, pilot.scale, pilot.whitening, screen, Status.CONVERGED, 1, blocks, typical)
        if blocks > 1:
            descent = descend_from(admitted, pilot.plane, pilot.whitening, screen.passes, blocks, options)
            return replace(fit, plane=descent.plane, status=descent.status, n_iter=descent.n_iter)
        gap, share = least_squares_gap(
            admitted, screen, pilot.judge, pilot.whitening, start.admitted, sample.complete
        )
        if typical is None or start.exact:
            share = 1.0
        return replace(fit, plane=pilot.plane + pilot.whitening.plane(share * gap))


def _fewest_blocks(n_dominant: int, failure_probability: float, n_rows: int) -> int:
    if not n_dominant:
        return 1
    return min(n_rows, max(BLOCKS_PER_BAD_ROW * n_dominant, math.ceil(-math.log(failure_probability))))
