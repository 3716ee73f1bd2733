"""Which rows may take part in a fit at all, and how that is decided from a sample.

Rows with unusual inputs are checked against a witness: the fit of the ordinary rows alone. Groups are judged
as a whole, since one by one some of their rows agree by luck, and those pull the rest in.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from steadfit.arrays import Array, Mask
from steadfit.core.clusters import Cluster
from steadfit.core.plane import Plane
from steadfit.core.scales import column_norms, median, residual_scale
from steadfit.core.whitening import Whitening
from steadfit.fitting.columns import Columns, has_gross_cell
from steadfit.fitting.ties import fill_in_codes
from steadfit.rows import Chunk

AGREES = 3.0  # standard errors of prediction
FAR_RESPONSE = 3.0  # scales of the response
MAX_DOUBT = 1e4  # noise scales: a row that is predicted more vaguely cannot be checked at all
CLUSTER_OFFSET = (
    2.0  # noise scales: a cluster that is nearer to the plane is the model's misfit, not corruption
)
CLUSTER_SPREAD = 2.5  # a cluster's residuals lie within this many of their own scales of its offset
FRINGE = 0.5  # of the way to a cluster's edge: from here on, a row with the cluster's residual is one of it
MAX_LEVEL_RATIO = 500  # a 0/1 column in which a mean of 0.002 fills the gaps has values this far apart


@dataclass(frozen=True)
class Witness:
    plane: Plane
    scale: float
    precision: Whitening  # |z| is the standard error of plane(x), in units of the scale
    allowed: float  # how many standard errors a row that agrees may be off

    def doubt(self, X: Array) -> Array:
        return column_norms(self.precision(X))

    def agrees(self, X: Array, y: Array, max_doubt: float = MAX_DOUBT) -> Mask:
        doubt = self.doubt(X)
        return (np.abs(y - self.plane(X)) <= self.allowed * self.scale * np.hypot(1, doubt)) & (
            doubt < max_doubt
        )


def allowed_error(dof: float) -> float:
    """Like a quantile of Student's t. A robust scale is as uncertain as a plain one from half the rows."""
    return AGREES * (1 + 5 / max(dof, 1))


@dataclass(frozen=True)
class Rejected:
    """A cluster that disagrees with the witness."""

    cluster: Cluster
    excused: float  # a member with a smaller residual is a clean row that happens to lie there
    telling: float  # a row on the fringe with a larger residual is a stray member


@dataclass(frozen=True)
class Gate:
    witness: Witness
    columns: Columns
    ordinary: tuple[float, float]  # the range of responses that cannot vouch for a gross cell
    rejected: tuple[Rejected, ...]
    codes: Array  # responses that stand for "missing"

    def admits(self, chunk: Chunk) -> Mask:
        X, y = chunk.X, chunk.y
        admitted = ~has_gross_cell(X, self.columns)
        # A gross cell beside an ordinary response is a typo, even where a weak predictor lets it fit.
        far = np.flatnonzero(~admitted & ((y < self.ordinary[0]) | (y > self.ordinary[1])))
        if len(far):
            admitted[far] = self.witness.agrees(X[far], y[far])
        if self.rejected:
            residual = np.abs(y - self.witness.plane(X))
            for group in self.rejected:
                suspects = np.flatnonzero(admitted & (residual >= group.excused))
                edge = np.where(residual[suspects] > group.telling, FRINGE, 1)
                admitted[suspects] = np.abs(group.cluster(X[suspects])) <= edge
        for code in self.codes:
            admitted &= y != code
        return admitted


def build_gate(
    sample: Chunk, gross: Mask, clusters: list[Cluster], witness: Witness, columns: Columns, evidence: float
) -> Gate:
    X, y = sample.X, sample.y
    r = y - witness.plane(X)
    deviation = y - (centre := float(median(y)))
    reach = FAR_RESPONSE * max(float(residual_scale(deviation)), witness.scale)
    far = gross & (np.abs(deviation) > reach)
    if far.any() and witness.agrees(X[far], y[far]).mean() < 0.5:
        reach = np.inf
    rejected = []
    for cluster in clusters:
        position = np.where(gross, 0, cluster(X))
        for members in (position > 1, position < -1):
            if members.any() and (
                offset := _offset(X[members], r[members], deviation[members], witness, evidence)
            ):
                excused = min(offset[0] / 2, offset[0] - CLUSTER_SPREAD * max(offset[1], witness.scale))
                rejected.append(
                    Rejected(cluster, excused, max(offset[0] / 2, witness.allowed * witness.scale))
                )
                break
    codes = fill_in_codes(y[~gross], r[~gross], evidence)
    return Gate(
        witness,
        _spare_levels(X[gross], y[gross], witness, columns),
        (centre - reach, centre + reach),
        tuple(rejected),
        codes,
    )


def _offset(
    X: Array, r: Array, deviation: Array, witness: Witness, evidence: float
) -> tuple[float, float] | None:
    """How far a corrupted group lies from the plane and how much that varies; None for a natural group.

    A natural group can miss the plane too, where the truth bends or the noise grows. But it does not miss by
    one common amount, and the plane still predicts it much better than a constant does.
    """
    offset, spread = float(median(np.abs(r))), float(residual_scale(r - median(r)))
    error = np.hypot(1.25 / np.sqrt(len(r) * evidence), median(witness.doubt(X[:: 1 + len(X) // 50])))
    disagrees = offset > witness.scale * max(CLUSTER_OFFSET, witness.allowed * error)
    unnatural = offset > CLUSTER_SPREAD * spread or offset > 0.7 * median(np.abs(deviation))
    return (offset, spread) if disagrees and unnatural else None


def _spare_levels(X: Array, y: Array, witness: Witness, columns: Columns) -> Columns:
    """In a discrete column, the far values may be the real ones. Widen its range if their rows agree."""
    reach = columns.reach.copy()
    deviation = np.abs(X - columns.centre)
    cells = (deviation > reach) & (deviation < MAX_LEVEL_RATIO * columns.scale) & ~columns.continuous
    for j in np.flatnonzero(cells.any(0)):
        if witness.agrees(X[cells[:, j]], y[cells[:, j]], np.inf).mean() > 0.5:
            reach[j] = 2 * median(deviation[cells[:, j], j])
    return replace(columns, reach=reach)
