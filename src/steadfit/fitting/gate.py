"""Which rows with unusual inputs may take part in the fit."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from steadfit.arrays import Array, Mask
from steadfit.core.plane import Plane
from steadfit.core.scales import median
from steadfit.core.whitening import Whitening
from steadfit.fitting.columns import Columns, has_gross_cell
from steadfit.rows import Chunk

AGREES = 3.5  # standard errors of prediction
FAR_RESPONSE = 3.0  # scales of the response
MAX_DOUBT = 1e4  # noise scales: a row that is predicted more vaguely cannot be checked at all
CLUSTER_OFFSET = (
    2.0  # noise scales: a cluster that is nearer to the plane is the model's misfit, not corruption
)
CLUSTER_SPREAD = 2.5  # noise scales by which a cluster's rows may fall short of its median residual


@dataclass(frozen=True)
class Witness:
    """The fit of the ordinary rows alone, against which the others are checked."""

    plane: Plane
    scale: float
    precision: Whitening  # |z|^2 is the variance of plane(x), in units of scale^2

    def doubt(self, X: Array) -> Array:
        """The standard error of the plane at each row, in units of the scale."""
        Z = self.precision(X)
        return np.sqrt(np.einsum("ij,ij->j", Z, Z))


@dataclass(frozen=True)
class Gate:
    witness: Witness
    columns: Columns
    usual_response: tuple[float, float]
    clusters: tuple[tuple[Plane, float], ...] = ()  # those that stay out, and the residual that excuses a row

    def admits(self, chunk: Chunk) -> Mask:
        admitted = ~has_gross_cell(chunk.X, self.columns)
        low, high = self.usual_response
        # A gross cell beside an ordinary response is a typo, even where a weak predictor lets it fit.
        far = np.flatnonzero(~admitted & ((chunk.y < low) | (chunk.y > high)))
        if len(far):
            admitted[far] = self.agrees(chunk.X[far], chunk.y[far])
        for cluster, excused in self.clusters:
            members = np.flatnonzero(np.abs(cluster(chunk.X)) > 1)
            admitted[members] &= np.abs(chunk.y[members] - self.witness.plane(chunk.X[members])) < excused
        return admitted

    def agrees(self, X: Array, y: Array) -> Mask:
        doubt = self.witness.doubt(X)
        allowed = AGREES * self.witness.scale * np.hypot(1, doubt)
        return (np.abs(y - self.witness.plane(X)) <= allowed) & (doubt < MAX_DOUBT)


def build_gate(
    X: Array,
    y: Array,
    gross: Mask,
    clusters: list[Plane],
    witness: Witness,
    columns: Columns,
    evidence: float,
) -> Gate:
    """Judge each cluster, and the rows with gross cells, as a whole: one by one, some agree by luck."""
    centre = float(median(y))
    reach = FAR_RESPONSE * max(1.4826 * float(median(np.abs(y - centre))), witness.scale)
    gate = Gate(witness, columns, (centre - reach, centre + reach))
    far = gross & (np.abs(y - centre) > reach)
    if far.any() and gate.agrees(X[far], y[far]).mean() < 0.5:
        gate = replace(gate, usual_response=(-np.inf, np.inf))
    rejected = []
    for cluster in clusters:
        side = cluster(X)
        for members in ((side > 1) & ~gross, (side < -1) & ~gross):
            if (offset := _offset(X[members], y[members], witness, evidence)) > 0:
                excused = min(offset / 2, offset - CLUSTER_SPREAD * witness.scale)
                rejected.append((cluster, excused))
                break
    return replace(gate, clusters=tuple(rejected))


def _offset(X: Array, y: Array, witness: Witness, evidence: float) -> float:
    """How far these rows lie from the plane, or zero where they agree with it."""
    if not len(y):
        return 0.0
    offset = float(median(np.abs(y - witness.plane(X))))
    error = np.hypot(1.25 / np.sqrt(len(y) * evidence), witness.doubt(median(X.T)[None])[0])
    return offset if offset > witness.scale * max(CLUSTER_OFFSET, AGREES * error) else 0.0
