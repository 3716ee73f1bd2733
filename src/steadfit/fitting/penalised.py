"""The elastic net of the clean population: screen the rows once, then penalise least squares on the rest."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from steadfit.arrays import Array, Mask
from steadfit.core import elastic_net
from steadfit.core.elastic_net import Squares
from steadfit.core.scales import median
from steadfit.core.status import Status
from steadfit.core.whitening import Whitening
from steadfit.errors import DataError
from steadfit.fitting.fit import Fit
from steadfit.fitting.mean import BOUND_SLACK, screen_rows
from steadfit.fitting.options import Options
from steadfit.fitting.sampling import sample_size
from steadfit.fitting.wide_columns import distinct, hold
from steadfit.fitting.wide_screen import screen_wide
from steadfit.rows import ArrayRows, Chunk, Rows, draw_sample, quiet_blas

TALL = 20  # rows per coefficient: with fewer, the penalised pilot finds more of the bad rows
MOST_COLUMNS = 2000  # beyond this, the d x d matrices of the unpenalised pilot outweigh a sparse table
MAX_SWEEPS = 10_000
LEAD_UP = 0.3  # a small penalty is reached through larger ones in these steps, which is quicker than at once


@dataclass(frozen=True)
class Listed:
    """A judge that knows the table's bad rows by position."""

    bad: Mask

    def outliers(self, chunk: Chunk) -> Mask:
        return marked(self.bad, chunk)

    def weights(self, chunk: Chunk) -> tuple[Array, Array]:
        kept = 1.0 * ~self.outliers(chunk)
        return kept, kept


def marked(mask: Mask, chunk: Chunk) -> Mask:
    """The chunk's part of a mask over the whole table."""
    return mask[chunk.offset : chunk.offset + len(chunk)]


@dataclass(frozen=True)
class Kept:
    """A screened table: read by passes if it is tall, and held in memory otherwise."""

    table: Rows | Chunk
    bad: Mask
    scale: float
    origin: Array  # (x, y) near the bulk, about which sums lose no digits
    understated: bool

    def rows(self, among: Mask) -> Rows:
        """The kept rows `among` those of the table."""
        if isinstance(self.table, Chunk):
            return ArrayRows(replace(self.table, weight=self.table.weighted(~self.bad)).select(among), False)
        return self.table.where(partial(marked, among & ~self.bad))

    def squares(self, among: Mask, fit_intercept: bool) -> Squares | None:
        """Their least-squares loss, or None if they have no weight."""
        if isinstance(self.table, Chunk):
            weight = self.table.weighted(among & ~self.bad)
            if not (used := weight > 0).any():
                return None
            squares = elastic_net.from_rows(
                self.table.X[used], self.table.y[used], weight[used], fit_intercept
            )
        else:
            origin = self.origin * fit_intercept
            second, first, total = self.table.map_reduce(partial(_moments, among & ~self.bad, origin))
            if not total:
                return None
            mean = first / total * fit_intercept
            _require_finite(second)
            squares = elastic_net.from_moments(second / total - np.outer(mean, mean), origin + mean)
        _require_finite(np.array([squares.largest_alpha(1), squares.y @ squares.y]))
        return squares


def _moments(among: Mask, origin: Array, chunk: Chunk) -> tuple[Array, Array, float]:
    weight = chunk.weighted(marked(among, chunk))
    used = weight > 0
    root, V = np.sqrt(weight[used]), np.column_stack([chunk.X[used], chunk.y[used]])
    V -= origin
    V *= root[:, None]
    return V.T @ V, root @ V, float(weight.sum())


def _require_finite(sums: Array) -> None:
    if not np.isfinite(sums).all():
        raise DataError("The squares of X or y overflow. Divide them by a power of ten.")


def keep_rows(rows: Rows, options: Options) -> Kept:
    """Decide which rows are bad. That does not depend on the penalty, so a whole path shares it."""
    enough = TALL * (rows.n_columns + 1)
    tall = rows.census.n_positive >= enough and rows.n_columns <= MOST_COLUMNS
    if tall:
        sample = draw_sample(rows, sample_size(rows.n_columns), options.seed)
        tall = not sample.complete or len(distinct(sample.X, sample.y)[0]) >= enough
    if tall:
        screened = screen_rows(rows, sample, options)
        bad, scale = np.asarray(rows.map_rows(screened.screen.outliers, bool)), screened.pilot.scale
        kept = Kept(rows, bad, scale, np.r_[median(sample.X.T), median(sample.y)], False)
    else:
        held = hold(rows)
        kept = Kept(held, *screen_wide(held, options), np.empty(0), False)
    if options.contamination is None:
        return kept
    set_aside = 1 - kept.rows(np.ones(rows.n_rows, dtype=bool)).total_weight / rows.total_weight
    return replace(kept, understated=set_aside > options.contamination + BOUND_SLACK)


def fit_penalised(rows: Rows, alpha: float, l1_ratio: float, options: Options) -> Fit:
    """`alpha` and `l1_ratio` mean what they do in scikit-learn's ElasticNet."""
    with quiet_blas():
        kept = keep_rows(rows, options)
        return solve(kept, all_squares(kept, options), alpha, l1_ratio, options)


def all_squares(kept: Kept, options: Options) -> Squares:
    squares = kept.squares(np.ones(len(kept.bad), dtype=bool), options.fit_intercept)
    if squares is None:
        raise DataError("Every row looks corrupted, so none is left to fit. Check the columns for codes.")
    return squares


def solve(kept: Kept, squares: Squares, alpha: float, l1_ratio: float, options: Options) -> Fit:
    larger = squares.largest_alpha(l1_ratio) * LEAD_UP ** np.arange(1, 10)
    *_, solution = elastic_net.path(
        squares, [*larger[larger > alpha], alpha], l1_ratio, elastic_net.FINE, options.max_iter or MAX_SWEEPS
    )
    status = Status.UNDERSTATED if kept.understated else Status.CONVERGED
    d = len(squares.x_mean)
    # A penalty shares an effect among collinear columns, so none is aliased, and no distance is defined.
    whitening = Whitening(np.empty((0, d)), np.empty(0), np.zeros(d, dtype=bool))
    return Fit(
        solution.plane,
        kept.scale,
        whitening,
        Listed(kept.bad),
        status if solution.converged else Status.STALLED,
        solution.n_iter,
    )
