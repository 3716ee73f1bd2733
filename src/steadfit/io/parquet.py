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
import pyarrow.parquet as pq

from steadfit.errors import DataError
from steadfit.io.source import Block, Declared
from steadfit.io.stored import plain_type
from steadfit.results.text import quoted

BATCH_CELLS = 2**21  # 16 MB of numbers
BUFFER_BYTES = 2**18  # for each column; without it Arrow loads a row group whole, however large


@dataclass(frozen=True)
class Part:
    """Row groups of one file. Small and picklable, so that a Dask worker can read it."""

    file: Any  # a path, or the bytes
    groups: list[int]
    first_row: int
    keys: dict[str, str | None]  # from folders named like year=2024

    def blocks(self, columns: dict[int, tuple[str, Any]]) -> Iterator[Block]:
        """`columns` gives the name and the Arrow type at each position."""
        stored = [name for name, _ in columns.values() if name not in self.keys]
        size, row = max(1024, BATCH_CELLS // (len(columns) + 4)), self.first_row
        with _opened(self.file) as file:
            for batch in file.iter_batches(size, self.groups, stored):
                n = batch.num_rows
                cells = {
                    position: pa.repeat(pa.scalar(self.keys[name], pa.string()), n)
                    if name in self.keys
                    else batch.column(name).cast(arrow_type, safe=False)
                    for position, (name, arrow_type) in columns.items()
                }
                yield Block(np.arange(row, row + n), cells, np.ones(n, bool))
                row += n


class Parquet:
    separator, has_bom, hint = ",", False, ""

    def __init__(self, source: Path | pa.Buffer, name: str) -> None:
        self.name, self.on_disk = name, isinstance(source, Path)
        self.notes: list[str] = []
        self.parts: list[Part] = []
        self.n_rows = 0
        self._types: dict[str, Any] = {}  # that hold the values of every file
        self._categories: set[str] = set()
        self._n_null: Counter[str] = Counter()
        self.header: list[str] = []
        is_folder = isinstance(source, Path) and source.is_dir()
        for file in _files(source) if is_folder else [source]:
            folders = file.relative_to(source).parts[:-1] if is_folder else ()
            self._add(file.absolute() if isinstance(file, Path) else file, _keys(folders))
        if not self.header:
            raise DataError(f"{name} holds no Parquet table. Name a file, or a folder of Parquet files.")
        self.declared = Declared(
            self.n_rows,
            ["category" if c in self._categories else _kind(self._types[c]) for c in self.header],
            [0 if self._types[c] == pa.null() else self.n_rows - self._n_null[c] for c in self.header],
        )

    def _add(self, file: Any, keys: dict[str, str | None]) -> None:
        with _opened(file) as opened:
            schema, metadata = opened.schema_arrow, opened.metadata
        keys = {key: value for key, value in keys.items() if key not in schema.names}
        categories = {
            field.name: field.type.value_type for field in schema if pa.types.is_dictionary(field.type)
        }
        types = (
            dict(zip(schema.names, schema.types, strict=True)) | categories | dict.fromkeys(keys, pa.string())
        )
        if not self.n_rows:
            self.header, self._types = schema.names + list(keys), types
        if not metadata.num_rows:
            return
        where = f"at row {self.n_rows + 1}, where {getattr(file, 'name', self.name)} begins"
        for column in sorted(set(types) ^ set(self._types)):
            raise DataError(
                f"Column {quoted(column)} comes or goes {where}. Give every file the same columns."
            )
        for column, stored in types.items():
            both = [pa.schema({column: one}) for one in (self._types[column], stored)]
            try:
                self._types[column] = pa.unify_schemas(both, promote_options="permissive").types[0]
            except pa.ArrowException:
                raise DataError(
                    f"Column {quoted(column)} changes type {where}: from {self._types[column]} to {stored}. "
                    "Write every file with the same types."
                ) from None
        self._categories.update(categories)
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

    def columns_at(self, positions: Sequence[int]) -> dict[int, tuple[str, Any]]:
        return {p: (self.header[p], self._types[self.header[p]]) for p in positions}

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
    if file.suffix.lower() in (".parquet", ".parq", ".pq"):
        return True
    with file.open("rb") as stream:
        return stream.read(4) == b"PAR1"


def _keys(folders: Sequence[str]) -> dict[str, str | None]:
    pairs = (map(unquote, folder.split("=", 1)) for folder in folders if "=" in folder)
    return {key: None if value == "__HIVE_DEFAULT_PARTITION__" else value for key, value in pairs}


def _kind(arrow_type: Any) -> str:
    kinds = {pa.float64(): "number", pa.timestamp("us"): "date", pa.string(): "text"}
    return "number" if pa.types.is_integer(arrow_type) else kinds.get(plain_type(arrow_type), "other")
