"""The screen: set corruption aside, and keep the natural tail however long it is."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from steadfit.arrays import Array, Mask
from steadfit.core.humps import CENTRES, DEEP, EDGES, NARROW, WIDE, first_valley, histogram
from steadfit.core.plane import Plane
from steadfit.fitting.noisy import NoisyLevels, find_noisy_levels
from steadfit.fitting.pilot.gate import Gate
from steadfit.fitting.pilot.search import Start
from steadfit.rows import Chunk, Rows, Sample

DISAGREES = 2.5  # scales: no row nearer to the pilot is set aside
MIN_STEPS = 4  # of a discrete response: nearer residuals form humps of their own, one for each value
DOMINANT = 3.0  # a row that moves the mean by this many standard errors of the smaller rows decides it alone
ABSURD = 10.0  # and by this many, it is set aside: no sample can estimate a mean with such a tail


@dataclass(frozen=True)
class Screen:
    gate: Gate
    pilot: Plane
    scale: float  # the unit of the three limits below
    noisy: NoisyLevels | None  # levels that have a larger unit
    usual: float  # a response that is data whatever the pilot says, or NaN
    nearest: float  # no row with a smaller residual is set aside
    max_residual: float = np.inf
    max_influence: float = np.inf

    def size(self, chunk: Chunk) -> Array:
        scale = self.scale * self.noisy(chunk.X) if self.noisy else self.scale
        return np.where(chunk.y == self.usual, 0, np.abs(chunk.y - self.pilot(chunk.X)) / scale)

    def influence(self, X: Array, size: Array) -> Array:
        """Residual times leverage: a wrong input can hide in the tail of the residuals, but not of this."""
        return size * self.gate.leverage(X)

    def passes(self, chunk: Chunk) -> Mask:
        """Whether the residual is acceptable; the gate answers for the inputs."""
        size = self.size(chunk)
        passing = size <= self.max_residual
        if self.max_influence < np.inf:
            suspects = np.flatnonzero(passing & (size > self.nearest))
            passing[suspects] = self.influence(chunk.X[suspects], size[suspects]) <= self.max_influence
        return passing

    def keeps(self, chunk: Chunk) -> Mask:
        return self.gate.admits(chunk) & self.passes(chunk)

    def outliers(self, chunk: Chunk) -> Mask:
        return ~self.keeps(chunk)

    def weights(self, chunk: Chunk) -> tuple[Array, Array]:
        kept = 1.0 * self.keeps(chunk)
        return kept, kept


def build_screen(
    rows: Rows,
    sample: Sample,
    start: Start,
    pilot: Plane,
    scale: float,
    usual: float,
    allowance: float | None,
) -> tuple[Screen, int]:
    """Cut residuals and influences at their first valleys, and residuals also where `allowance` runs out.

    `allowance` is the weight that may be set aside beyond what the gate refuses. Also returns the number of
    kept rows that are too large for a mean, though not apart from the tail.
    """
    gate, step, sampled = start.gate, start.step, start.admitted
    size = np.abs(sampled.y - pilot(sampled.X)) / scale
    noisy = find_noisy_levels(sampled.X, size, gate.columns, sample.evidence / len(sample.y))
    screen = Screen(gate, pilot, scale, noisy, usual, max(DISAGREES, MIN_STEPS * step / scale))
    counts = rows.map_reduce(partial(_histograms, screen))
    # Round numbers attract a discrete response, and heaps at 50 and 100 have a narrow valley between them.
    cut = min(first_valley(counts[:1] / sample.unit, screen.nearest, WIDE if step else NARROW)[0], EDGES[-2])
    max_influence = first_valley(counts[1:] / sample.unit, screen.nearest, WIDE, DEEP)[0]
    if allowance is not None:
        affordable = np.cumsum(counts[0, ::-1])[::-1] <= allowance
        cut = min(cut, max(screen.nearest, EDGES[:-1][affordable].min(initial=np.inf)))
    kept = counts[0] * (min(cut, max_influence) >= CENTRES) / sample.unit
    noise = noise_below_dominant(kept)
    cut = min(cut, ABSURD * noise)
    n_dominant = int(np.ceil(kept[(DOMINANT * noise < CENTRES) & (cut >= CENTRES)].sum()))
    return replace(screen, max_residual=cut, max_influence=max_influence), n_dominant


def _histograms(screen: Screen, chunk: Chunk) -> Array:
    """Of the residuals and of the influences.

    Refused rows would make a hump that is already dealt with, and cost the natural tail behind it. But rows
    with a gross cell count among the influences, where they show how far milder slips of their kind reach.
    """
    size = screen.size(chunk)
    far = np.flatnonzero(~(size <= screen.nearest))
    suspects = chunk.select(far)
    sizes, weights = np.array([size, size]), np.tile(chunk.weighted(chunk.y != screen.usual), (2, 1))
    admitted = screen.gate.admits(suspects)
    sizes[1, far] = screen.influence(suspects.X, size[far])
    weights[:, far] *= [admitted, admitted | screen.gate.is_far(suspects.X)]
    return histogram(sizes, weights.ravel())


def noise_below_dominant(counts: Array) -> float:
    """The noise in the sum of the rows before the first that outweighs them all; infinite if none does."""
    noise = np.sqrt(np.cumsum(counts * CENTRES**2) - counts * CENTRES**2 + counts.sum())
    return float(noise[(counts > 0) & (DOMINANT * noise < CENTRES)].min(initial=np.inf))
