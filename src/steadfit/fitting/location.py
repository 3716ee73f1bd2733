"""The mean of a table's rows: the filter, the valley screen, and the descent on as few blocks as will do."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from steadfit.arrays import Array, Index, Mask
from steadfit.core.block_vectors import BlockVectors, block_sums, deal
from steadfit.core.clusters import Cluster
from steadfit.core.descent import practical_descent
from steadfit.core.humps import CENTRES, DEEP, WIDE, first_valley, histogram
from steadfit.core.scales import column_norms, median
from steadfit.fitting.mean import BLOCKS_PER_BAD_ROW
from steadfit.fitting.paper.blocks import CELLS_PER_BLOCK
from steadfit.fitting.paper.tally import block_of
from steadfit.fitting.penalty.kept import TALL, marked
from steadfit.fitting.penalty.wide_columns import hold
from steadfit.fitting.penalty.wide_filter import filter_wide
from steadfit.fitting.pilot.columns import Columns, describe_columns, has_gross_cell
from steadfit.fitting.pilot.filter import filter_inputs
from steadfit.fitting.sampling import sample_size
from steadfit.fitting.screen import DISAGREES, DOMINANT, noise_below_dominant
from steadfit.rows import Chunk, Rows, draw_sample, quiet_blas

MIN_SAMPLE = 20_000  # a cluster's fringe moves a mean directly, so its edge must be placed well
FEWEST_BLOCKS = 5  # ln(1 / delta), for a failure probability of 1%


@dataclass(frozen=True)
class _Bulk:
    columns: Columns
    clusters: list[Cluster]
    unit: float = 1.0  # the median distance from the centre
    radius: float = np.inf  # in units

    @property
    def units(self) -> Array:
        return np.where(self.columns.scale > 0, self.columns.scale, 1)

    def standardised(self, X: Array) -> Array:
        return (X - self.columns.centre) / self.units

    def distance(self, X: Array) -> Array:
        """Discrete columns are left out: a rare level is not far."""
        return column_norms(self.standardised(X)[:, self.columns.continuous].T) / self.unit

    def holds(self, chunk: Chunk) -> Mask:
        inside = ~has_gross_cell(chunk.X, self.columns) & (self.distance(chunk.X) <= self.radius)
        for cluster in self.clusters:
            inside &= cluster(chunk.X) <= 1
        return inside


def fit_location(rows: Rows, seed: int) -> Array:
    """The mean of the clean population's inputs. The responses are ignored."""
    with quiet_blas():
        sample = draw_sample(rows, max(MIN_SAMPLE, sample_size(rows.n_columns)), seed)
        table, evidence = Chunk(sample.X, sample.y), sample.evidence / len(sample.y)
        columns = describe_columns(table.X, evidence)
        bulk, gross = _Bulk(columns, []), has_gross_cell(table.X, columns)
        if rows.census.n_positive >= TALL * columns.continuous.sum():
            found = filter_inputs(table.X, gross, columns, evidence).clusters
            sides = [side for cluster in found for side in cluster.sides()]
            bulk = replace(bulk, clusters=[side for side in sides if (side(table.X[~gross]) > 1).any()])
        else:
            rows = rows.where(partial(marked, _outside_groups(hold(rows), bulk, seed)))
        bulk = replace(bulk, unit=float(median(bulk.distance(table.X))) or 1)
        counts = rows.map_reduce(partial(_distances, bulk)) / sample.unit
        bulk = replace(bulk, radius=first_valley(counts, DISAGREES, WIDE, DEEP)[0])
        kept = rows.where(bulk.holds)
        return _mean(kept, bulk, seed) if kept.total_weight else columns.centre


def _outside_groups(table: Chunk, bulk: _Bulk, seed: int) -> Mask:
    X = table.as_float().X
    among = table.weighted(~has_gross_cell(X, bulk.columns)) > 0
    groups = filter_wide(bulk.standardised(X)[:, bulk.columns.continuous], among, seed)[1]
    return np.asarray(~np.any([~among, *groups], axis=0))


def _distances(bulk: _Bulk, chunk: Chunk) -> Array:
    return histogram(bulk.distance(chunk.X)[None], chunk.weighted(bulk.holds(chunk)))


def _mean(kept: Rows, bulk: _Bulk, seed: int) -> Array:
    """The plain mean, unless single rows would decide it."""
    counts = kept.map_reduce(partial(_distances, bulk))[0] * kept.census.weight / kept.census.squared_weight
    n_dominant = int(np.ceil(counts[DOMINANT * noise_below_dominant(counts) < CENTRES].sum()))
    n_blocks = max(BLOCKS_PER_BAD_ROW * n_dominant, FEWEST_BLOCKS) if n_dominant else 1
    cells = kept.map_reduce(partial(_cell_sums, bulk, CELLS_PER_BLOCK * n_blocks, seed))
    cells = cells[cells[:, -1] > 0]
    b = cells[:, :-1].sum(0) / cells[:, -1].sum()
    if n_dominant:
        b = practical_descent(partial(_block_means, cells, min(n_blocks, len(cells))), len(b), None, seed).b
    return np.asarray(bulk.columns.centre + b * bulk.units)


def _cell_sums(bulk: _Bulk, n_cells: int, seed: int, chunk: Chunk) -> Array:
    weight = chunk.weighted(np.ones(len(chunk)))
    used = weight > 0
    V = np.c_[bulk.standardised(chunk.X[used]), np.ones(used.sum())]
    return block_sums(block_of(chunk.position[used], n_cells, seed), weight[used], V, n_cells)


def _block_means(cells: Array, n_blocks: int, b: Array, seed: int) -> BlockVectors:
    """Z_k(b) is block k's mean less b, so its curvature is 1 in every direction."""
    sums = block_sums(deal(len(cells), n_blocks, seed), np.ones(len(cells)), cells, n_blocks)
    return BlockVectors(sums[:, :-1] / sums[:, -1:] - b, _unit_curvature)


def _unit_curvature(u: Array, chosen: Index) -> Array:
    return np.ones(len(chosen))
