"""A file as a table of typed columns, read in batches."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import pandas as pd

from steadfit.errors import DataError, OptionError
from steadfit.io.forms import Asked, Conventions, Form
from steadfit.io.framer import Framer
from steadfit.io.header import column_names
from steadfit.io.labels import are_codes, kind_of_values
from steadfit.io.opening import open_source
from steadfit.io.source import Block, Declared, Source
from steadfit.io.store import Store
from steadfit.io.survey import survey
from steadfit.io.verdict import Column, require_same_unit
from steadfit.results.design import Design
from steadfit.results.names import find_column, fold, tidy
from steadfit.results.text import quoted


def open_table(
    source: str | os.PathLike[str],
    *,
    encoding: str | None = None,
    decimal: str | None = None,
    dayfirst: bool | None = None,
    sheet: str | int | None = None,
    categorical: Sequence[str] = (),
    like: Design | None = None,
) -> Table:
    """Open CSV, TSV, gzip, xlsx or Parquet, as people really save them.

    Only the header is read at once, so that a request that cannot be met is refused without a wait.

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


def read_table(source: str | os.PathLike[str], **options: Any) -> Table:
    """`open_table`, and the pass that learns what each column holds."""
    return open_table(source, **options).read()


class _Contents(NamedTuple):
    columns: dict[int, Column]
    store: Store | None  # None where the file itself is read for each pass
    n_rows: int


def _expected(design: Design) -> Iterator[tuple[str, Asked]]:
    """How the fit read each of its inputs."""
    bare = {variable.columns[0]: variable for variable in design.variables if variable.code is None}
    for name, kind in design.kinds.items():
        if kind != "text":
            yield name, "date" if kind == "time" else "number"
        elif name not in bare:
            yield name, "text"
        elif bare[name].name != name and (typed := kind_of_values(bare[name].levels)):
            yield name, typed  # C() took its levels from values, so 01234 is 1234
        else:
            yield name, "codes" if are_codes(bare[name].levels) else "text"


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
        self._forced = {
            self._positions[self.find(name)]: how
            for name, how in [*asked, *(_expected(like) if like else ())]
        }
        self._told = told
        self._units = {self.find(name): unit for name, unit in like.units.items()} if like else {}

    def read_as_labels(self, names: Iterable[str]) -> None:
        """Before the first pass: as `categorical`, for columns that nothing else was asked of."""
        self._forced = {self._positions[name]: "category" for name in names} | self._forced

    def read_cluster_as_labels(self, cluster: str | None, other_uses: Iterable[str | None]) -> None:
        """As numbers, long codes would lose digits and odd ones would count as missing."""
        if cluster and cluster not in other_uses:
            self.read_as_labels([cluster])

    def read(self) -> Table:
        """Make the first pass now, if it has not been made."""
        if not self.n_rows:
            raise DataError(
                f"{self.source.name} has a header but no rows of data. Export it again with its rows."
            )
        return self

    @cached_property
    def _contents(self) -> _Contents:
        names = dict.fromkeys(range(len(self.source.header)), "")
        names |= {position: name for name, position in self._positions.items()}
        if self.source.declared is None:
            return _Contents(*survey(self.source, names, self._forced, self._told, keep=True))
        return _Contents(self._typed(self.source.declared, names), None, self.source.declared.n_rows)

    def _typed(self, declared: Declared, names: dict[int, str]) -> dict[int, Column]:
        """A file that types its own columns needs a pass only for its text, and for forced columns."""
        columns, unsure, forced = {}, {}, dict(self._forced)
        for position, kind in enumerate(declared.kinds):
            if kind == "category":
                forced.setdefault(position, "category")
            if kind == "other":
                flaw = (
                    f"Column {quoted(names[position])} holds lists, bytes or the like, which no fit can use."
                )
                columns[position] = Column(Form("text"), flaw=flaw)
            elif kind in ("text", "category") or forced.get(position, kind) != kind:
                unsure[position] = names[position]
            else:
                form = Form("date" if kind == "date" else "number")
                columns[position] = Column(form, declared.n_filled[position])
        return columns | (survey(self.source, unsure, forced, self._told, keep=False)[0] if unsure else {})

    @property
    def n_rows(self) -> int:
        return self._contents.n_rows

    @property
    def notes(self) -> list[str]:
        named = set(self._positions.values())
        unnamed = [
            f"Column {position + 1} has no name and was left out."
            for position, column in self._contents.columns.items()
            if position not in named and column.n_filled and not self.source.header[position].startswith("__")
        ]
        asked = (self.describe(name) for name in self.columns if name in self._asked)
        return self.source.notes + unnamed + [note for column in asked for note in column.notes]

    @property
    def decimal(self) -> str:
        """The decimal mark that the file's numbers show, or else the one that goes with its separator."""
        forms = (column.form for column in self._contents.columns.values())
        marks = {form.decimal for form in forms if form.kind == "number" and form.settled}
        return "," if marks == {","} or (not marks and self.source.separator == ";") else "."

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
            raise DataError(f"{self.source.name}: {error} {self.source.hint}".rstrip()) from None

    def find_all(self, typed: Iterable[str]) -> list[str]:
        """The columns that each text names: whole, or else as a list with commas."""
        known = set(map(fold, self.columns))
        lists = ([text] if fold(text) in known else text.split(",") for text in typed)
        return [self.find(name) for names in lists for name in names if name.strip()]

    def describe(self, name: str) -> Column:
        return self._contents.columns[self._positions[name]]

    def unit(self, name: str) -> str:
        return self.describe(name).form.unit

    def batches(self, columns: Sequence[str] | None = None) -> Iterator[pd.DataFrame]:
        """Frames of float64, datetime64 and category columns, indexed by the row's number in the file."""
        framer, store = self.read().framer(columns), self._contents.store
        if store is None:
            return map(framer.of_cells, self.source.blocks(framer.positions))
        return map(framer.of_values, store.blocks(framer.positions))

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
            if name in self._units and column.n_filled:
                require_same_unit(name, column.form.unit, self._units[name])
            self._asked.add(name)
            chosen[typed] = self._positions[name], column
        return Framer(chosen)
