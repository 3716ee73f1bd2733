"""Rows in Dask partitions. Kernels go to the rows, and only their summaries come back."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce
from itertools import accumulate
from typing import Any

import dask
import dask.array
import numpy as np

from steadfit.rows.base import Kernel, Rows, T, add, apply, require_rows
from steadfit.rows.chunk import Chunk
from steadfit.rows.local import count_checked
from steadfit.rows.threads import quiet_blas

FAN_IN = 8  # summaries added by one task; the fixed tree makes the sum independent of scheduling


class DaskRows(Rows):
    """`parts` are delayed Chunks, in row order. They may be empty; their `offset` is ignored."""

    def __init__(self, parts: Sequence[Any]) -> None:
        shapes = dask.compute(*(dask.delayed(_shape)(part) for part in parts))
        self.sizes = [size for size, _, _ in shapes]
        self.n_rows = require_rows(sum(self.sizes))
        _, self.n_columns, self.weighted = max(shapes)
        self._parts = list(zip(parts, accumulate(self.sizes, initial=0), self.sizes, strict=False))
        self.map_reduce(count_checked)

    def map_reduce(self, kernel: Kernel[T]) -> T:
        shipped = _ship(kernel)
        sums = [dask.delayed(_reduce)(shipped, part, offset) for part, offset, size in self._parts if size]
        while len(sums) > 1:
            sums = [dask.delayed(_add_all)(*sums[i : i + FAN_IN]) for i in range(0, len(sums), FAN_IN)]
        total: T = sums[0].compute()
        return total

    def map_rows(self, kernel: Kernel[Any], dtype: Any) -> Any:
        shipped = _ship(kernel)
        blocks = [
            dask.array.from_delayed(dask.delayed(_per_row)(shipped, part, offset, dtype), (size,), dtype)
            for part, offset, size in self._parts
        ]
        return dask.array.concatenate(blocks)


def _ship(kernel: Kernel[Any]) -> Any:
    """The kernel as one opaque node of the graph, stored once however many partitions use it."""
    return dask.delayed([kernel], traverse=False)[0]


def _shape(part: Chunk) -> tuple[int, int, bool]:
    return len(part), part.X.shape[1], part.weight is not None


def _add_all(*summaries: Any) -> Any:
    return reduce(add, summaries)


def _reduce(kernel: Kernel[Any], part: Chunk, offset: int) -> Any:
    with quiet_blas():
        return reduce(add, (apply(kernel, chunk) for chunk in part.split(offset)))


def _per_row(kernel: Kernel[Any], part: Chunk, offset: int, dtype: Any) -> Any:
    with quiet_blas():
        return np.concatenate([np.empty(0, dtype), *(apply(kernel, chunk) for chunk in part.split(offset))])
