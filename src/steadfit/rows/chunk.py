"""A run of consecutive rows: what every kernel is given."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from steadfit.arrays import Array, Index
from steadfit.errors import DataError

CHUNK_CELLS = 2**18  # 2 MB: stays in cache, yet outweighs the cost of a NumPy call
MIN_CHUNK_ROWS = 1024  # with fewer, adding up the d x d summaries costs more than forming them


@dataclass(frozen=True)
class Chunk:
    """Rows `offset`, `offset + 1`, ... of a table. Kernels get float64 arrays and must not write to them."""

    X: Array
    y: Array
    weight: Array | None = None
    group: Index | None = None  # each row's cluster, for cluster-robust inference
    label: Any = None  # each row's name for the user, as an array; its position where None
    offset: int = 0

    def __len__(self) -> int:
        return len(self.y)

    @property
    def position(self) -> Index:
        """Each row's number in the whole table."""
        return np.arange(self.offset, self.offset + len(self))

    def weighted(self, values: Any) -> Array:
        """`values` (one per row, or a mask) times the row weights."""
        return np.asarray(values if self.weight is None else values * self.weight, dtype=float)

    def select(self, rows: Any, offset: int = 0) -> Chunk:
        """The rows that a slice, mask or index picks."""
        weight, group, label = (None if v is None else v[rows] for v in (self.weight, self.group, self.label))
        return Chunk(self.X[rows], self.y[rows], weight, group, label, offset)

    def split(self, offset: int) -> Iterator[Chunk]:
        """Cache-sized views. Their size depends on the width alone, so that sums are reproducible."""
        step = max(MIN_CHUNK_ROWS, CHUNK_CELLS // (self.X.shape[1] + 4))
        for start in range(0, len(self), step):
            yield self.select(slice(start, start + step), offset + start)

    def as_float(self) -> Chunk:
        """The same rows as dense float64 arrays, whatever their storage."""
        stored: Any = self.X
        X = np.asarray(stored.toarray() if sparse.issparse(stored) else stored, dtype=float)
        weight = None if self.weight is None else np.asarray(self.weight, dtype=float)
        return Chunk(X, np.asarray(self.y, dtype=float), weight, self.group, self.label, self.offset)

    def check(self) -> None:
        """Raise DataError, saying where, for a non-finite value or a negative weight."""
        for name, values in (("X", self.X), ("y", self.y), ("sample_weight", self.weight)):
            # A finite sum clears every cell at once; an infinite one may be a mere overflow.
            if values is None or np.isfinite(np.sum(values.T @ np.ones(len(self)))):
                continue
            for row, *column in np.argwhere(~np.isfinite(values))[:1]:
                value = "NaN" if np.isnan(values[row, *column]) else "infinity"
                where = f"row {self._name(row)}" + (f", column {column[0]}" if column else "")
                raise DataError(f"{name} contains {value} at {where}. Drop that row or fill the value in.")
        if self.weight is not None and (self.weight < 0).any():
            row = self._name(np.argmax(self.weight < 0))
            raise DataError(f"sample_weight is negative at row {row}. Weights must be zero or more.")

    def _name(self, row: Any) -> Any:
        return self.offset + row if self.label is None else self.label[row]


def concatenate(chunks: Sequence[Chunk]) -> Chunk:
    """The rows of one or more chunks, as one."""
    fields = zip(*((c.X, c.y, c.weight, c.group, c.label) for c in chunks), strict=True)
    joined: list[Any] = [None if parts[0] is None else np.concatenate(parts) for parts in fields]
    return Chunk(*joined)
