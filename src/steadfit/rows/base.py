"""The interface that every algorithm is written against."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, partial
from typing import Any, NamedTuple, TypeAlias, TypeVar

import numpy as np

from steadfit.arrays import Index, Mask
from steadfit.errors import DataError
from steadfit.rows.chunk import Chunk, concatenate

T = TypeVar("T")
Kernel: TypeAlias = Callable[[Chunk], T]


def add(left: Any, right: Any) -> Any:
    """The sum of two summaries: tuples field by field, the rest by `+`, so that lists are joined."""
    if isinstance(left, tuple):
        return getattr(left, "_make", tuple)(map(add, left, right))
    return left + right


def apply(kernel: Kernel[T], chunk: Chunk) -> T:
    """Run a kernel on stored rows. Overflow is silent: kernels meet values like 1e300 and weigh them zero."""
    with np.errstate(all="ignore"):
        return kernel(chunk.as_float())


class Census(NamedTuple):
    """How much a table holds."""

    n_positive: int  # rows whose weight is not zero
    weight: float
    squared_weight: float
    n_fractional: int  # rows whose weight is not a whole number
    by_chunk: list[tuple[int, float]]  # each chunk's offset and weight


class Rows(ABC):
    """A table of inputs, responses and weights that is read a chunk at a time."""

    n_rows: int
    n_columns: int
    weighted: bool
    bounded: Mask | None = None  # columns whose ordinary cells are known to lie within about [-1, 1]

    @abstractmethod
    def map_reduce(self, kernel: Kernel[T]) -> T:
        """The sum (see `add`) of a pure, picklable kernel over all chunks, in row order: one pass."""

    @abstractmethod
    def map_rows(self, kernel: Kernel[Any], dtype: Any) -> Any:
        """A kernel's one value per row: a NumPy array, or a lazy Dask array for Dask data."""

    def where(self, keep: Kernel[Mask]) -> Rows:
        """The same rows, with weight zero where `keep` is false."""
        return _Masked(self, keep)

    def take(self, positions: Index) -> Chunk:
        """The rows at sorted `positions`."""
        return concatenate(self.map_reduce(partial(_rows_at, positions)))

    @cached_property
    def total_weight(self) -> float:
        """Unlike the census, it may be zero."""
        return self.map_reduce(_count).weight if self.weighted else self.n_rows

    @cached_property
    def census(self) -> Census:
        if not self.weighted:
            return Census(self.n_rows, self.n_rows, self.n_rows, 0, [])
        census = self.map_reduce(_count)
        if not census.n_positive:
            raise DataError("sample_weight is zero for all rows. Give at least one row a weight above zero.")
        return census


class _Masked(Rows):
    """Applies the mask anew in each pass, so that nothing is stored per row."""

    def __init__(self, rows: Rows, keep: Kernel[Mask]) -> None:
        self._rows, self._keep = rows, keep
        self.n_rows, self.n_columns, self.weighted = rows.n_rows, rows.n_columns, True

    def map_reduce(self, kernel: Kernel[T]) -> T:
        return self._rows.map_reduce(partial(_on_masked, self._keep, kernel))

    def map_rows(self, kernel: Kernel[Any], dtype: Any) -> Any:
        return self._rows.map_rows(partial(_on_masked, self._keep, kernel), dtype)


def _on_masked(keep: Kernel[Mask], kernel: Kernel[T], chunk: Chunk) -> T:
    return kernel(replace(chunk, weight=chunk.weighted(keep(chunk))))


def require_rows(n_rows: int) -> int:
    if not n_rows:
        raise DataError("The data has 0 rows (samples). A fit needs at least one.")
    return n_rows


def _rows_at(positions: Index, chunk: Chunk) -> list[Chunk]:
    start, stop = np.searchsorted(positions, [chunk.offset, chunk.offset + len(chunk)])
    return [chunk.select(positions[start:stop] - chunk.offset)] if stop > start else []


def _count(chunk: Chunk) -> Census:
    w = chunk.weighted(np.ones(len(chunk)))
    total = float(w.sum())
    return Census(int((w > 0).sum()), total, float(w @ w), int((w % 1 > 0).sum()), [(chunk.offset, total)])
