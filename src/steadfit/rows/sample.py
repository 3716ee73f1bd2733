"""A bounded, unweighted stand-in for a weighted table, so that searches need not know about weights."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial

import numpy as np

from steadfit.arrays import Array, Index
from steadfit.rows.base import Rows
from steadfit.rows.chunk import Chunk, concatenate

COPIES_PER_ROW = 4  # on average, where copies stand for fractional weights: fine enough for a search


@dataclass(frozen=True)
class Sample:
    """Rows that each appear in proportion to their weight."""

    X: Array
    y: Array
    evidence: float  # how many independent rows the sample is worth: at most its length
    unit: float  # the weight in the table that is worth one independent row
    complete: bool  # whether this is the table itself, with weight k as k copies


def draw_sample(rows: Rows, size: int, seed: int) -> Sample:
    """About `size` rows, or all of a smaller table. The draw does not depend on how the table is chunked."""
    census = rows.census
    complete = census.weight <= size and not census.n_fractional
    unit = 1.0 if complete else census.squared_weight / census.weight  # Kish's effective sample size
    if not rows.weighted:
        positions = np.arange(rows.n_rows) if complete else _marks(rows.n_rows, size, seed).astype(np.intp)
        drawn = rows.take(positions)
    elif census.n_positive <= size:
        rate = 1.0 if complete else min(COPIES_PER_ROW * census.n_positive, 2 * size) / census.weight
        drawn = concatenate(rows.map_reduce(partial(_copies, rate)))
    else:
        offsets, weights = zip(*census.by_chunk, strict=True)
        edges = np.r_[0, np.cumsum(weights)]
        marks = _marks(edges[-1], size, seed)
        drawn = concatenate(rows.map_reduce(partial(_marked, marks, np.array(offsets), edges)))
    return Sample(drawn.X, drawn.y, min(len(drawn), census.weight / unit), unit, complete)


def _marks(total: float, size: int, seed: int) -> Array:
    """A random point in each of `size` strata of [0, total): neither sorted nor periodic rows mislead it."""
    return (np.arange(size) + np.random.default_rng(seed).random(size)) * (total / size)


def _copies(rate: float, chunk: Chunk) -> list[Chunk]:
    copies: Index = np.rint(chunk.weighted(np.full(len(chunk), rate))).astype(np.intp)
    return [chunk.select(np.repeat(np.arange(len(chunk)), copies))]


def _marked(marks: Array, offsets: Index, edges: Array, chunk: Chunk) -> list[Chunk]:
    k = np.searchsorted(offsets, chunk.offset)
    start, stop = np.searchsorted(marks, edges[k : k + 2])
    if start == stop:
        return []
    reached = edges[k] + np.cumsum(chunk.weighted(np.ones(len(chunk))))
    return [chunk.select(np.searchsorted(reached[:-1], marks[start:stop], side="right"))]
