"""The columns of a batch of rows, each as one of three kinds."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

import numpy as np
import pandas as pd

from steadfit.errors import DataError
from steadfit.results.text import quoted

Kind: TypeAlias = Literal["number", "text", "time"]

_INFERRED: dict[str, Kind] = {
    **dict.fromkeys(["floating", "integer", "mixed-integer-float", "decimal", "boolean", "empty"], "number"),
    **dict.fromkeys(["timedelta", "timedelta64"], "number"),
    **dict.fromkeys(["date", "datetime", "datetime64"], "time"),
}
_TRUTH = {"true": "1", "false": "0"}


@dataclass(frozen=True)
class Batch:
    """Numbers are float64, text is a pandas Categorical, and times are datetime64 in UTC."""

    cells: dict[str, Any]
    label: Any  # each row's name for the user

    def __len__(self) -> int:
        return len(self.label)

    def select(self, rows: Any) -> Batch:
        return Batch({name: values[rows] for name, values in self.cells.items()}, self.label[rows])


def kind_of(column: pd.Series) -> Kind:
    if column.dtype == object and not len(column):  # how Dask declares text
        return "text"
    return _INFERRED.get(pd.api.types.infer_dtype(column, skipna=True), "text")


def batch_of(kinds: Mapping[str, Kind], frame: pd.DataFrame) -> Batch:
    cells = {name: as_kind(frame[name], kind) for name, kind in kinds.items()}
    return Batch(cells, frame.index.to_numpy())


def as_kind(column: pd.Series, kind: Kind) -> Any:
    if kind == "number":
        return _numbers(column)
    if kind == "time":
        return _times(column)
    try:
        return column.astype("category").array
    except (TypeError, NotImplementedError) as error:
        raise DataError(
            f"Column {quoted(column.name)} holds lists or other objects. Leave it out, or make it text."
        ) from error


def _numbers(column: pd.Series) -> Any:
    if column.dtype.kind == "m":
        column = column / pd.Timedelta(days=1)
    elif column.dtype.kind not in "biuf":
        text = column.astype("string").str.strip().str.lower().replace(_TRUTH)
        column = _converted(column, pd.to_numeric(text, errors="coerce"), "a number")
    return np.ascontiguousarray(column.to_numpy(dtype=float, na_value=np.nan))


def _times(column: pd.Series) -> Any:
    spelled = column if column.dtype.kind == "M" else column.astype("string")
    times = _converted(column, pd.to_datetime(spelled, utc=True, format="ISO8601", errors="coerce"), "a date")
    return times.dt.tz_localize(None).to_numpy(dtype="datetime64[us]")


def _converted(column: pd.Series, converted: pd.Series, what: str) -> pd.Series:
    for row in np.flatnonzero(converted.isna().to_numpy() & column.notna().to_numpy())[:1]:
        raise DataError(
            f"Column {quoted(column.name)} holds {quoted(column.iloc[row])} at row "
            f"{quoted(column.index[row])}, where {what} is needed. Correct or empty that cell."
        )
    return converted
