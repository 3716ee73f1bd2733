"""Parsed blocks, kept for later passes: in memory up to a bound, and past it in a nameless temporary file."""

from __future__ import annotations

import tempfile
import threading
import weakref
from collections.abc import Iterator, Sequence
from typing import IO, Any, NamedTuple

import numpy as np
import pyarrow as pa

from steadfit.arrays import Index
from steadfit.errors import DataError

MEMORY_BYTES = 2**28  # a million rows of 30 numbers stay in memory


class Typed(NamedTuple):
    """Data rows whose columns, by position, are NumPy arrays or dictionary-encoded text."""

    rows: Index
    values: dict[int, Any]


class Store:
    def __init__(self) -> None:
        self._blocks: list[Typed | tuple[int, int]] = []  # a block, or its offset and size in the file
        self._n_bytes = 0
        self._file: IO[bytes] | None = None
        self._lock = threading.Lock()

    def add(self, block: Typed) -> None:
        self._n_bytes += block.rows.nbytes + sum(values.nbytes for values in block.values.values())
        if self._n_bytes <= MEMORY_BYTES:
            self._blocks.append(block)
            return
        batch = pa.record_batch({"rows": block.rows} | {str(p): values for p, values in block.values.items()})
        try:
            if self._file is None:
                self._file = tempfile.TemporaryFile()  # noqa: SIM115  (closed with this object)
                weakref.finalize(self, self._file.close)
            start = self._file.tell()
            with pa.ipc.new_stream(self._file, batch.schema) as writer:
                writer.write_batch(batch)
        except OSError as error:
            raise DataError(
                f"Cannot keep the table in {tempfile.gettempdir()}: {error.strerror}. Set TMPDIR to a folder "
                "with more room, or convert the file to Parquet."
            ) from error
        self._blocks.append((start, self._file.tell() - start))

    def blocks(self, positions: Sequence[int]) -> Iterator[Typed]:
        for block in self._blocks:
            yield block if isinstance(block, Typed) else self._load(*block, positions)

    def _load(self, start: int, size: int, positions: Sequence[int]) -> Typed:
        assert self._file is not None
        with self._lock:
            self._file.seek(start)
            batch = pa.ipc.open_stream(self._file.read(size)).read_next_batch()
        columns = {position: batch.column(str(position)) for position in positions}
        values = {p: c if pa.types.is_dictionary(c.type) else np.asarray(c) for p, c in columns.items()}
        return Typed(np.asarray(batch.column("rows")), values)
