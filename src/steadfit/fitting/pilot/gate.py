"""Which rows may take part in a fit at all, and how that is decided from a sample.

Rows with unusual inputs are checked against a witness: the fit of the ordinary rows alone. Groups are judged
as a whole, since one by one some of their rows agree by luck, and those pull the rest in.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from steadfit.arrays import Array, Mask
from steadfit.core.clusters import Cluster, Filtered
from steadfit.core.plane import Plane
from steadfit.core.scales import column_norms, median, residual_scale
from steadfit.core.whitening import Whitening
from steadfit.fitting.pilot.codes import response_codes
from steadfit.fitting.pilot.columns import Columns, has_gross_cell
from steadfit.fitting.pilot.leverage import Leverage
from steadfit.rows import Chunk

AGREES = 3.0  # standard errors of prediction
FAR_RESPONSE = 3.0  # scales of the response: what gross cells must account for, to be believed
MAX_DOUBT = 1e4  # noise scales: a row that is predicted more vaguely cannot be checked at all
# Noise scales: a cluster that is nearer to the plane is the model's misfit, not corruption.
CLUSTER_OFFSET = 2.0
CLUSTER_SPREAD = 2.5  # a cluster's residuals lie within this many of their own scales of its offset
TAIL_OFFSET = 4.0  # the same for a group that touches the bulk: a bend in the truth gives about three
MIN_CLUSTER = 3  # rows: fewer cannot show a common offset, and are left to the screen
MISLED = 1.5  # times a constant's residual: the inputs send the plane where the responses are not
# Standard errors, where rows share no offset: a bend in the truth can account for fewer.
SCATTERED_DOUBT = 5.0
FRINGE = 0.5  # of the way to a cluster's edge: from here on, a row with the cluster's residual is one of it


@dataclass(frozen=True)
class Witness:
    plane: Plane
    scale: float
    precision: Whitening  # |z| is the standard error of plane(x), in units of the scale
    allowed: float  # how many standard errors a row that agrees may be off

    def doubt(self, X: Array) -> Array:
        return column_norms(self.precision(X))

    def tolerance(self, X: Array) -> Array:
        """The largest residual that agrees."""
        return self.allowed * self.scale * np.hypot(1, self.doubt(X))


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
    leverage: Leverage
    far_response: float  # in the units of y; infinite where no gross cell is believed
    rejected: tuple[Rejected, ...]
    codes: Array  # responses that stand for "missing"

    def is_far(self, X: Array) -> Mask:
        return has_gross_cell(X, self.columns) | self.leverage.breaks_relation(X)

    def admits(self, chunk: Chunk) -> Mask:
        X, y = chunk.X, chunk.y
        admitted = ~self.is_far(X)
        if self.far_response < np.inf and len(far := np.flatnonzero(~admitted)):
            admitted[far] = _vouched(X[far], y[far], self.witness, self.columns, self.far_response)[1]
        if self.rejected:
            residual = np.abs(y - self.witness.plane(X))
            for group in self.rejected:
                suspects = np.flatnonzero(admitted & (residual >= group.excused))
                edge = np.where(residual[suspects] > group.telling, FRINGE, 1)
                admitted[suspects] = group.cluster(X[suspects]) <= edge
        for code in self.codes:
            admitted &= y != code
        return admitted


def build_gate(
    sample: Chunk,
    gross: Mask,
    found: Filtered,
    witness: Witness,
    columns: Columns,
    leverage: Leverage,
    evidence: float,
) -> Gate:
    X, y = sample.X, sample.y
    r = y - witness.plane(X)
    deviation = y - median(y)
    far_response = FAR_RESPONSE * max(float(residual_scale(deviation)), witness.scale)
    checked, vouched = _vouched(X[gross], y[gross], witness, columns, far_response)
    if 2 * vouched.sum() < checked.sum():
        far_response = np.inf
    rejected = []
    for apart, clusters in ((True, found.clusters), (False, found.tails)):
        for side in [side for cluster in clusters for side in cluster.sides()]:
            members = (side(X) > 1) & ~gross
            if group := _judge(side, apart, X[members], r[members], deviation[members], witness, evidence):
                rejected.append(group)
    codes = response_codes(y[~gross], r[~gross], evidence)
    return Gate(
        witness,
        columns,
        leverage,
        far_response,
        tuple(rejected),
        codes,
    )


def _vouched(
    X: Array, y: Array, witness: Witness, columns: Columns, far_response: float
) -> tuple[Mask, Mask]:
    """Which rows' gross cells can be checked, and which of those pass.

    The response must be one that only the gross cells could account for. Otherwise they are taken for typos,
    however well a weak predictor lets them fit.
    """
    gross = columns.gross_cells(X)
    mended = np.where(gross | ~gross.any(1, keepdims=True), columns.centre, X)
    without, tolerance = np.abs(y - witness.plane(mended)), witness.tolerance(X)
    checked = (without > np.maximum(tolerance, far_response)) & (tolerance < MAX_DOUBT * witness.scale)
    return checked, checked & (np.abs(y - witness.plane(X)) <= tolerance)


def _judge(
    cluster: Cluster, apart: bool, X: Array, r: Array, deviation: Array, witness: Witness, evidence: float
) -> Rejected | None:
    """Reject a cluster, given its rows, unless it agrees with the witness or looks natural.

    A natural group can miss the plane too, where the truth bends or the noise grows. But it does not miss by
    one common amount, and the plane predicts it no worse than a constant does.
    """
    if len(r) * evidence < MIN_CLUSTER:
        return None
    offset, spread = float(median(np.abs(r))), float(residual_scale(r - median(r)))
    if not apart and offset < TAIL_OFFSET * max(spread, witness.scale):
        return None
    error = np.hypot(1.25 / np.sqrt(len(r) * evidence), median(witness.doubt(X[:: 1 + len(X) // 50])))
    if offset <= witness.scale * max(CLUSTER_OFFSET, witness.allowed * error):
        return None
    if offset > CLUSTER_SPREAD * spread:
        excused = min(offset / 2, offset - CLUSTER_SPREAD * max(spread, witness.scale))
    elif offset > MISLED * median(np.abs(deviation)) and offset > SCATTERED_DOUBT * witness.scale * error:
        excused = 0.0
    else:
        return None
    return Rejected(cluster, excused, max(offset / 2, witness.allowed * witness.scale))
