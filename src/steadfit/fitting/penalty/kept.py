"""The rows that a penalised fit uses. They do not depend on the penalty, so a whole path shares them."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from steadfit.arrays import Array, Mask
from steadfit.core import elastic_net
from steadfit.core.elastic_net import Squares
from steadfit.core.humps import histogram
from steadfit.core.plane import Plane
from steadfit.core.scales import median
from steadfit.errors import DataError
from steadfit.fitting.mean import screen_rows
from steadfit.fitting.options import Options
from steadfit.fitting.penalty.balance import is_balanced
from steadfit.fitting.penalty.wide_columns import SPARSE_SHARE, distinct, hold
from steadfit.fitting.penalty.wide_screen import screen_wide
from steadfit.fitting.sampling import MIN_SAMPLE, sample_size
from steadfit.fitting.screen import DOMINANT, Screen, noise_below_dominant
from steadfit.fitting.typical import OUTLYING
from steadfit.rows import ArrayRows, Chunk, Rows, draw_sample

TALL = 20  # rows per coefficient: with fewer, the penalised pilot finds more of the bad rows
MANY_COLUMNS = 300  # from here on, a mostly-zero table is quicker to hold than to multiply out
MOST_HELD = 5e7  # cells that are not zero (600 MB): a larger table is read by passes if it can be
MOST_COLUMNS = 5000  # it cannot beyond this, where each d x d matrix takes 200 MB
PROBE_CELLS = 2**20  # enough to tell the share of zeros

_KEPT, _TAIL, _BAD = range(3)


def marked(mask: Mask, chunk: Chunk) -> Mask:
    """The chunk's part of a mask over the whole table."""
    return mask[chunk.offset : chunk.offset + len(chunk)]


@dataclass(frozen=True)
class Kept:
    """A screened table: read by passes if it is tall, and held in memory otherwise."""

    table: Rows | Chunk
    bad: Mask
    used: Mask  # the other rows, less a tail that is only noise
    scale: float
    origin: Array  # (x, y) near the bulk, about which the sums of a pass lose no digits

    def rows(self, among: Mask) -> Rows:
        """`among` marks at least one."""
        if isinstance(self.table, Chunk):
            return ArrayRows(self.table.select(among), check=False)
        return self.table.where(partial(marked, among))

    def squares(self, among: Mask, fit_intercept: bool) -> Squares | None:
        """The least-squares loss of some rows, or None if they have no weight."""
        if isinstance(table := self.table, Chunk):
            weight = table.weighted(among)
            if not (counted := weight > 0).any():
                return None
            squares = elastic_net.from_rows(
                table.X[counted], table.y[counted], weight[counted], fit_intercept
            )
        else:
            origin = self.origin * fit_intercept
            second, first, total = table.map_reduce(partial(_moments, among, origin))
            if not total:
                return None
            mean = first / total * fit_intercept
            squares = elastic_net.from_moments(second / total - np.outer(mean, mean), origin + mean)
        if not np.isfinite(squares.largest_alpha(1) + squares.y @ squares.y + (squares.X**2).sum()):
            raise DataError("The squares of X or y overflow. Divide them by a power of ten.")
        return squares


def _moments(among: Mask, origin: Array, chunk: Chunk) -> tuple[Array, Array, float]:
    weight = chunk.weighted(marked(among, chunk))
    used = weight > 0
    root, V = np.sqrt(weight[used]), np.column_stack([chunk.X[used], chunk.y[used]])
    V -= origin
    V *= root[:, None]
    return V.T @ V, root @ V, float(weight.sum())


def keep_rows(rows: Rows, options: Options) -> Kept:
    """Screen with the unpenalised pilot where the rows are plenty, and with the penalised one elsewhere."""
    enough = TALL * (rows.n_columns + 1)
    if rows.census.n_positive < enough or rows.n_columns > MOST_COLUMNS or _is_light(rows, options.seed):
        return _keep_wide(rows, options)
    sample = draw_sample(rows, sample_size(rows.n_columns), options.seed)
    if sample.complete and len(distinct(sample.X, sample.y)[0]) < enough:
        return _keep_wide(rows, options)
    screened = screen_rows(rows, sample, options)
    screen = screened.screen
    if screened.n_dominant:  # there are no blocks to outvote them
        noise = noise_below_dominant(screened.admitted.map_reduce(partial(_sizes, screen))[0] / sample.unit)
        screen = replace(screen, max_residual=min(screen.max_residual, DOMINANT * noise))
    verdict = np.asarray(rows.map_rows(partial(_verdicts, screen), np.int8))
    origin = np.r_[median(sample.X.T), median(sample.y)]
    tail = rows.where(partial(marked, verdict == _TAIL))
    balanced = is_balanced(tail, screen.pilot, origin[:-1], rows.total_weight)
    return Kept(
        rows, verdict == _BAD, verdict <= (_KEPT if balanced else _TAIL), screened.pilot.scale, origin
    )


def _sizes(screen: Screen, chunk: Chunk) -> Array:
    return histogram(
        screen.size(chunk)[None], chunk.weighted(screen.passes(chunk) & (chunk.y != screen.usual))
    )


def _verdicts(screen: Screen, chunk: Chunk) -> Array:
    tail = (screen.size(chunk) > max(OUTLYING, screen.nearest)) & np.isnan(screen.usual)
    return np.where(screen.outliers(chunk), _BAD, tail).astype(np.int8)


def _is_light(rows: Rows, seed: int) -> bool:
    """Whether the table is mostly zeros, and small once they are left out."""
    if rows.n_columns < MANY_COLUMNS:
        return False
    probe = draw_sample(rows, min(MIN_SAMPLE, PROBE_CELLS // rows.n_columns), seed).X
    return bool(
        np.count_nonzero(probe) / probe.size < min(SPARSE_SHARE, MOST_HELD / rows.n_rows / rows.n_columns)
    )


def _keep_wide(rows: Rows, options: Options) -> Kept:
    table = hold(rows)
    found = screen_wide(table, options)
    used = ~found.bad
    if found.tail.any():
        weight, flat = table.weighted(used), Plane(np.zeros(rows.n_columns), 0.0)
        tail = ArrayRows(replace(table, y=found.residuals).select(found.tail), check=False)
        if is_balanced(tail, flat, weight @ table.X / weight.sum(), rows.total_weight):
            used &= ~found.tail
    return Kept(table, found.bad, used, found.scale, np.empty(0))
