"""Rows in Dask partitions. Kernels go to the rows, and only their summaries come back."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import reduce
from itertools import accumulate
from typing import Any, NamedTuple

import dask
import dask.array
import numpy as np

from steadfit.errors import DataError
from steadfit.rows.base import Kernel, Rows, T, add, apply, require_rows
from steadfit.rows.chunk import Chunk
from steadfit.rows.local import count_checked
from steadfit.rows.progress import begin_pass, watched
from steadfit.rows.threads import quiet_blas

FAN_IN = 8  # summaries added by one task; the fixed tree makes the sum independent of scheduling


class DaskRows(Rows):
    """`parts` are delayed Chunks, in row order. They may be empty; their `offset` is ignored."""

    def __init__(self, parts: Sequence[Any]) -> None:
        shapes = _compute([dask.delayed(_inspect)(part) for part in parts])
        self.sizes = [shape.n_rows for shape in shapes]
        self.n_rows = require_rows(sum(self.sizes))
        _, self.n_columns, self.weighted, _ = max(shapes)
        self._parts = list(zip(parts, accumulate(self.sizes, initial=0), self.sizes, strict=False))
        for shape, part in zip(shapes, self._parts, strict=True):
            if not shape.sound:  # read it again, now that its rows have their numbers, for the message
                _compute([dask.delayed(_reduce)(count_checked, *part)])

    def map_reduce(self, kernel: Kernel[T]) -> T:
        shipped = _ship(kernel)
        sums = [
            dask.delayed(_reduce)(shipped, part, start, size) for part, start, size in self._parts if size
        ]
        while len(sums) > 1:
            sums = [dask.delayed(_add_all)(*sums[i : i + FAN_IN]) for i in range(0, len(sums), FAN_IN)]
        total: T = _compute(sums)[0]
        return total

    def map_rows(self, kernel: Kernel[Any], dtype: Any) -> Any:
        shipped = _ship(kernel)
        blocks = [
            dask.array.from_delayed(dask.delayed(_per_row)(shipped, part, start, size, dtype), (size,), dtype)
            for part, start, size in self._parts
        ]
        return dask.array.concatenate(blocks)


def _ship(kernel: Kernel[Any]) -> Any:
    """The kernel as one opaque node of the graph, stored once however many partitions use it."""
    return dask.delayed([kernel], traverse=False)[0]


def _compute(tasks: list[Any]) -> Any:
    """One pass, on the current scheduler."""
    with watched():
        begin_pass()
        return dask.compute(*tasks)


class _Shape(NamedTuple):
    n_rows: int
    n_columns: int
    weighted: bool
    sound: bool


def _inspect(part: Chunk) -> _Shape:
    shape = len(part), part.X.shape[1], part.weight is not None
    try:
        return _Shape(*shape, sound=not len(part) or bool(_reduce(count_checked, part, 0, len(part))))
    except DataError:
        return _Shape(*shape, sound=False)


def _add_all(*summaries: Any) -> Any:
    with np.errstate(all="ignore"):
        return reduce(add, summaries)


def _results(kernel: Kernel[T], part: Chunk, start: int, size: int) -> Iterator[T]:
    if len(part) != size:
        raise DataError(
            f"The partition at row {start} had {size} rows, and now has {len(part)}. A fit reads its data "
            "several times: seed any random step, or persist() the data first."
        )
    part = replace(part, X=_packed(part.X), y=_packed(part.y), weight=_packed(part.weight))
    return (apply(kernel, chunk) for chunk in part.split(start))


def _packed(values: Any) -> Any:
    """Sums round by layout, and an array that moves between workers loses its gaps and its alignment."""
    if isinstance(values, np.ndarray) and not (values.flags.aligned and values.flags.forc):
        return values.copy("K")
    return values


def _reduce(kernel: Kernel[Any], part: Chunk, start: int, size: int) -> Any:
    with quiet_blas():
        return reduce(add, _results(kernel, part, start, size))


def _per_row(kernel: Kernel[Any], part: Chunk, start: int, size: int, dtype: Any) -> Any:
    with quiet_blas():
        return np.concatenate([np.empty(0, dtype), *_results(kernel, part, start, size)], dtype=dtype)
