"""A file as a table of typed columns, read in batches."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import pandas as pd

from steadfit.errors import DataError, OptionError
from steadfit.io.forms import Conventions, Form, Kind
from steadfit.io.header import column_names
from steadfit.io.names import find_column, matching
from steadfit.io.opening import open_source
from steadfit.io.source import Block, Source
from steadfit.io.store import Store, Typed
from steadfit.io.survey import survey
from steadfit.io.verdict import Column
from steadfit.io.wording import quoted


def read_table(
    source: str | os.PathLike[str],
    *,
    encoding: str | None = None,
    decimal: str | None = None,
    dayfirst: bool | None = None,
    sheet: str | int | None = None,
    categorical: Sequence[str] = (),
    kinds: Mapping[str, Kind] | None = None,
) -> Table:
    """Read CSV, TSV, gzip, xlsx or Parquet, as people really save them.

    Parameters
    ----------
    source : path
        A file, a folder of Parquet files, or "-" for standard input.
    encoding : str, default "utf-8"
    decimal : {".", ","}, optional
        The decimal mark, for files where 1,234 could be either.
    dayfirst : bool, optional
        Whether 01/02/2024 is in February, for files that do not show it.
    sheet : str or int, optional
        A workbook's sheet, by name or by number from 1. The default is the first that holds a table.
    categorical : sequence of str
        Columns to read as labels, even if they hold numbers or dates.
    kinds : mapping of str to {"number", "date", "text"}, optional
        How to read columns, whatever they hold.

    Returns
    -------
    Table
    """
    if decimal not in (None, ".", ","):
        raise OptionError(f"decimal must be '.' or ',', not {decimal!r}.")
    opened = open_source(source, encoding, sheet, decimal)
    wanted: dict[str, Kind] = {
        **dict.fromkeys([categorical] if isinstance(categorical, str) else categorical, "text")
    }
    return Table(opened, Conventions(decimal, dayfirst, opened.separator), wanted | dict(kinds or {}))


class Table:
    """A file's columns. Text files and workbooks are parsed once; Parquet is read anew for each pass.

    Attributes
    ----------
    columns : list of str
    n_rows : int
        The rows of data: not titles, blank rows, comments or totals.
    notes : list of str
        What was skipped, and what was repaired in the columns that have been asked for.
    """

    def __init__(self, source: Source, told: Conventions, kinds: Mapping[str, Kind]) -> None:
        self.source = source
        self._positions = column_names(source.header, source.name)
        self.columns = list(self._positions)
        self._asked: set[str] = set()
        forced = {self._positions[self.find(name)]: kind for name, kind in kinds.items()}
        names = dict.fromkeys(range(len(source.header)), "") | {
            p: name for name, p in self._positions.items()
        }
        self._columns: dict[int, Column] = {}
        self._store: Store | None = None
        if source.kinds is None:
            self._columns, self._store, self.n_rows = survey(source, names, forced, told, keep=True)
        else:
            self._survey_typed(source.kinds, names, forced, told)
        if not self.n_rows:
            raise DataError(f"{source.name} has a header but no rows of data. Export it again with its rows.")

    def _survey_typed(
        self, stored: Sequence[str], names: dict[int, str], forced: dict[int, Kind], told: Conventions
    ) -> None:
        """A file that types its own columns needs a pass only for its text, and for columns in `forced`."""
        unsure = {}
        for position, kind in enumerate(stored):
            if kind == "other":
                flaw = f"Column {quoted(names[position])} holds lists, bytes or the like. Leave it out."
                self._columns[position] = Column(Form("text"), flaw=flaw)
            elif kind == "text" or forced.get(position, kind) != kind:
                unsure[position] = names[position]
            else:
                self._columns[position] = Column(Form("date" if kind == "date" else "number"))
        if unsure:
            self._columns |= survey(self.source, unsure, forced, told, keep=False)[0]
        self.n_rows = self.source.n_rows

    @property
    def notes(self) -> list[str]:
        named = set(self._positions.values())
        unnamed = [
            f"Column {position + 1} has no name and was left out."
            for position, column in self._columns.items()
            if position not in named and column.n_filled
        ]
        asked = (self.describe(name) for name in self.columns if name in self._asked)
        return self.source.notes + unnamed + [note for column in asked for note in column.notes]

    def find(self, typed: str) -> str:
        """The column of that name, in any letter case."""
        return find_column(typed, self.columns, self.source.name)

    def has(self, typed: str) -> bool:
        return bool(matching(typed, self.columns))

    def describe(self, name: str) -> Column:
        return self._columns[self._positions[name]]

    def batches(self, columns: Sequence[str] | None = None) -> Iterator[pd.DataFrame]:
        """Frames of float64, datetime64 and category columns, indexed by the row's number in the file."""
        framer = self.framer(columns)
        if self._store is None:
            return map(framer.of_cells, self.source.blocks(framer.positions))
        return map(framer.of_values, self._store.blocks(framer.positions))

    def framer(self, columns: Sequence[str] | None) -> Framer:
        """What makes frames of these columns; by default, of all that can be read."""
        if columns is None:
            columns = [
                name for name in self.columns if not (self.describe(name).flaw or self.describe(name).fault)
            ]
        chosen = {}
        for typed in columns:
            name = typed if typed in self._positions else self.find(typed)
            column = self.describe(name)
            if column.fault or column.flaw:
                raise DataError(column.fault or column.flaw)
            self._asked.add(name)
            chosen[typed] = self._positions[name], column
        return Framer(chosen)


class Framer:
    """Turns blocks into frames. It is picklable, so that a Dask worker can do so."""

    def __init__(self, columns: dict[str, tuple[int, Column]]) -> None:
        self._columns = columns
        self.positions = sorted({position for position, _ in columns.values()})

    def of_cells(self, block: Block) -> pd.DataFrame:
        values = {p: column.form.values(block.cells[p], block.rows) for p, column in self._columns.values()}
        return self.of_values(Typed(block.rows, values))

    def of_values(self, block: Typed) -> pd.DataFrame:
        data: dict[str, Any] = {
            name: column.labels.values(block.values[position]) if column.labels else block.values[position]
            for name, (position, column) in self._columns.items()
        }
        return pd.DataFrame(data, pd.Index(block.rows, name="row"), copy=False)
