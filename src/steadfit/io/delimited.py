"""CSV and its kin, parsed by Arrow a piece at a time."""

from __future__ import annotations

import codecs
import csv
import gzip
import io
import re
import zlib
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from typing import IO, Any, NamedTuple, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.csv

from steadfit.errors import DataError
from steadfit.io.dialect import find_dialect, ragged
from steadfit.io.extras import MAX_FOOTER_ROWS, Extras, is_footer
from steadfit.io.header import HEAD_ROWS
from steadfit.io.records import PIECE_BYTES, Piece, Quotes, line_start, pieces
from steadfit.io.source import Arrow, Block, in_threads

Reopen: TypeAlias = Callable[[], AbstractContextManager[IO[bytes]]]
_Odd: TypeAlias = dict[int, tuple[str, int]]  # rows of another width, by place in the piece: text and width


class _Parsed(NamedTuple):
    is_last: bool
    ends_line: bool
    columns: list[Arrow]
    odd: _Odd
    stray_quote: bool  # whether the rows end early, at one


class Delimited:
    """`reopen()` gives the file's bytes from the start."""

    declared = None

    def __init__(self, reopen: Reopen, name: str, encoding: str) -> None:
        self._reopen, self.name, self._encoding = reopen, name, encoding
        with self._reader() as read:
            start = read(PIECE_BYTES)
            lines = start.splitlines(keepends=True)
            if len(start) >= PIECE_BYTES and not lines.pop().isspace() and not lines:
                raise DataError(f"{name} has no line end in its first megabytes. Save it as a CSV table.")
            if b"\0" in b"".join(lines[:1]):
                raise self._not_text()
            self._dialect = find_dialect(lines[: 10 * HEAD_ROWS], name)
        self.header, self.separator = self._dialect.header, self._dialect.separator
        self.hint = "Separate columns by commas, semicolons or tabs." if len(self.header) == 1 else ""
        self.has_bom = start.startswith(codecs.BOM_UTF8)
        self._quotes = Quotes(self.separator)
        self._extras = Extras(self._dialect.head, self._dialect.layout)
        if self._quotes.runaway(start[: self._dialect.data_start].removeprefix(codecs.BOM_UTF8)) is not None:
            raise self._stray_quote(self._dialect.layout.row + 1)

    @property
    def notes(self) -> list[str]:
        return self._extras.notes

    def blocks(self, positions: Sequence[int], numbers: Collection[int] = ()) -> Iterator[Block]:
        """The columns at `numbers` come as float64 from each piece in which they all hold bare numbers."""
        extras = Extras(self._dialect.head, self._dialect.layout)
        row = self._dialect.layout.first_data_row + 1
        with self._reader() as read:
            rest = read(PIECE_BYTES)[self._dialect.data_start :]
            for parsed in in_threads(partial(self._parse, numbers), pieces(read, rest, self._quotes)):
                n_rows = len(parsed.columns[0]) + len(parsed.odd)
                if parsed.stray_quote:
                    raise self._stray_quote(row + n_rows)
                rows = np.delete(np.arange(row, row + n_rows), list(parsed.odd))
                block = Block(rows, dict(enumerate(parsed.columns)), np.ones(len(rows), bool))
                block = extras.mark(block, parsed.is_last)
                self._explain(parsed, row, block, extras)
                row += n_rows
                yield block
        self._extras = extras

    def _parse(self, numbers: Collection[int], piece: Piece) -> _Parsed:
        data, separator = piece.data, self.separator.encode()
        if self._dialect.padded:
            data = data.replace(separator + b' "', separator + b'"')
        if not data.isascii():
            data.decode()  # raises for other bytes than UTF-8
            data = data.replace(codecs.BOM_UTF8, b"")  # where files were joined end to end
        try:
            columns, odd = _split(data, self.separator, len(self.header), numbers)
            are_bare = not any(np.isinf(columns[p].to_numpy(zero_copy_only=False)).any() for p in numbers)
        except pa.ArrowInvalid:
            are_bare = False
        if not are_bare:
            columns, odd = _split(data, self.separator, len(self.header))
        spans_lines = b'"' in data and (piece.is_last or data.count(b"\n") != len(columns[0]) + len(odd))
        stray = self._quotes.runaway(data) if spans_lines else None
        if stray is not None:
            columns, odd = _split(data[: line_start(data, stray)], self.separator, len(self.header))
        return _Parsed(piece.is_last, data.endswith((b"\n", b"\r")), columns, odd, stray is not None)

    def _explain(self, parsed: _Parsed, first_row: int, block: Block, extras: Extras) -> None:
        """Skip the rows of another width that are blank, comments or a footer. Any other is an error."""
        last_data = block.rows[block.is_data].max(initial=0)
        blank = set(block.rows[~block.is_data][-MAX_FOOTER_ROWS:].tolist())
        for place, (text, n_cells) in sorted(parsed.odd.items()):
            row = first_row + place
            if not text.strip(f'{self.separator} \t"\0\x1a'):
                blank.add(row)
            elif text.lstrip('" ').startswith("#"):
                extras.skip("of comments", row, text)
            elif (
                parsed.is_last
                and 0 < last_data < row < last_data + MAX_FOOTER_ROWS
                and self._is_footer(text, row - 1 in blank, parsed.ends_line)
            ):
                extras.skip("below the data", row, text)
                blank.add(row)
            else:
                raise ragged(self.name, row, text, n_cells, len(self.header))

    def _is_footer(self, text: str, after_blank: bool, ends_line: bool) -> bool:
        if not (ends_line or after_blank or re.match(r"\W|[^\d]*:", text)):
            return False  # as likely a row cut short
        cells = next(csv.reader([text[: csv.field_size_limit()]], delimiter=self.separator))
        return is_footer([cell.strip() for cell in cells if cell.strip()] or [text], after_blank)

    @contextmanager
    def _reader(self) -> Iterator[Callable[[int], bytes]]:
        """A function that reads the file as UTF-8. Errors in the bytes become messages."""
        try:
            with self._reopen() as stream:
                if self._encoding == "utf-8":
                    yield stream.read
                else:
                    text = io.TextIOWrapper(stream, self._encoding, newline="")
                    yield lambda size: text.read(size).encode()
        except UnicodeError:
            raise self._not_text() from None
        except (EOFError, zlib.error, gzip.BadGzipFile):
            raise DataError(
                f"{self.name} is a truncated or damaged gzip file. Copy or export it again."
            ) from None

    def _not_text(self) -> DataError:
        return DataError(
            f"{self.name} is binary, or is not {self._encoding.upper()} text. Name its encoding with "
            "--encoding (cp1252 for Excel's CSV, utf-16 for its Unicode text), or save it as CSV UTF-8."
        )

    def _stray_quote(self, row: int) -> DataError:
        return DataError(
            f"{self.name} has a quote in row {row} that is never closed. Close or remove it; "
            "if the file was truncated, export it again."
        )


