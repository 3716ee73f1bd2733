"""Whatever a user passes as data, seen through a few named columns."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from steadfit.errors import DataError, OptionError
from steadfit.results.design import Design
from steadfit.results.names import find_column
from steadfit.results.sources import DaskSource, FrameSource, Source, TableSource, with_sorted_levels
from steadfit.results.text import listed

READER_OPTIONS = ("encoding", "decimal", "dayfirst", "sheet", "categorical")


def library(data: Any) -> str:
    """The package that defines the data's type, found without importing any."""
    return type(data).__module__.partition(".")[0].removesuffix("_expr")


def is_table(data: Any) -> bool:
    return hasattr(type(data), "batches")  # of the type, since a frame offers its columns as attributes


def opened(data: Any, reader_options: Mapping[str, Any], like: Design | None = None) -> Any:
    """A pandas, Polars or Dask frame, or a Table. A file's columns are read `like` a model's inputs."""
    if isinstance(data, str | os.PathLike):
        from steadfit.io.table import open_table

        if unknown := [name for name in reader_options if name not in READER_OPTIONS]:
            raise OptionError(f"{unknown[0]!r} is not an option. A path takes {listed(READER_OPTIONS)}.")
        return open_table(data, like=like, **reader_options)
    if reader_options:
        raise OptionError(
            f"{next(iter(reader_options))!r} is not an option here. Reading options need a path."
        )
    if isinstance(data, pd.Series):  # one row
        return pd.DataFrame([data])
    if isinstance(data, Mapping):
        try:
            return pd.DataFrame(data if any(map(np.ndim, data.values())) else [data])
        except ValueError as error:
            raise DataError(
                "The dict is not a table. Give each column one value, or as many as the others."
            ) from error
    if library(data) == "polars" and hasattr(data, "lazy"):
        return data.lazy()
    if (
        isinstance(data, pd.DataFrame)
        or is_table(data)
        or (library(data) == "dask" and hasattr(data, "columns"))
    ):
        return data
    raise DataError(f"The data must be a pandas, Polars or Dask frame or a path, not {type(data).__name__}.")


def column_names(data: Any) -> list[str]:
    return list(map(str, data.collect_schema() if library(data) == "polars" else data.columns))


def selected(data: Any, columns: Sequence[str]) -> Any:
    """Those columns of a frame, as a pandas or Dask frame."""
    names = column_names(data)
    if library(data) == "polars":
        import polars

        # By position, since Polars reads some names as patterns. A row number keeps an empty choice's length.
        chosen = [polars.nth(names.index(name)) for name in columns] or [polars.int_range(polars.len())]
        return with_sorted_levels(data.select(chosen).collect().to_pandas())
    labels = [data.columns[names.index(name)] for name in columns]
    frame = data[labels]
    frame.columns = list(columns)
    return frame


def with_column(data: Any, role: str, given: Any) -> tuple[Any, str | None]:
    """The data and the name of its column for `role`, which is given by name or as one value per row."""
    names = column_names(data)
    if given is None or isinstance(given, str):
        return data, None if given is None else find_column(given, names)
    if library(data) == "polars":
        data = selected(data, names)
    if not isinstance(data, pd.DataFrame):
        raise OptionError(f"With a file or a Dask frame, {role} must be the name of a column.")
    if np.ndim(given) != 1 or len(given) != len(data):
        raise OptionError(
            f"{role} must be a column's name, or hold one value for each of {len(data):,} rows."
        )
    if isinstance(given, pd.Series) and not given.index.equals(data.index):
        if not (given.index.is_unique and data.index.isin(given.index).all()):
            raise OptionError(f"The index of {role} is not that of the data. Align them, or pass an array.")
        given = given.reindex(data.index)
    while role in names:
        role += "_"
    return data.assign(**{role: pd.Series(given).array}), role


def source_of(data: Any, columns: Sequence[str], labels: Sequence[str]) -> Source:
    if is_table(data):
        return TableSource(data, columns, labels)
    frame = selected(data, columns)
    return FrameSource(frame, labels) if isinstance(frame, pd.DataFrame) else DaskSource(frame, labels)
