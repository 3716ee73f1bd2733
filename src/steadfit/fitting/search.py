"""The search on a bounded sample: standardise, filter, and find the plane that the majority follows."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from steadfit.arrays import Array, Mask
from steadfit.core import bisquare
from steadfit.core.clusters import find_clusters
from steadfit.core.plane import Plane
from steadfit.core.s_estimate import s_estimate, s_steps, weighted_step
from steadfit.core.scales import median, residual_scale
from steadfit.core.whitening import Whitening, whiten
from steadfit.fitting.columns import Columns, describe_columns, has_gross_cell
from steadfit.fitting.gate import AGREES, Gate, Witness, build_gate
from steadfit.fitting.rare import rare_rows
from steadfit.fitting.ties import commonest, spread_beside_ties
from steadfit.rows import Chunk, Rows, Sample, draw_sample

MIN_SAMPLE = 2000
ROWS_PER_COLUMN = 25  # the filter needs about this many to see a cluster
MAX_SAMPLE_CELLS = 6e6  # 50 MB, unless that leaves fewer than MIN_ROWS_PER_COLUMN
MIN_ROWS_PER_COLUMN = 5
ROUNDING = 256 * np.finfo(float).eps  # residuals below this share of the terms' size are zero
MAX_RESPONSE = 1e30  # scales: larger responses are all alike to the search, and their squares stay finite


@dataclass(frozen=True)
class Start:
    plane: Plane
    scale: float  # of the S-estimate; at least the rounding error
    exact: bool  # whether the scale is that rounding error
    gate: Gate
    whitening: Whitening
    admitted: Chunk  # the rows of the sample that the plane was fitted to


def sample_size(n_columns: int) -> int:
    affordable = max(MIN_ROWS_PER_COLUMN * n_columns, int(MAX_SAMPLE_CELLS / max(n_columns, 1)))
    return max(MIN_SAMPLE, min(ROWS_PER_COLUMN * n_columns, affordable))


def search(rows: Rows, sample: Sample, fit_intercept: bool, seed: int, skipped: float = np.nan) -> Start:
    """Rows whose response is `skipped` count toward the shape of the inputs, but not toward the plane."""
    X, y, evidence = sample.X, sample.y, sample.evidence / len(sample.y)
    columns = describe_columns(X, evidence)
    if not sample.complete:
        extra: list[Chunk | Sample] = [*rare_rows(rows, X, columns)]
        if (y == skipped).any() and (others := rows.where(_Differs(skipped))).map_reduce(_total_weight):
            more = draw_sample(others, len(y), seed)
            X, y, extra = X[y == skipped], y[y == skipped], [*extra, more]
            evidence = min(evidence, more.evidence / len(more.y))
        if any(len(part.y) for part in extra):
            X, y = np.vstack([X, *(part.X for part in extra)]), np.hstack([y, *(part.y for part in extra)])
            columns = describe_columns(X, evidence)
    gross = has_gross_cell(X, columns)
    if gross.mean() > 0.5:  # then no rows are ordinary enough to judge the others
        columns = replace(columns, reach=np.where(columns.scale > 0, 1e8 * columns.scale, np.inf))
        gross = has_gross_cell(X, columns)
    core, clusters = _filter(X, y, gross, columns, evidence)
    whitening = whiten(X[~gross] if gross.any() else X, fit_intercept)
    if (y != skipped).any():
        X, y, gross, core = (
            (a[y != skipped] for a in (X, y, gross, core)) if (y == skipped).any() else (X, y, gross, core)
        )
    return _fit(X, y, gross, core, clusters, columns, whitening, fit_intercept, evidence, seed)


@dataclass(frozen=True)
class _Differs:
    value: float

    def __call__(self, chunk: Chunk) -> Mask:
        return chunk.y != self.value


def _total_weight(chunk: Chunk) -> float:
    return float(chunk.weighted(np.ones(len(chunk))).sum())


def _filter(X: Array, y: Array, gross: Mask, columns: Columns, evidence: float) -> tuple[Mask, list[Plane]]:
    used = columns.continuous
    centre, scale = columns.centre[used], columns.scale[used]
    standard = ((X if used.all() else X[:, used])[~gross] - centre) / scale
    deviation = y[~gross] - median(y)
    found = find_clusters(
        standard.T, np.clip(deviation / (residual_scale(deviation) + 1e-300), -10, 10), evidence
    )
    core = ~gross
    core[~gross] = found.core
    clusters = []
    for cluster in found.clusters:
        coef = np.zeros(len(used))
        coef[used] = cluster.coef / scale
        clusters.append(Plane(coef, cluster.intercept - coef @ columns.centre))
    return core, clusters


def _fit(
    X: Array,
    y: Array,
    gross: Mask,
    core: Mask,
    clusters: list[Plane],
    columns: Columns,
    whitening: Whitening,
    fit_intercept: bool,
    evidence: float,
    seed: int,
) -> Start:
    level = Plane(np.zeros(X.shape[1]), float(median(y)) if fit_intercept else 0.0)
    deviation = y - level.intercept
    unit = float(residual_scale(deviation))
    Z = whitening(X)
    p = len(Z)
    n_parameters = p / evidence
    floor = ROUNDING * (abs(level.intercept) + unit) + 1e-300
    Zc = Z.compress(core, axis=1)
    flat = unit == 0 or core.sum() <= n_parameters or p == 0
    if flat:
        b, scale, unit = np.zeros(p), max(unit, floor), 1.0
        v = deviation
    else:
        v = np.clip(deviation / unit, -MAX_RESPONSE, MAX_RESPONSE)
        b, scale = s_estimate(Zc, v[core], n_parameters, floor / unit, seed)
        size = np.abs(whitening.plane(b).coef) @ (np.abs(columns.centre) + 4 * columns.scale)
        floor += ROUNDING * unit * size
        scale = max(scale, floor / unit)
        fitting = np.abs(v[core] - b @ Zc) < AGREES * scale
        b = (
            b
            + weighted_step(Zc, v[core] - b @ Zc, fitting + 1e-9 / (1 + np.abs(v[core] - b @ Zc) / scale)) * 0
        )
    r = v - b @ Z
    spread = max(scale, spread_beside_ties(y[core], r[core], scale))
    fitting = np.abs(r[core]) <= AGREES * spread
    precision = whitening.rewhitened(Zc, fitting * (evidence / 2))
    witness = Witness(level + whitening.plane(unit * b), unit * spread, precision)
    gate = build_gate(X, y, gross, clusters, witness, columns, evidence)
    admitted = gate.admits(Chunk(X, y))
    Za = Z.compress(admitted, axis=1)
    if not flat and (admitted & ~core).any():
        doubt = np.zeros(len(y))
        doubt[admitted & ~core] = witness.doubt(X[admitted & ~core])
        u = r / (bisquare.HALF_BREAKDOWN * scale * np.hypot(1, 2 * doubt))
        weight = bisquare.weight(bisquare.closeness(u)) + 1e-9 / (1 + np.abs(u))
        b = b + weighted_step(Za, r[admitted], weight[admitted])
        b, scales = s_steps(Za, v[admitted], b, n_parameters, floor / unit)
        scale = float(scales)
    fitting = np.abs(v[admitted] - b @ Za) <= AGREES * spread
    ordinary = whitening.rewhitened(Za, fitting / max(fitting.sum(), 1))
    exact = unit * scale <= floor * 1.001
    if not flat:
        scale /= 1 - (n_parameters / admitted.sum()) ** 2
    return Start(
        level + whitening.plane(unit * b),
        unit * scale,
        exact,
        gate,
        ordinary,
        Chunk(X[admitted], y[admitted]),
    )