def _split(
    data: bytes, separator: str, width: int, numbers: Collection[int] = ()
) -> tuple[list[Arrow], _Odd]:
    """The columns of the rows that have `width` cells, and the other rows."""
    names = [str(position) for position in range(width)]
    odd: _Odd = {}
    if not data:
        return [pa.array([], pa.float64() if p in numbers else pa.string()) for p in range(width)], odd

    def set_aside(row: Any) -> str:
        odd[row.number - 1] = row.text, row.actual_columns
        return "skip"

    def parse(data: bytes) -> Any:
        read = pyarrow.csv.ReadOptions(use_threads=False, block_size=len(data) + 1, column_names=names)
        rows = pyarrow.csv.ParseOptions(
            delimiter=separator,
            newlines_in_values=True,
            ignore_empty_lines=False,
            invalid_row_handler=set_aside,
        )
        types = pyarrow.csv.ConvertOptions(
            column_types={name: pa.float64() if int(name) in numbers else pa.string() for name in names},
            null_values=[""],
            strings_can_be_null=True,
            check_utf8=False,
        )
        return pyarrow.csv.read_csv(pa.py_buffer(data), read, rows, types)

    table = parse(data)
    if width > 1 and all(column.null_count for column in table.columns):
        # Arrow reads an empty line as a row of empty cells. With a space in it, it is set aside.
        places = np.delete(np.arange(len(table) + len(odd)), list(odd))
        parse(re.sub(rb"\n(?=[\r\n])|\r(?=\r)|^(?=[\r\n])", rb"\g<0> ", data))
        table = table.filter(~np.isin(places, list(odd)))
    return [
        cells.chunk(0) if cells.num_chunks == 1 else cells.combine_chunks() for cells in table.columns
    ], odd
