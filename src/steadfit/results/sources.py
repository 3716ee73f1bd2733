"""Frames, files and Dask partitions, as batches of cells and then as `Rows`."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import accumulate, chain
from typing import Any, Protocol, TypeVar

import numpy as np
import pandas as pd

from steadfit.arrays import Array, Index
from steadfit.results.cells import Batch, Kind, as_kind, batch_of, kind_of
from steadfit.rows import ArrayRows, Chunk, Rows
from steadfit.rows.chunk import concatenate
from steadfit.rows.local import LocalRows
from steadfit.rows.progress import begin_pass
from steadfit.rows.threads import ordered_map

T = TypeVar("T")

HELD_FROM_FILE = 25_000_000  # cells (200 MB) kept of a file, and of its design: both fit in 1 GB with room
HELD_FROM_FRAME = 250_000_000  # cells (2 GB) of a frame's design; a larger one is rebuilt for each pass
SLICE_CELLS = 2**22  # of a design that is not held, built at a time


class Table(Protocol):
    """A file that is read in batches, as `steadfit.io.table.open_table` returns it."""

    @property
    def columns(self) -> list[str]: ...

    @property
    def notes(self) -> list[str]: ...

    def batches(self, columns: Sequence[str] | None = None) -> Iterator[pd.DataFrame]: ...


class Encoder(Protocol):
    @property
    def width(self) -> int: ...

    @property
    def weighted(self) -> bool: ...

    def __call__(self, batch: Batch, out: Array | None = None) -> Chunk:
        """The usable rows. Their transposed design is written to `out`, if given."""


class Source(ABC):
    """The columns that a fit reads."""

    kinds: dict[str, Kind]
    index: Callable[[Any], pd.Index] = pd.Index  # from `Chunk.label` to the user's names for those rows

    @abstractmethod
    def map(self, function: Callable[..., T], *per_batch: Iterable[Any]) -> Iterable[T]:
        """`function(batch, *arguments)` for each batch, in order."""

    @abstractmethod
    def rows(self, encode: Encoder, sizes: Sequence[int]) -> Rows:
        """`sizes` counts the usable rows of each batch."""

    def sample(self, columns: Sequence[str], size: int) -> Batch:
        """All rows, or `size` of them, at positions that do not depend on how the table is split."""
        edges = list(accumulate(self.map(len), initial=0))
        n = edges[-1]
        marks = (
            (np.arange(size) + np.random.default_rng(0).random(size)) * (n / size) if n > size else range(n)
        )
        positions = np.asarray(marks, dtype=np.intp)
        parts = np.split(positions, np.searchsorted(positions, edges[1:-1]))
        local = (part - start for part, start in zip(parts, edges, strict=False))
        frames = list(self.map(partial(_take, columns), local))
        return batch_of({name: self.kinds[name] for name in columns}, pd.concat(frames, ignore_index=True))


def _take(columns: Sequence[str], batch: Batch, positions: Index) -> pd.DataFrame:
    return pd.DataFrame({name: batch.cells[name][positions] for name in columns})


def _kinds(frame: pd.DataFrame, labels: Collection[str]) -> dict[str, Kind]:
    """Labels stay as they are: as floats, long identifiers would run together."""
    return {name: "text" if name in labels else kind_of(column) for name, column in frame.items()}


class _Rebuilt(LocalRows):
    """A design that is too large to hold, so that each pass builds it again."""

    def __init__(self, read: Callable[[], Iterable[Batch]], encode: Encoder, n_rows: int) -> None:
        self._read, self._encode = read, encode
        self.n_rows, self.n_columns, self.weighted = n_rows, encode.width, encode.weighted

    def _chunks(self) -> Iterator[Chunk]:
        step, offset = SLICE_CELLS // self.n_columns, 0
        for batch in self._read():
            for start in range(0, len(batch), step):
                chunk = self._encode(batch.select(slice(start, start + step)))
                yield from chunk.split(offset)
                offset += len(chunk)


class LocalSource(Source):
    held_cells: int

    @abstractmethod
    def _batches(self) -> Iterable[Batch]: ...

    def map(self, function: Callable[..., T], *per_batch: Iterable[Any]) -> Iterable[T]:
        begin_pass()
        return map(function, self._batches(), *per_batch)

    def rows(self, encode: Encoder, sizes: Sequence[int]) -> Rows:
        if sum(sizes) * encode.width > self.held_cells:
            return _Rebuilt(self._batches, encode, sum(sizes))
        columns = np.empty((encode.width, sum(sizes)))
        places = zip(self._batches(), np.hsplit(columns, np.cumsum(sizes)[:-1]), strict=True)
        chunks = ordered_map(lambda place: encode(*place), places)
        rest = concatenate([replace(chunk, X=chunk.X[:, :0]) for chunk in chunks])
        return ArrayRows(replace(rest, X=columns.T), check=False)


class FrameSource(LocalSource):
    held_cells = HELD_FROM_FRAME

    def __init__(self, frame: pd.DataFrame, labels: Collection[str]) -> None:
        self.kinds, self.index = _kinds(frame, labels), frame.index.take
        cells = {name: as_kind(frame[name], kind) for name, kind in self.kinds.items()}
        self._batch = Batch(cells, np.arange(len(frame)))

    def _batches(self) -> Iterable[Batch]:
        return [self._batch]


class TableSource(LocalSource):
    """A small file is kept from its first reading; a large one is read again for each pass."""

    held_cells = HELD_FROM_FILE

    def __init__(self, table: Table, columns: Sequence[str], labels: Collection[str]) -> None:
        self._read = partial(table.batches, list(columns))
        frames = iter(self._read())
        first = next(frames, pd.DataFrame(columns=columns))
        self.kinds = _kinds(first, labels)
        self._held: list[Batch] | None = []
        cells = 0
        for frame in chain([first], frames):
            if (cells := cells + frame.size) > self.held_cells:
                self._held = None
                break
            self._held.append(batch_of(self.kinds, with_sorted_levels(frame)))

    def _batches(self) -> Iterable[Batch]:
        return self._held or (batch_of(self.kinds, with_sorted_levels(frame)) for frame in self._read())


class DaskSource(Source):
    def __init__(self, frame: Any, labels: Collection[str]) -> None:
        self.kinds = _kinds(
            pd.DataFrame({name: pd.Series(dtype=dtype) for name, dtype in frame.dtypes.items()}), labels
        )
        self._parts = frame.to_delayed()

    def _delayed(self, function: Callable[..., Any], *per_batch: Iterable[Any]) -> list[Any]:
        import dask

        task = dask.delayed(partial(_on_partition, function, self.kinds))
        return list(map(task, self._parts, *per_batch))

    def map(self, function: Callable[..., T], *per_batch: Iterable[Any]) -> Iterable[T]:
        import dask

        return list(dask.compute(*self._delayed(function, *per_batch)))

    def rows(self, encode: Encoder, sizes: Sequence[int]) -> Rows:
        from steadfit.rows.cluster import DaskRows

        return DaskRows(self._delayed(encode))


def _on_partition(function: Callable[..., T], kinds: dict[str, Kind], frame: pd.DataFrame, *more: Any) -> T:
    return function(batch_of(kinds, frame), *more)


def with_sorted_levels(frame: pd.DataFrame) -> pd.DataFrame:
    """For categories in the order in which a reader met them, which must not pick the baseline."""
    unsorted = {
        name: frame[name].cat.reorder_categories(dtype.categories.sort_values())
        for name, dtype in frame.dtypes.items()
        if isinstance(dtype, pd.CategoricalDtype)
        and not (dtype.ordered or dtype.categories.is_monotonic_increasing)
    }
    frame = frame.copy(deep=False)
    for name, column in unsorted.items():
        frame[name] = column
    return frame
