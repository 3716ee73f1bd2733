"""Rows that this process reads itself: arrays, memory maps, sparse matrices and streams of batches."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial, reduce
from typing import Any

import numpy as np

from steadfit.arrays import Index, Mask
from steadfit.rows.base import Kernel, Rows, T, add, apply, require_rows
from steadfit.rows.chunk import Chunk
from steadfit.rows.progress import with_progress
from steadfit.rows.threads import ordered_map, quiet_blas


class LocalRows(Rows):
    """Runs kernels on this process's threads."""

    @abstractmethod
    def _chunks(self) -> Iterable[Chunk]: ...

    def _map(self, kernel: Kernel[T]) -> Iterator[T]:
        chunks = self._chunks()
        if isinstance(chunks, list) and len(chunks) == 1:  # not worth a thread's wake-up
            return iter([apply(kernel, chunks[0])])
        return ordered_map(partial(apply, kernel), with_progress(chunks, self.n_rows or None))

    def map_reduce(self, kernel: Kernel[T]) -> T:
        with quiet_blas():
            return reduce(add, self._map(kernel))

    def map_rows(self, kernel: Kernel[Any], dtype: Any) -> Any:
        with quiet_blas():
            return np.concatenate(list(self._map(kernel)), dtype=dtype)


class ArrayRows(LocalRows):
    """Arrays of any numeric type and order, memory maps or CSR matrices. They are never copied whole."""

    def __init__(self, table: Chunk, check: bool = True) -> None:
        self._table = table
        self.n_rows, self.n_columns = require_rows(len(table)), table.X.shape[1]
        self.weighted = table.weight is not None
        self._views = list(table.split(0))
        if check:
            self.map_reduce(count_checked)

    def _chunks(self) -> Iterable[Chunk]:
        return self._views

    def where(self, keep: Kernel[Mask]) -> Rows:
        """In memory it is cheaper to store the mask than to apply it in each pass."""
        mask, weight = self.map_rows(keep, bool), self._table.weight
        return ArrayRows(replace(self._table, weight=mask if weight is None else mask * weight), check=False)

    def take(self, positions: Index) -> Chunk:
        return self._table.select(positions).as_float()


class StreamRows(LocalRows):
    """Batches that `read()` yields anew for each pass. They may be empty; their `offset` is ignored."""

    def __init__(self, read: Callable[[], Iterable[Chunk]]) -> None:
        self._read = read
        self.n_rows = 0
        first = next((batch for batch in read() if len(batch)), None)
        require_rows(0 if first is None else len(first))
        assert first is not None
        self.n_columns, self.weighted = first.X.shape[1], first.weight is not None
        del first
        self.n_rows = self.map_reduce(count_checked)

    def _chunks(self) -> Iterator[Chunk]:
        offset = 0
        for batch in self._read():
            yield from batch.split(offset)
            offset += len(batch)


def count_checked(chunk: Chunk) -> int:
    chunk.check()
    return len(chunk)
