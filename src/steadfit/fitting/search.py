"""The search on a bounded sample for the plane that the majority follows.

Fit the ordinary rows alone, let the unusual ones return if they agree, and fit again.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from steadfit.arrays import Array
from steadfit.core import bisquare
from steadfit.core.clusters import Filtered
from steadfit.core.humps import first_valley, histogram
from steadfit.core.plane import Plane
from steadfit.core.s_estimate import bisquare_step, s_estimate, s_steps
from steadfit.core.scales import median, residual_scale
from steadfit.core.whitening import Whitening, whiten
from steadfit.fitting.columns import Columns, has_gross_cell
from steadfit.fitting.filter import filter_inputs
from steadfit.fitting.gate import Gate, Witness, allowed_error, build_gate
from steadfit.fitting.sampling import topped_up
from steadfit.fitting.ties import spread_beside_ties
from steadfit.rows import Chunk, Rows, Sample

EFFICIENCY = 0.95
MIN_REACH = 3.0  # scales: a bisquare that ends here is still 77% efficient
FAR_HUMP = 4.0  # scales: a nearer hump is within the M-step's reach by design, and stays so
MIN_SAMPLED_CLUSTER = 8  # rows: whether a sample shows a smaller one is luck, which must not decide the fit
WITNESS_STEPS = 2  # M-steps that take the witness from the S-estimate's 29% efficiency to nearly all of it
ROUNDING = 256 * np.finfo(float).eps  # residuals below this share of the terms' size are zero
MAX_RESPONSE = 1e30  # scales: larger responses are all alike to the search, and their squares stay finite


@dataclass(frozen=True)
class Start:
    plane: Plane
    scale: float  # of the S-estimate; at least the rounding error
    exact: bool  # whether the scale is that rounding error
    valley: float  # the residual past which a second hump begins, or infinity
    gate: Gate
    whitening: Whitening
    admitted: Chunk  # the rows of the sample that the plane was fitted to


def tuning(efficiency: float, scale: float, valley: float) -> float:
    """The M-step's constant. Bad rows inflate the scale, so it stops short of them: else they pull it over."""
    return min(bisquare.tuning_constant(efficiency), max(MIN_REACH, valley / scale))


def _valley(size: Array, evidence: float) -> float:
    cut = float(first_valley(histogram(size[None]) * evidence, 2.0)[0])
    behind = size[size > cut]
    return cut if len(behind) and median(behind) > FAR_HUMP else np.inf


def search(rows: Rows, sample: Sample, fit_intercept: bool, seed: int, usual: float = np.nan) -> Start:
    """Rows with the `usual` response count toward the shape of the inputs, but not toward the plane."""
    table, columns, evidence = topped_up(rows, sample, usual, seed)
    found, columns = filter_inputs(table, columns, evidence)
    gross = has_gross_cell(table.X, columns)
    fewest = 0 if sample.complete else MIN_SAMPLED_CLUSTER
    clusters = [
        cluster for cluster in found.clusters if (np.abs(cluster(table.X[~gross])) > 1).sum() >= fewest
    ]
    found = Filtered(found.core & ~gross, clusters)
    whitening = whiten(table.X[~gross] if gross.any() else table.X, fit_intercept)
    if not (judged := table.y != usual).all() and (judged & found.core).any():
        table, found = table.select(judged), replace(found, core=found.core[judged])
    return _fit(table, found, columns, whitening, fit_intercept, evidence, seed)


def _fit(
    table: Chunk,
    found: Filtered,
    columns: Columns,
    whitening: Whitening,
    fit_intercept: bool,
    evidence: float,
    seed: int,
) -> Start:
    level = Plane(np.zeros(len(columns.centre)), float(median(table.y)) * fit_intercept)
    unit = float(residual_scale(table.y - level.intercept))
    y = np.clip(table.y - level.intercept, -MAX_RESPONSE * (unit or 1), MAX_RESPONSE * (unit or 1))
    Z, core = whitening(table.X), found.core
    Zc, yc, n_parameters = Z.compress(core, axis=1), y[core], len(Z) / evidence
    floor = ROUNDING * (abs(level.intercept) + unit) + 1e-300
    sloped = unit > 0 and len(yc) > n_parameters > 0
    b, scale = s_estimate(Zc, yc, n_parameters, floor, seed) if sloped else (np.zeros(len(Z)), unit)
    floor += ROUNDING * np.abs(whitening.plane(b).coef) @ (np.abs(columns.centre) + 4 * columns.scale)
    scale = max(scale, floor)

    r = yc - b @ Zc
    spread = max(scale, spread_beside_ties(yc, r, scale)) / (1 - min(n_parameters / len(yc), 0.9) ** 2)
    valley = spread * _valley(np.abs(r) / spread, evidence)
    reach = spread * tuning(EFFICIENCY, spread, valley)
    b_witness = b
    for _ in range(WITNESS_STEPS * sloped):
        b_witness = b_witness + bisquare_step(Zc, yc - b_witness @ Zc, reach)
    precision = whitening.rewhitened(
        Zc, evidence * bisquare.weight(bisquare.closeness((yc - b_witness @ Zc) / reach))
    )
    witness = Witness(
        level + whitening.plane(b_witness), spread, precision, allowed_error(evidence * len(yc) - len(Z))
    )
    gate = build_gate(table, has_gross_cell(table.X, columns), found.clusters, witness, columns, evidence)

    admitted = gate.admits(table)
    Za, ya, returning = Z.compress(admitted, axis=1), y[admitted], admitted & ~core
    if sloped and (admitted != core).any():
        doubt = np.zeros(len(y))
        doubt[returning] = witness.doubt(table.X[returning])
        b = b + bisquare_step(
            Za, ya - b @ Za, bisquare.HALF_BREAKDOWN * scale * np.hypot(1, 4 * doubt[admitted])
        )
        b, scales = s_steps(Za, ya, b, n_parameters, floor)
        scale = float(scales)
    exact = scale <= floor
    scale /= 1 - min(n_parameters / max(len(ya), 1), 0.9) ** 2
    fitting: Array = 1.0 * (np.abs(ya - b @ Za) <= reach)
    ordinary = whitening.rewhitened(Za, fitting / max(fitting.sum(), 1))
    return Start(level + whitening.plane(b), scale, exact, valley, gate, ordinary, table.select(admitted))
