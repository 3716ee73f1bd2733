"""A table as a Dask frame, for a fit on a cluster."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import dask
import dask.dataframe
import pandas as pd

from steadfit.io.framer import Framer
from steadfit.io.parquet import Parquet, Part
from steadfit.io.table import Table


def to_dask(table: Table, columns: Sequence[str] | None, client: Any) -> Any:
    """Workers read Parquet files themselves. Other files are parsed here, and sent a batch at a time."""
    meta = next(table.batches(columns)).iloc[:0]
    source = table.source
    if isinstance(source, Parquet) and source.on_disk:
        framer = table.framer(columns)
        read = dask.delayed(_Reader(framer, source.columns_at(framer.positions), meta))
        parts = [read(dask.delayed(part, traverse=False)) for part in source.parts]
    else:
        parts = [dask.delayed(client.scatter([batch], hash=False)[0]) for batch in table.batches(columns)]
    with dask.config.set({"dataframe.convert-string": False}):
        return dask.dataframe.from_delayed(parts, meta=meta, verify_meta=False)


class _Reader:
    def __init__(self, framer: Framer, columns: dict[int, tuple[str, Any]], empty: pd.DataFrame) -> None:
        self._framer, self._columns, self._empty = framer, columns, empty

    def __call__(self, part: Part) -> pd.DataFrame:
        return pd.concat([self._empty, *map(self._framer.of_cells, part.blocks(self._columns))])
