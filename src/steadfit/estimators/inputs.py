"""From whatever the user passes as X, y and sample_weight to `Rows`, without copying X."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from numbers import Real
from typing import Any

import numpy as np
from sklearn.utils import check_array, column_or_1d

from steadfit.arrays import Array
from steadfit.core.plane import Plane
from steadfit.errors import DataError
from steadfit.estimators.frames import FrameColumns, needs_view
from steadfit.rows import ArrayRows, Chunk, Rows


def is_dask(value: Any) -> bool:
    """Asked before scikit-learn sees a value, since its checks would gather a Dask collection."""
    return hasattr(value, "__dask_graph__")


def as_matrix(X: Any) -> Any:
    """X as a 2-D NumPy array of its own type and order, a CSR matrix, a view of a frame or a Dask array."""
    if hasattr(X, "columns"):
        _require_numeric_columns(X)
    if is_dask(X):
        from steadfit.estimators.partitions import lazy_matrix

        return lazy_matrix(X)
    if needs_view(X):
        return FrameColumns.of(X)
    if type(X) is np.ndarray and X.ndim == 2 and X.size and X.dtype.kind in "biuf":
        return X
    _refuse_lookalikes("X", X)
    with _blaming("X"):
        return check_array(X, accept_sparse="csr", ensure_all_finite=False, input_name="X")


def header(frame: Any) -> Any:
    """A frame with the same columns that scikit-learn can look at without computing anything."""
    if is_dask(frame):
        import pandas

        return pandas.DataFrame(columns=frame.columns)
    return frame


def as_rows(X: Any, y: Any, sample_weight: Any) -> Rows:
    """The table to fit, where X comes from `as_matrix`. `Rows` itself checks that the values are finite."""
    if isinstance(sample_weight, Real):  # as in scikit-learn, one number is every row's weight
        sample_weight = (np.ones_like(X[:, 0], dtype=float) if is_dask(X) else np.ones(X.shape[0])) * float(
            sample_weight
        )
    given = {"y": y} if sample_weight is None else {"y": y, "sample_weight": sample_weight}
    vectors = {name: as_vector(name, values, lazy=is_dask(X)) for name, values in given.items()}
    if is_dask(X):
        from steadfit.estimators.partitions import dask_rows

        return dask_rows(X, vectors)
    for name, vector in vectors.items():
        if len(vector) != X.shape[0]:
            raise DataError(
                f"X has {X.shape[0]} rows but {name} has {len(vector)}. Give one value for each row of X."
            )
    return ArrayRows(Chunk(X, *vectors.values()))


def predictions(plane: Plane, X: Any) -> Any:
    """The plane at each row of a matrix from `as_matrix`: lazy for Dask, a chunk at a time otherwise."""
    if is_dask(X):
        return X.map_blocks(partial(_predict_partition, plane), drop_axis=1, meta=np.empty(0))
    return _predict_partition(plane, X)


def _predict_partition(plane: Plane, X: Any) -> Any:
    if not X.shape[0]:
        return np.empty(0)
    rows = ArrayRows(Chunk(X, np.broadcast_to(0.0, X.shape[0])), check=False)
    return rows.map_rows(partial(_predict_chunk, plane), float)


def _predict_chunk(plane: Plane, chunk: Chunk) -> Array:
    chunk.check()
    return plane(chunk.X)


def r_squared(plane: Plane, rows: Rows) -> float:
    """scikit-learn's R squared, from two passes that leave the rows where they are."""
    mean = rows.map_reduce(_total_response) / rows.census.weight
    missed, spread = rows.map_reduce(partial(_squared_errors, plane, mean))
    return float(1 - missed / spread) if spread else float(not missed)


def _total_response(chunk: Chunk) -> float:
    return float(chunk.weighted(chunk.y).sum())


def _squared_errors(plane: Plane, mean: float, chunk: Chunk) -> Array:
    return np.asarray(chunk.weighted(np.square([chunk.y - plane(chunk.X), chunk.y - mean])).sum(1))


def as_vector(name: str, values: Any, lazy: bool = False) -> Any:
    if lazy and is_dask(values):
        return values
    if type(values) is np.ndarray and values.ndim == 1 and values.dtype.kind in "biuf":
        return values
    _refuse_lookalikes(name, values)
    with _blaming(name):
        array = check_array(
            values, dtype=float, ensure_2d=False, ensure_all_finite=False, ensure_min_samples=0
        )
    if array.shape[1:] not in ((), (1,)) or not array.ndim:
        raise DataError(f"{name} has shape {array.shape}. Give a 1d array: one value for each row of X.")
    return column_or_1d(array, warn=name == "y")


def _require_numeric_columns(frame: Any) -> None:
    def is_numeric(j: int, dtype: Any) -> bool:
        if not hasattr(dtype, "kind"):  # Polars
            return bool(dtype.is_numeric()) or str(dtype) == "Boolean"
        if str(dtype) == "object" and not is_dask(frame):
            return str not in map(type, frame.iloc[:, j])
        return dtype.kind in "biuf"

    dtypes = enumerate(getattr(frame, "dtypes", ()))
    if others := [str(frame.columns[j]) for j, dtype in dtypes if not is_numeric(j, dtype)]:
        raise DataError(
            f"X has columns that are not numbers: {others}. Encode them, for example with OneHotEncoder, "
            "or use steadfit.fit, which takes text and dates."
        )


def _refuse_lookalikes(name: str, values: Any) -> None:
    """NumPy would turn these into numbers that mean something else."""
    if getattr(getattr(values, "dtype", None), "kind", None) in ("m", "M"):
        raise DataError(f"{name} holds dates or durations. Convert them to numbers in a unit of your choice.")
    if isinstance(values, np.ma.MaskedArray) and np.ma.is_masked(values):
        raise DataError(f"{name} has masked values. Drop those rows or fill the values in.")


@contextmanager
def _blaming(name: str) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise DataError(f"{name} cannot be read as an array of numbers. {error}") from error
