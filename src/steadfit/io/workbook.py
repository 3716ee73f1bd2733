"""One sheet of an xlsx workbook, read by calamine."""

from __future__ import annotations

import datetime
import re
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial, reduce
from itertools import islice
from typing import IO, Any

import numpy as np
import pyarrow as pa
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from steadfit.errors import DataError, OptionError
from steadfit.io.extras import MAX_FOOTER_ROWS, Extras
from steadfit.io.header import HEAD_ROWS, find_header
from steadfit.io.source import Arrow, Block
from steadfit.results.names import fold
from steadfit.results.text import listed, quoted

MAX_UNPACKED_BYTES = 10**9  # a million rows of 25 columns unpack to about this
MAX_SHEET_CELLS = 50_000_000  # calamine holds every cell up to the last filled one, at 32 bytes each
BLOCK_CELLS = 2**20

_FILLED_CELL = re.compile(rb"""[<:]c\s[^<>]*?\br=["']([A-Za-z]{1,7})(\d{1,10})["'][^<>]*+(?<!/)>""")


class Workbook:
    separator, has_bom, declared = ",", False, None

    def __init__(self, stream: IO[bytes], name: str, sheet: str | int | None, decimal: str | None) -> None:
        self.name, self._decimal = name, decimal or "."
        try:
            _check_size(stream, name)
            stream.seek(0)
            self._sheet, self.hint = _choose(CalamineWorkbook.from_filelike(stream), sheet, name)
        except (CalamineError, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError):
            raise DataError(
                f"{name} is a truncated or damaged workbook. Save it again as xlsx or CSV."
            ) from None
        if self.hint:
            self.name = f"{name} (sheet {quoted(self._sheet.name)})"
        self._head = [[self._spell(cell) or "" for cell in row] for row in islice(self._rows(), HEAD_ROWS)]
        self._layout = find_header(self._head, self._sheet.width, self.name)
        self.header = self._head[self._layout.row]
        self._extras = Extras(self._head, self._layout)
        self._holds_text: set[int] = set()  # so that after one pass, a column has one type in every block

    @property
    def notes(self) -> list[str]:
        return [self.hint, *self._extras.notes] if self.hint else self._extras.notes

    def _rows(self) -> Iterator[list[Any]]:
        """From the sheet's first row and its first filled column. A cell merged downwards fills its rows."""
        width, left = self._sheet.width, (self._sheet.start or (0, 0))[1]
        merges = defaultdict(list)
        for (top, column), (bottom, _) in self._sheet.merged_cell_ranges:
            if bottom > top and 0 <= column - left < width:
                merges[top].append((column - left, bottom))
        open_merges: dict[int, tuple[int, Any]] = {}
        for i, cells in enumerate(self._sheet.iter_rows() if width else []):
            row = cells[-width:]
            for column, (bottom, value) in open_merges.items():
                if i <= bottom:
                    row[column] = value
            open_merges.update({column: (bottom, row[column]) for column, bottom in merges.get(i, ())})
            yield row

    def blocks(self, positions: Sequence[int]) -> Iterator[Block]:
        extras = Extras(self._head, self._layout)
        start, end = self._layout.first_data_row, (self._sheet.end or (0, 0))[0] + 1
        rows, step = islice(self._rows(), start, None), max(HEAD_ROWS, BLOCK_CELLS // len(self.header))
        while start < end:
            stop = start + step if start + step + MAX_FOOTER_ROWS < end else end
            columns = zip(*islice(rows, stop - start), strict=True)
            cells = {position: self._column(position, column) for position, column in enumerate(columns)}
            block = Block(np.arange(start + 1, stop + 1), cells, np.ones(stop - start, bool))
            yield extras.mark(block, stop == end)
            start = stop
        self._extras = extras

    def _column(self, position: int, cells: Sequence[Any]) -> Arrow:
        if position not in self._holds_text and all(
            type(cell) in (float, int) or cell == "" for cell in cells
        ):
            return pa.array([None if cell == "" else float(cell) for cell in cells], pa.float64())
        self._holds_text.add(position)
        return pa.array([self._spell(cell) for cell in cells], pa.string())

    def _spell(self, cell: Any) -> str | None:
        """A typed cell as text that can be read in one way only."""
        if isinstance(cell, bool):
            return str(cell).upper()
        if isinstance(cell, float):
            text = re.sub(r"^-?[1-9]\d{0,2}\.\d{3}$", r"\g<0>0", repr(cell).removesuffix(".0"))
            return text.replace(".", self._decimal)
        return cell.isoformat(" ") if isinstance(cell, datetime.datetime) else str(cell) or None


def _choose(book: CalamineWorkbook, wanted: str | int | None, name: str) -> tuple[CalamineSheet, str]:
    """The sheet of that name or number (from 1); by default, the first visible one that holds a table.

    With it comes a note, if there were others to choose from.
    """
    sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    names = [sheet.name for sheet in sheets]
    load = partial(book.get_sheet_by_name, load_merged_cells=True)
    if wanted is not None:
        known = {str(i): title for i, title in enumerate(names, 1)} | {fold(title): title for title in names}
        if fold(str(wanted)) not in known:
            titles = listed([quoted(title) for title in names])
            raise OptionError(f"{name} has no sheet {quoted(str(wanted))}. Its sheets are {titles}.")
        return load(known[fold(str(wanted))]), ""
    visible = [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]
    loaded = map(load, visible)
    chosen = next((sheet for sheet in loaded if min(sheet.height, sheet.width) > 1), None)
    chosen = chosen or load((visible or book.sheet_names)[0])
    others = listed([quoted(title) for title in visible if title != chosen.name])
    note = f"Read the sheet {quoted(chosen.name)}; --sheet chooses another: {others}."
    return chosen, note if others else ""


def _check_size(stream: IO[bytes], name: str) -> None:
    """Refuse, before calamine allocates for it, a workbook that is huge or that spans a huge range."""
    with zipfile.ZipFile(stream) as archive:
        if "xl/workbook.xml" not in archive.namelist():
            raise DataError(f"{name} is a zip archive, but no xlsx workbook. Unpack it, or save it as xlsx.")
        size = sum(member.file_size for member in archive.infolist())
        if size > MAX_UNPACKED_BYTES:
            raise DataError(
                f"{name} unpacks to {size / 1e6:,.0f} MB, over the limit of "
                f"{MAX_UNPACKED_BYTES / 1e6:,.0f} MB. Save the sheet as CSV."
            )
        for member in archive.infolist():
            with archive.open(member) as part:
                n_rows, n_columns = _extent(part)
            if n_rows * n_columns > MAX_SHEET_CELLS:
                raise DataError(
                    f"{name} has a sheet of {n_rows:,} rows by {n_columns:,} columns, over the limit of "
                    f"{MAX_SHEET_CELLS:,} cells. Delete any stray cell far from the table, or use CSV."
                )


def _extent(part: IO[bytes]) -> tuple[int, int]:
    """The last row and column that hold a value. Reading to the end also verifies the declared size."""
    n_rows, letters, tail = 0, set[bytes](), b""
    while data := part.read(2**22):
        if found := _FILLED_CELL.findall(tail + data):
            columns, rows = zip(*found, strict=True)
            n_rows = max(n_rows, *map(int, set(rows)))
            letters.update(columns)
        tail = data[-1024:]
    return n_rows, max(
        (reduce(lambda n, letter: 26 * n + letter % 32, word, 0) for word in letters), default=0
    )
