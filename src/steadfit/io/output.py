"""Write rows of a file as they were, with columns added, so that no cell runs in a spreadsheet."""

from __future__ import annotations

import codecs
import gzip
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import IO, Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from steadfit.io.cells import cast
from steadfit.io.numbers import matches, parse_numbers, plain_spelling
from steadfit.io.source import Arrow, Block, in_threads
from steadfit.io.stored import as_text
from steadfit.io.table import Table
from steadfit.results.names import fold
from steadfit.results.text import printable

WRITTEN_CELLS = 2**18  # at a time: as text, with its copies, a number takes ten times the room

_RUNS = r"^[\t\r]|^[\s\x00-\x1f]*([=@\x{FF1D}\x{FF20}]|[-+\x{FF0B}\x{FF0D}].*[^-\s])"
_CONTROL = r"[\x00-\x08\x0b-\x1f\x7f-\x{9f}\x{202a}-\x{202e}\x{2066}-\x{2069}]"


def every_row(
    table: Table, columns: Sequence[str], add: Callable[[pd.DataFrame], pd.DataFrame]
) -> Iterator[Arrow]:
    """The file's rows beside what `add` makes of their `columns`."""
    framer = table.framer(columns)
    for block in table.originals():
        added = add(framer.of_cells(block.select(block.is_data)))
        yield _beside(table, block, added.reindex(block.rows), False)


def outlier_rows(table: Table, outliers: pd.DataFrame) -> Iterator[Arrow]:
    """The rows that `Result.outliers` lists, in the file's order, each with its number and the reason."""
    added = outliers[["expected", "reason"]].assign(rank=np.arange(1, len(outliers) + 1)).sort_index()
    for block in table.originals():
        here = added.loc[block.rows[0] : block.rows[-1]] if len(block.rows) else added.iloc[:0]
        yield _beside(table, block.select(np.isin(block.rows, here.index)), here, True)


def _beside(table: Table, block: Block, added: pd.DataFrame, numbered: bool) -> Arrow:
    """A block's cells and then `added`, row for row. An added column never takes a name from the file."""
    taken = set(map(fold, table.source.header))

    def free(name: str) -> str:
        return free(f"steadfit_{name}") if name in taken else name

    names = [*table.source.header, *map(free, added.columns)]
    new = pa.Table.from_pandas(added, preserve_index=False, nthreads=1).columns
    columns = [*block.cells.values(), *(column.combine_chunks() for column in new)]
    if numbered:
        names, columns = [free("row"), *names], [pa.array(block.rows), *columns]
    return pa.record_batch(columns, names)


def write_file(table: Table, batches: Iterable[Arrow], path: Path, like: Path) -> None:
    """Write one or more batches to `path`, in the format that the name `like` asks for."""
    suffixes = [suffix.lower() for suffix in like.suffixes]
    if suffixes[-1:] == [".parquet"]:
        _write_parquet(iter(batches), path)
        return
    separator = table.source.separator
    if ".tsv" in suffixes[-2:]:
        separator = "\t"
    elif ".csv" in suffixes[-2:] and separator != ";":
        separator = ","
    stream: Any
    with gzip.open(path, "wb", compresslevel=1) if suffixes[-1:] == [".gz"] else path.open("wb") as stream:
        stream.write(codecs.BOM_UTF8 * table.source.has_bom)  # Excel needs it to take the file as UTF-8
        _write_text(iter(batches), stream, separator, table.decimal, escape=False)


def write_stream(table: Table, batches: Iterable[Arrow], stream: IO[bytes]) -> None:
    """The same for standard output, where control characters are spelt out."""
    _write_text(iter(batches), stream, table.source.separator, table.decimal, escape=True)


def _write_text(
    batches: Iterator[Arrow], stream: IO[bytes], separator: str, decimal: str, escape: bool
) -> None:
    def lines(columns: Sequence[Arrow]) -> Any:
        cells = [_cells(column, separator, decimal, escape) for column in columns]
        rows = pc.binary_join_element_wise(pc.binary_join_element_wise(*cells, separator), "", "\n")
        return pc.binary_join(pa.ListArray.from_arrays([0, len(rows)], rows), "")[0].as_buffer()

    first = next(batches)
    stream.write(lines([pa.array([name]) for name in first.schema.names]))
    step = max(256, WRITTEN_CELLS // first.num_columns)
    slices = (
        batch.slice(i, step).columns for batch in chain([first], batches) for i in range(0, len(batch), step)
    )
    for text in in_threads(lines, slices):
        stream.write(text)


def _cells(column: Arrow, separator: str, decimal: str, escape: bool) -> Arrow:
    texts = as_text(column)
    if pa.types.is_floating(column.type) and decimal != ".":
        texts = pc.replace_substring(texts, ".", decimal)
    if _are_bare_numbers(texts, separator):
        return texts.fill_null("")
    encoded = texts.fill_null("").dictionary_encode()
    return _guarded(encoded.dictionary, separator, escape).take(encoded.indices)


def _guarded(texts: Arrow, separator: str, escape: bool) -> Arrow:
    if escape and (odd := matches(texts, _CONTROL)).any():
        spelt = [printable(text) for text in texts.filter(odd).to_pylist()]
        texts = pc.replace_with_mask(texts, odd, pa.array(spelt, pa.string()))
    if (runs := matches(texts, "(?s)" + _RUNS).copy()).any():
        point, comma, _ = parse_numbers(plain_spelling(texts.filter(runs)))
        runs[runs] = np.isnan(point) & np.isnan(comma)
        texts = pc.if_else(runs, pc.binary_join_element_wise("'", texts, ""), texts)
    # A spreadsheet may split at another separator than ours, so what would then run is quoted too.
    needs_quotes = matches(texts, rf'["\r\n\x{ord(separator):02x}]|[,;\t]\s*[-+=@]')
    in_quotes = pc.binary_join_element_wise('"', pc.replace_substring(texts, '"', '""'), '"', "")
    return pc.if_else(needs_quotes, in_quotes, texts)


def _are_bare_numbers(texts: Arrow, separator: str) -> bool:
    """The fast path: numbers need neither quotes nor an apostrophe."""
    numbers = None if separator in "+-.eE" else cast(texts, pa.float64())
    return numbers is not None and np.isfinite(numbers).sum() == len(texts) - texts.null_count


def _write_parquet(batches: Iterator[Arrow], path: Path) -> None:
    import pyarrow.parquet as pq

    first = next(batches)
    names = [name or f"column_{i + 1}" for i, name in enumerate(first.schema.names)]
    with pq.ParquetWriter(path, first.rename_columns(names).schema) as writer:
        for batch in chain([first], batches):
            writer.write_batch(batch.rename_columns(names).cast(writer.schema))
