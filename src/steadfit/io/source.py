"""What every kind of file gives the reader: blocks of cells that have not been interpreted yet."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol, TypeAlias, TypeVar

import pyarrow as pa

from steadfit.arrays import Index, Mask

S = TypeVar("S")
T = TypeVar("T")
Arrow: TypeAlias = Any  # a pyarrow array

MAX_THREADS = 8  # past this, the one thread that reads the file cannot keep the others busy


@dataclass(frozen=True)
class Block:
    """Consecutive rows of a file. `cells` is keyed by the column's position; an empty cell is null."""

    rows: Index  # as a spreadsheet numbers them
    cells: dict[int, Arrow]
    is_data: Mask  # False for blank rows, comments, totals and the like

    def select(self, keep: Mask) -> Block:
        if keep.all():
            return self
        cells = {position: column.filter(keep) for position, column in self.cells.items()}
        return Block(self.rows[keep], cells, self.is_data[keep])


class Declared(NamedTuple):
    n_rows: int
    kinds: list[str]  # number, date, text, category or other, by position
    n_filled: list[int]  # or more, where the file does not count its nulls


class Source(Protocol):
    name: str  # for messages
    header: list[str]  # as in the file; "" where a column has no name
    separator: str
    has_bom: bool
    hint: str  # what to try when a column is not found

    @property
    def declared(self) -> Declared | None:
        """What the file says of its own columns. One that says so is also quick to read again."""

    @property
    def notes(self) -> list[str]:
        """What was skipped. Complete after one pass."""

    def blocks(self, positions: Sequence[int]) -> Iterator[Block]:
        """One pass over the rows below the header, with at least the columns at `positions`."""


def in_threads(function: Callable[[S], T], items: Iterable[S]) -> Iterator[T]:
    """`map` on Arrow's share of the cores, with few items in flight since each is megabytes."""
    n_threads = min(pa.cpu_count(), MAX_THREADS)
    pending: deque[Future[T]] = deque()
    with ThreadPoolExecutor(n_threads, thread_name_prefix="steadfit-read") as pool:
        for item in items:
            pending.append(pool.submit(function, item))
            if len(pending) > n_threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
