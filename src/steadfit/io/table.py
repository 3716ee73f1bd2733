"""A file as a table of typed columns."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence

import pandas as pd
import pyarrow.csv
import pyarrow.parquet


class Table:
    def __init__(self, frame: pd.DataFrame) -> None:
        self._frame = frame
        self.columns: list[str] = list(frame.columns)
        self.notes: list[str] = []

    def batches(self, columns: Sequence[str] | None = None) -> Iterator[pd.DataFrame]:
        for start in range(0, len(self._frame), 65536):
            yield self._frame.iloc[start : start + 65536][list(self.columns if columns is None else columns)]


def read_table(
    source: str | os.PathLike[str],
    *,
    encoding: str | None = None,
    decimal: str | None = None,
    dayfirst: bool | None = None,
    sheet: str | None = None,
) -> Table:
    parquet = str(source).endswith(".parquet")
    frame = (pyarrow.parquet.read_table(source) if parquet else pyarrow.csv.read_csv(source)).to_pandas()
    frame = frame.astype({name: float if frame[name].dtype.kind in "iuf" else "category" for name in frame})
    return Table(frame.set_axis(frame.index + (1 if parquet else 2)))
