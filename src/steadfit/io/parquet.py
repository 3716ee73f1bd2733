"""Parquet files and folders of them, read a batch at a time."""

from __future__ import annotations

import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from steadfit.errors import DataError
from steadfit.io.source import Arrow, Block, Declared
from steadfit.results.text import quoted

BATCH_CELLS = 2**21  # 16 MB of numbers
BUFFER_BYTES = 2**18  # for each column; without it Arrow loads a row group whole, however large

_TYPES = {"number": pa.float64(), "date": pa.timestamp("us"), "text": pa.string()}


@dataclass(frozen=True)
class Part:
    """Row groups of one file. Small and picklable, so that a Dask worker can read it."""

    file: Any  # a path, or the bytes
    groups: list[int]
    first_row: int
    keys: dict[str, str | None]  # from folders named like year=2024

    def blocks(self, columns: dict[int, tuple[str, str]]) -> Iterator[Block]:
        """`columns` gives the name and kind at each position."""
        stored = [name for name, _ in columns.values() if name not in self.keys]
        size, row = max(1024, BATCH_CELLS // (len(columns) + 4)), self.first_row
        with _opened(self.file) as file:
            for batch in file.iter_batches(size, self.groups, stored):
                n = batch.num_rows
                cells = {
                    position: pa.repeat(pa.scalar(self.keys[name], pa.string()), n)
                    if name in self.keys
                    else _plain(batch.column(name), kind)
                    for position, (name, kind) in columns.items()
                }
                yield Block(np.arange(row, row + n), cells, np.ones(n, bool))
                row += n


class Parquet:
    separator, has_bom = ",", False

    def __init__(self, source: Path | pa.Buffer, name: str) -> None:
        self.name, self.on_disk = name, isinstance(source, Path)
        self.notes: list[str] = []
        self.parts: list[Part] = []
        self.n_rows = 0
        self._kinds: dict[str, str | None] = {}
        self._categories: set[str] = set()
        self._n_null: Counter[str] = Counter()
        self.header: list[str] = []
        is_folder = isinstance(source, Path) and source.is_dir()
        for file in _files(source) if is_folder else [source]:
            folders = file.relative_to(source).parts[:-1] if is_folder else ()
            self._add(file.absolute() if isinstance(file, Path) else file, _keys(folders))
        if not self.header:
            raise DataError(f"{name} holds no Parquet table. Name a file, or a folder of Parquet files.")
        self.kinds = [self._kinds[column] or "number" for column in self.header]
        self.declared = Declared(
            self.n_rows,
            [
                "category" if c in self._categories else k
                for c, k in zip(self.header, self.kinds, strict=True)
            ],
            [self.n_rows - self._n_null[column] if self._kinds[column] else 0 for column in self.header],
        )

    def _add(self, file: Any, keys: dict[str, str | None]) -> None:
        with _opened(file) as opened:
            schema, metadata = opened.schema_arrow, opened.metadata
        keys = {key: value for key, value in keys.items() if key not in schema.names}
        header = schema.names + list(keys)
        kinds = dict(zip(header, [*map(_kind, schema.types), *["text"] * len(keys)], strict=True))
        if not self.n_rows:
            self.header, self._kinds = header, kinds
        if not metadata.num_rows:
            return
        where = f"at row {self.n_rows + 1}, where {getattr(file, 'name', self.name)} begins"
        for column in sorted(set(kinds) ^ set(self._kinds)):
            raise DataError(
                f"Column {quoted(column)} comes or goes {where}. Give every file the same columns."
            )
        for column, kind in kinds.items():
            before = self._kinds[column] = self._kinds[column] or kind
            if kind and kind != before:
                raise DataError(
                    f"Column {quoted(column)} changes type {where}: from {before} to {kind}. "
                    "Write every file with the same types."
                )
        self._categories.update(field.name for field in schema if pa.types.is_dictionary(field.type))
        self._split(file, metadata, keys)

    def _split(self, file: Any, metadata: Any, keys: dict[str, str | None]) -> None:
        groups: list[int] = []
        n_rows = 0
        for group in range(metadata.num_row_groups):
            groups.append(group)
            stored = metadata.row_group(group)
            n_rows += stored.num_rows
            for column in map(stored.column, range(stored.num_columns)):
                if column.statistics is not None:
                    self._n_null[column.path_in_schema] += column.statistics.null_count or 0
            if n_rows * len(self.header) >= BATCH_CELLS or group == metadata.num_row_groups - 1:
                self.parts.append(Part(file, groups, self.n_rows + 1, keys))
                self.n_rows, groups, n_rows = self.n_rows + n_rows, [], 0

    def columns_at(self, positions: Sequence[int]) -> dict[int, tuple[str, str]]:
        return {position: (self.header[position], self.kinds[position]) for position in positions}

    def blocks(self, positions: Sequence[int]) -> Iterator[Block]:
        for part in self.parts:
            yield from part.blocks(self.columns_at(positions))


@contextmanager
def _opened(file: Any) -> Iterator[Any]:
    try:
        with pq.ParquetFile(file, buffer_size=BUFFER_BYTES, pre_buffer=False) as opened:
            yield opened
    except (pa.ArrowException, OSError) as error:
        name = file if isinstance(file, Path) else "The input"
        if isinstance(error, OSError) and error.errno:
            raise DataError(
                f"Cannot read {name}: {os.strerror(error.errno)}. "
                "On a cluster, every worker needs it at that path."
            ) from None
        raise DataError(f"{name} is a truncated or damaged Parquet file. Copy or export it again.") from error


def _files(folder: Path) -> list[Path]:
    """In natural order (part.2 before part.10), without markers such as _SUCCESS."""
    files = [
        file
        for file in folder.rglob("*")
        if file.is_file()
        and not any(part.startswith(("_", ".")) for part in file.relative_to(folder).parts)
        and is_parquet(file)
    ]
    return sorted(files, key=lambda file: re.sub(r"\d+", lambda digits: digits[0].zfill(20), str(file)))


def is_parquet(file: Path) -> bool:
    with file.open("rb") as stream:
        return stream.read(4) == b"PAR1" or file.suffix.lower() in (".parquet", ".parq", ".pq")


def _keys(folders: Sequence[str]) -> dict[str, str | None]:
    pairs = (map(unquote, folder.split("=", 1)) for folder in folders if "=" in folder)
    return {key: None if value == "__HIVE_DEFAULT_PARTITION__" else value for key, value in pairs}


def _kind(arrow_type: Any) -> str | None:
    types = pa.types
    if types.is_dictionary(arrow_type):
        return _kind(arrow_type.value_type)
    if types.is_null(arrow_type):
        return None
    if any(
        test(arrow_type)
        for test in (types.is_integer, types.is_floating, types.is_decimal, types.is_duration)
    ):
        return "number"
    if types.is_timestamp(arrow_type) or types.is_date(arrow_type):
        return "date"
    is_text = arrow_type in (pa.string(), pa.large_string(), pa.string_view(), pa.bool_()) or types.is_time(
        arrow_type
    )
    return "text" if is_text else "other"


def _plain(column: Arrow, kind: str) -> Arrow:
    """As float64, integers (whose digits a code needs), timestamps or strings. Lists and the like stay."""
    if pa.types.is_dictionary(column.type):
        column = column.dictionary_decode()
    if pa.types.is_duration(column.type):
        per_second = {"s": 1.0, "ms": 1e3, "us": 1e6, "ns": 1e9}[column.type.unit]
        return pc.divide(column.cast(pa.int64()).cast(pa.float64(), safe=False), per_second)
    if kind == "other" or pa.types.is_integer(column.type):
        return column
    return column.cast(_TYPES[kind], safe=False)
