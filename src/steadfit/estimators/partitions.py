"""The Dask side of `inputs`: pair the partitions of X, y and the weights, and leave them where they are."""

from __future__ import annotations

from typing import Any

import dask
import dask.array
import numpy as np

from steadfit.errors import DataError
from steadfit.rows import Chunk
from steadfit.rows.cluster import DaskRows


def lazy_matrix(X: Any) -> Any:
    """A Dask array or frame as an array whose partitions hold whole rows."""
    matrix = _lazy_array(X)
    if matrix.ndim != 2 or not matrix.shape[1] or matrix.dtype.kind not in "biuf":
        raise DataError(f"X has shape {matrix.shape} and type {matrix.dtype}. Give a 2D table of numbers.")
    return matrix.rechunk({1: -1}) if matrix.numblocks[1] > 1 else matrix


def dask_rows(X: Any, vectors: dict[str, Any]) -> DaskRows:
    """`vectors` holds y and perhaps sample_weight, each a Dask collection or a NumPy array."""
    lazy = {name: _lazy_vector(name, values) for name, values in vectors.items()}
    # Columns of one frame are partitioned alike, and are paired without a pass to count their rows.
    if not all(np.array_equal(v.chunks[0], X.chunks[0], equal_nan=True) for v in lazy.values()):
        X = _counted(X)
        lazy = {name: _partitioned_like(X, name, _counted(vector)) for name, vector in lazy.items()}
    parts = zip(*(array.to_delayed().ravel() for array in (X, *lazy.values())), strict=True)
    return DaskRows([dask.delayed(_pair)(k, *part) for k, part in enumerate(parts)])


def _lazy_array(values: Any) -> Any:
    if hasattr(values, "to_dask_array"):
        # Tuning would merge files by how many columns are read: differently for X and y, and past memory.
        with dask.config.set({"optimization.tune.active": False}):
            return values.astype(float).to_dask_array()
    return values if isinstance(values, dask.array.Array) else dask.array.from_array(values, name=False)


def _lazy_vector(name: str, values: Any) -> Any:
    if getattr(values, "dtype", np.dtype(float)).kind not in "biuf":
        raise DataError(f"{name} has type {values.dtype}. Give one number for each row of X.")
    vector = _lazy_array(values)
    if vector.shape[1:] not in ((), (1,)):
        raise DataError(f"{name} has shape {vector.shape}. Give one number for each row of X.")
    return vector if vector.ndim == 1 else vector[:, 0]


def _counted(array: Any) -> Any:
    return array.copy().compute_chunk_sizes() if np.isnan(array.shape[0]) else array


def _partitioned_like(X: Any, name: str, vector: Any) -> Any:
    if len(vector) != len(X):
        sizes = enumerate(zip(X.chunks[0], vector.chunks[0], strict=False))
        where = next((f" (they first differ in partition {k})" for k, (a, b) in sizes if a != b), "")
        raise DataError(
            f"X has {len(X)} rows but {name} has {len(vector)}{where}. Give one value for each row of X."
        )
    return vector.rechunk((X.chunks[0],))


def _pair(k: int, X: Any, *vectors: Any) -> Chunk:
    for name, vector in zip(("y", "sample_weight"), vectors, strict=False):
        if len(vector) != X.shape[0]:
            raise DataError(
                f"X and {name} are misaligned: in partition {k}, X has {X.shape[0]} rows but {name} has "
                f"{len(vector)}. Take both from the same frame, after any filtering."
            )
    return Chunk(X, *vectors)
