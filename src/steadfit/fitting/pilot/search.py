"""The search on a bounded sample for the plane that the majority follows.

Fit the ordinary rows alone, let the unusual ones return if they agree, and fit again.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from steadfit.arrays import Array, Mask
from steadfit.core import bisquare
from steadfit.core.humps import histogram
from steadfit.core.plane import Plane
from steadfit.core.s_estimate import bisquare_step, s_estimate, s_steps
from steadfit.core.scales import median, residual_scale
from steadfit.core.whitening import Whitening, whiten
from steadfit.fitting.pilot.columns import Columns, has_gross_cell, with_bounds
from steadfit.fitting.pilot.filter import filter_inputs
from steadfit.fitting.pilot.gate import Gate, Witness, allowed_error, build_gate
from steadfit.fitting.pilot.leverage import measure_leverage
from steadfit.fitting.pilot.m_step import short_of_hump
from steadfit.fitting.sampling import topped_up
from steadfit.fitting.ties import resolution, spread_beside_ties
from steadfit.rows import Chunk, Rows, Sample

EFFICIENCY = 0.95
MIN_SAMPLED_CLUSTER = 8  # rows: whether a sample shows a smaller one is luck, which must not decide the fit
WITNESS_STEPS = 2  # M-steps that take the witness from the S-estimate's 29% efficiency to nearly all of it
S_DOUBT = 4.0  # on their first step, returning rows get this many times the witness's standard error
LOST_LEVEL = 1e-4  # the weight of rejected rows in the whitening, for a level that has no others
ROUNDING = 256 * np.finfo(float).eps  # residuals below this share of the terms' size are zero
MAX_RESPONSE = 1e30  # scales: larger responses are all alike to the search, and their squares stay finite


@dataclass(frozen=True)
class Start:
    plane: Plane
    scale: float  # of the S-estimate; at least the rounding error
    exact: bool  # whether the scale is that rounding error
    step: float  # the resolution of the response
    sizes: Array  # the histogram of |residual| / scale, in independent rows
    gate: Gate
    whitening: Whitening
    admitted: Chunk  # the rows of the sample that the plane was fitted to


@dataclass(frozen=True)
class _Problem:
    """The sample in whitened coordinates, with the response centred."""

    Z: Array
    y: Array
    whitening: Whitening
    centre: float
    evidence: float  # the independent rows that each row is worth

    @property
    def n_parameters(self) -> float:
        return len(self.Z) / self.evidence

    def select(self, rows: Mask) -> _Problem:
        if rows.all():
            return self
        return _Problem(
            self.Z.compress(rows, axis=1), self.y[rows], self.whitening, self.centre, self.evidence
        )

    def residuals(self, b: Array) -> Array:
        return np.asarray(self.y - np.dot(b, self.Z))

    def plane(self, b: Array) -> Plane:
        plane = self.whitening.plane(b)
        return Plane(plane.coef, plane.intercept + self.centre)

    def unbiased(self, scale: float) -> float:
        """With few rows per coefficient, the smallest scale is far too small even after counting n - p."""
        return scale / (1 - min(self.n_parameters / max(len(self.y), 1), 0.9) ** 2)

    def sizes(self, r: Array, scale: float) -> Array:
        return np.asarray(histogram(np.abs(r)[None] / scale)[0] * self.evidence)


def search(rows: Rows, sample: Sample, fit_intercept: bool, seed: int, usual: float = np.nan) -> Start:
    """Rows with the `usual` response count toward the shape of the inputs, but not toward the plane."""
    table, columns, evidence = topped_up(rows, sample, usual, seed)
    columns = with_bounds(columns, rows.bounded)
    gross = has_gross_cell(table.X, columns)
    found = filter_inputs(table.X, gross, columns, evidence)
    X = table.X[~gross] if gross.any() else table.X
    whitening = whiten(X, fit_intercept)
    leverage = measure_leverage(X, columns, whitening, evidence)
    fewest = 0 if sample.complete else MIN_SAMPLED_CLUSTER
    found = replace(found, clusters=[c for c in found.clusters if (np.abs(c(X)) > 1).sum() >= fewest])
    del X
    far = gross | leverage.breaks_relation(table.X)
    core = found.core & ~far
    step = resolution(table.y)
    if not (judged := table.y != usual).all() and (judged & core).any():
        table, far, core = table.select(judged), far[judged], core[judged]

    centre = float(median(table.y)) * fit_intercept
    spread = float(residual_scale(table.y - centre))
    y = np.clip(table.y - centre, -MAX_RESPONSE * (spread or 1), MAX_RESPONSE * (spread or 1))
    problem = _Problem(whitening(table.X), y, whitening, centre, evidence)
    ordinary = problem.select(core)
    sloped = spread > 0 and len(ordinary.y) > problem.n_parameters > 0
    b: Array = np.zeros(len(problem.Z))
    scale = spread
    if sloped:
        b, scale = s_estimate(
            ordinary.Z, ordinary.y, problem.n_parameters, _floor(problem, b, spread, columns), seed
        )
    floor = _floor(problem, b, spread, columns)
    scale = max(scale, floor)
    beside_ties = spread_beside_ties(ordinary.y, ordinary.residuals(b), scale, scale <= floor, step)
    witness = _witness(ordinary, b, max(scale, beside_ties), WITNESS_STEPS * sloped)
    gate = build_gate(table, far, found, witness, columns, leverage, evidence)

    admitted = gate.admits(table)
    problem, table, returning = problem.select(admitted), table.select(admitted), ~core[admitted]
    if sloped and (admitted != core).any():
        reach = np.full(len(table), bisquare.HALF_BREAKDOWN * scale)
        reach[returning] *= np.hypot(1, S_DOUBT * witness.doubt(table.X[returning]))
        b = b + bisquare_step(problem.Z, problem.residuals(b), reach)
        b, scales = s_steps(problem.Z, problem.y, b, problem.n_parameters, floor)
        scale = float(scales)
    r, exact, scale = problem.residuals(b), scale <= floor, problem.unbiased(scale)
    fitting = np.abs(r) <= bisquare.tuning_constant(EFFICIENCY) * max(scale, witness.scale)
    whitening = whitening.rewhitened(problem.Z, (fitting + LOST_LEVEL) / max(fitting.sum(), 1))
    return Start(problem.plane(b), scale, exact, step, problem.sizes(r, scale), gate, whitening, table)


def _floor(problem: _Problem, b: Array, spread: float, columns: Columns) -> float:
    """The rounding error of a residual."""
    terms = np.abs(problem.plane(b).coef) @ (np.abs(columns.centre) + 4 * columns.scale)
    return float(ROUNDING * (abs(problem.centre) + spread + terms) + 1e-300)


def _witness(ordinary: _Problem, b: Array, scale: float, steps: int) -> Witness:
    """An efficient fit of the ordinary rows, from their S-estimate."""
    r = ordinary.residuals(b)
    scale = ordinary.unbiased(scale)
    reach = scale * short_of_hump(bisquare.tuning_constant(EFFICIENCY), ordinary.sizes(r, scale))
    for _ in range(steps):
        b = b + bisquare_step(ordinary.Z, r, reach)
        r = ordinary.residuals(b)
    weight = ordinary.evidence * bisquare.weight(bisquare.closeness(r / reach))
    dof = ordinary.evidence * len(r) - len(b)
    return Witness(
        ordinary.plane(b), scale, ordinary.whitening.rewhitened(ordinary.Z, weight), allowed_error(dof)
    )
