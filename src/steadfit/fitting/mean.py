"""The mean response: pilot, screen, and the paper's descent on as few blocks as the data allow."""

from __future__ import annotations

from functools import partial
from typing import NamedTuple

import numpy as np

from steadfit.arrays import Array
from steadfit.core import bisquare
from steadfit.core.s_estimate import solve
from steadfit.core.shrinkage import shrink
from steadfit.core.status import Status
from steadfit.core.whitening import Whitening
from steadfit.fitting.fit import Fit
from steadfit.fitting.options import Options
from steadfit.fitting.screen import Screen, build_screen
from steadfit.fitting.search import _Differs, sample_size, search
from steadfit.fitting.ties import commonest
from steadfit.fitting.typical import EFFICIENCY, MAX_ITER, refine
from steadfit.fitting.underdetermined import fit_underdetermined
from steadfit.rows import Chunk, Rows, draw_sample, quiet_blas

USUAL_SHARE = 0.4
SKEW_CLIP = 6.0


def fit_mean(rows: Rows, options: Options) -> Fit:
    with quiet_blas():
        sample = draw_sample(rows, sample_size(rows.n_columns), options.seed)
        if fit := fit_underdetermined(rows, sample, options.fit_intercept):
            return fit
        usual, share = commonest(sample.y)
        usual = usual if share >= USUAL_SHARE else np.nan
        start = search(rows, sample, options.fit_intercept, options.seed, usual)
        admitted = rows.where(start.gate.admits)
        judged = admitted if np.isnan(usual) else admitted.where(_Differs(usual))
        pilot = refine(judged, sample, start, EFFICIENCY, MAX_ITER)
        scale = max(pilot.scale, start.scale * start.exact)
        screen, _ = build_screen(judged, sample, start, pilot.plane, scale, usual, None)
        whitening = pilot.whitening
        c = bisquare.tuning_constant(EFFICIENCY)
        scale = max(scale, start.gate.witness.scale * start.exact)
        slope = bisquare.curvature(
            bisquare.closeness((start.admitted.y - pilot.plane(start.admitted.X)) / (c * scale))
        ).sum()
        slope /= max(screen.passes(start.admitted).sum(), 1)
        s = admitted.map_reduce(partial(_sums, screen, whitening, scale, c, max(slope, 0.2), sample.complete))
        inverse = solve(s.gram, np.eye(len(s.gram)))
        gap = inverse @ s.moment
        if np.isnan(usual) and not start.exact:
            root = np.linalg.cholesky(inverse)
            kept = shrink(
                root.T @ s.moment,
                root.T @ s.meat @ root,
                root.T @ s.spread,
                s.skew**2 / s.skew_variance,
                whitening.matrix.T @ root,
            )
            gap = root @ kept
        return Fit(
            pilot.plane + whitening.plane(scale * gap),
            pilot.scale,
            whitening,
            screen,
            Status.CONVERGED,
            pilot.n_iter,
            1,
            pilot if np.isnan(usual) else None,
        )


class _Sums(NamedTuple):
    gram: Array
    moment: Array
    spread: Array
    meat: Array
    skew: float
    skew_variance: float


def _sums(
    screen: Screen, whitening: Whitening, scale: float, c: float, slope: float, copies: bool, chunk: Chunk
) -> _Sums:
    weight = chunk.weighted(screen.passes(chunk))
    u = np.where(weight > 0, (chunk.y - screen.pilot(chunk.X)) / scale, 0)
    root = np.sqrt(weight)
    rooted = whitening.rooted(chunk.X, weight)
    gram = rooted @ rooted.T
    clipped = np.clip(u, -SKEW_CLIP, SKEW_CLIP)
    moment, spread = (np.array([u, np.abs(clipped)]) * root) @ rooted.T
    score = u * bisquare.weight(bisquare.closeness(u / c)) / slope
    rooted *= (u - score) * (1 if copies else root)
    excess = clipped - score
    return _Sums(
        gram,
        moment,
        spread,
        rooted @ rooted.T,
        weight @ excess,
        (weight * (1 if copies else weight)) @ excess**2,
    )
