"""The screen: set corruption aside, and keep the natural tail however long it is."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial

import numpy as np

from steadfit.arrays import Array, Mask
from steadfit.core.humps import EDGES, first_valley, histogram
from steadfit.core.plane import Plane
from steadfit.fitting.gate import Gate
from steadfit.fitting.search import Start
from steadfit.fitting.ties import fill_in_codes, resolution
from steadfit.rows import Chunk, Rows, Sample

DISAGREES = 2.5  # scales: no row nearer to the pilot is set aside
MIN_STEPS = 4  # of a discrete response: nearer residuals form humps of their own, one for each value
VALLEY_BINS = 8  # more than a doubling, so that heaps at 50 and 100 have no valley between them


@dataclass(frozen=True)
class Screen:
    gate: Gate
    pilot: Plane
    cut: float  # the largest residual that is kept
    codes: Array  # responses that stand for "missing"
    usual: float  # a response that is data whatever the pilot says, or NaN

    def passes(self, chunk: Chunk) -> Mask:
        """Whether the response is acceptable; the gate answers for the inputs."""
        near = (np.abs(chunk.y - self.pilot(chunk.X)) <= self.cut) | (chunk.y == self.usual)
        for code in self.codes:
            near &= chunk.y != code
        return near

    def outliers(self, chunk: Chunk) -> Mask:
        return ~(self.gate.admits(chunk) & self.passes(chunk))

    def weights(self, chunk: Chunk) -> tuple[Array, Array]:
        kept = 1.0 - self.outliers(chunk)
        return kept, kept


def build_screen(
    judged: Rows,
    sample: Sample,
    start: Start,
    pilot: Plane,
    scale: float,
    usual: float,
    allowance: float | None,
) -> tuple[Screen, bool]:
    """Cut the residuals of the `judged` rows at their first valley, or where `allowance` (a weight) runs out.

    Also says whether the allowance was enough.
    """
    y = start.admitted.y
    step = resolution(sample.y)
    scale = max(scale, start.gate.witness.scale * (start.gate.witness.scale > 1.5 * scale), step / 2)
    counts = judged.map_reduce(partial(_sizes, pilot, scale))
    nearest = max(DISAGREES, MIN_STEPS * step / scale)
    cut = (
        min(float(first_valley(counts / sample.unit, nearest, VALLEY_BINS)[0]), EDGES[-2])
        if counts.any()
        else np.inf
    )
    codes = fill_in_codes(y, y - pilot(start.admitted.X), sample.evidence / len(sample.y)) if len(y) else y
    return Screen(start.gate, pilot, cut * scale, codes, usual), True


def _sizes(pilot: Plane, scale: float, chunk: Chunk) -> Array:
    return histogram(np.abs(chunk.y - pilot(chunk.X))[None] / scale, chunk.weight)
