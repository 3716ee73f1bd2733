"""A file as a table of typed columns, read in batches."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import pandas as pd

from steadfit.errors import DataError, OptionError
from steadfit.io.forms import Asked, Conventions, Form
from steadfit.io.header import column_names
from steadfit.io.labels import are_codes, fold, tidy
from steadfit.io.opening import open_source
from steadfit.io.source import Block, Declared, Source
from steadfit.io.store import Store, Typed
from steadfit.io.survey import survey
from steadfit.io.verdict import Column
from steadfit.results.cells import find_column
from steadfit.results.design import Design
from steadfit.results.text import quoted


def read_table(
    source: str | os.PathLike[str],
    *,
    encoding: str | None = None,
    decimal: str | None = None,
    dayfirst: bool | None = None,
    sheet: str | int | None = None,
    categorical: Sequence[str] = (),
    like: Design | None = None,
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
    like : Design, optional
        A model's design. Its inputs are read as they were in the fit, however few the rows.

    Returns
    -------
    Table
    """
    if decimal not in (None, ".", ","):
        raise OptionError(f"decimal must be '.' or ',', not {decimal!r}.")
    opened = open_source(source, encoding, sheet, decimal)
    told = Conventions(decimal, dayfirst, opened.separator)
    return Table(opened, told, [categorical] if isinstance(categorical, str) else categorical, like)


def _expected(design: Design) -> Iterator[tuple[str, Asked]]:
    levels = {variable.columns[0]: variable.levels for variable in design.variables if variable.code is None}
    for name, kind in design.kinds.items():
        if kind == "text":
            yield name, "codes" if name in levels and are_codes(levels[name]) else "text"
        else:
            yield name, "date" if kind == "time" else "number"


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

    def __init__(
        self, source: Source, told: Conventions, categorical: Sequence[str], like: Design | None
    ) -> None:
        self.source = source
        self._positions = column_names(source.header, source.name)
        self.columns = list(self._positions)
        self._asked: set[str] = set()
        asked: list[tuple[str, Asked]] = [(name, "category") for name in self.find_all(categorical)]
        forced = {
            self._positions[self.find(name)]: how
            for name, how in [*asked, *(_expected(like) if like else ())]
        }
        names = dict.fromkeys(range(len(source.header)), "") | {
            p: name for name, p in self._positions.items()
        }
        self._columns: dict[int, Column] = {}
        self._store: Store | None = None
        if source.declared is None:
            self._columns, self._store, self.n_rows = survey(source, names, forced, told, keep=True)
        else:
            self._survey_typed(source.declared, names, forced, told)
        if not self.n_rows:
            raise DataError(f"{source.name} has a header but no rows of data. Export it again with its rows.")

    def _survey_typed(
        self, declared: Declared, names: dict[int, str], forced: dict[int, Asked], told: Conventions
    ) -> None:
        """A file that types its own columns needs a pass only for its text, and for columns in `forced`."""
        unsure = {}
        for position, kind in enumerate(declared.kinds):
            if kind == "category":
                forced.setdefault(position, "category")
            if kind == "other":
                flaw = f"Column {quoted(names[position])} holds lists, bytes or the like. Leave it out."
                self._columns[position] = Column(Form("text"), flaw=flaw)
            elif kind in ("text", "category") or forced.get(position, kind) != kind:
                unsure[position] = names[position]
            else:
                self._columns[position] = Column(
                    Form("date" if kind == "date" else "number"), declared.n_filled[position]
                )
        if unsure:
            self._columns |= survey(self.source, unsure, forced, told, keep=False)[0]
        self.n_rows = declared.n_rows

    @property
    def notes(self) -> list[str]:
        named = set(self._positions.values())
        unnamed = [
            f"Column {position + 1} has no name and was left out."
            for position, column in self._columns.items()
            if position not in named and column.n_filled and not self.source.header[position].startswith("__")
        ]
        asked = (self.describe(name) for name in self.columns if name in self._asked)
        return self.source.notes + unnamed + [note for column in asked for note in column.notes]

    @property
    def decimal(self) -> str:
        """The decimal mark that the file's own numbers use."""
        marks = {c.form.decimal for c in self._columns.values() if c.form.kind == "number" and c.form.settled}
        return "," if marks == {","} else "."

    def originals(self) -> Iterator[Block]:
        """Every cell as it is in the file, down to the last row of data. Blank rows among them are kept."""
        held: list[Block] = []
        for block in self.source.blocks(range(len(self.source.header))):
            if block.is_data.any():
                yield from held
                above = block.rows <= block.rows[block.is_data][-1]
                yield block.select(above)
                held = [] if above.all() else [block.select(~above)]
            else:
                held.append(block)

    def find(self, typed: str) -> str:
        """The column of that name, in any letter case."""
        if typed in self._positions:
            return typed
        try:
            return find_column(tidy(typed), self.columns)
        except DataError as error:
            hint = " Separate columns by commas, semicolons or tabs." * (len(self.columns) == 1)
            raise DataError(f"{self.source.name}: {error}{hint}") from None

    def find_all(self, typed: Iterable[str]) -> list[str]:
        """The columns that each text names: whole, or else as a list with commas."""
        known = set(map(fold, self.columns))
        lists = ([text] if fold(text) in known else text.split(",") for text in typed)
        return [self.find(name) for names in lists for name in names if name.strip()]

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
            name = self.find(typed)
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
