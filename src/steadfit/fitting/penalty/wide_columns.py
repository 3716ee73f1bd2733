"""A table held in memory, sparse if it is mostly zeros, and its columns in standard units."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from steadfit.arrays import Array, Index, Mask
from steadfit.fitting.pilot.columns import describe_columns, has_gross_cell
from steadfit.rows import Chunk, Rows

SPARSE_SHARE = 0.1  # of cells that are not zero: above it, dense arithmetic is quicker
SMALL_TABLE = 2**20  # cells: so few are held densely whatever they are
GROSS_RATIO = 500  # a cell this far above the usual ones of a mostly-zero column is a code or a wrong unit


def hold(rows: Rows) -> Chunk:
    """All rows, always with weights. X is a CSR matrix if the table is large and mostly zeros."""
    blocks, y, weight, n_filled = rows.map_reduce(_packed)
    n_cells = rows.n_rows * rows.n_columns
    if n_cells > SMALL_TABLE and n_filled < SPARSE_SHARE * n_cells:
        X = sparse.vstack([sparse.csr_array(block) for block in blocks], format="csr")
    else:
        X = np.vstack([_dense(block) for block in blocks])
    return Chunk(X, np.concatenate(y), np.concatenate(weight))


def _packed(chunk: Chunk) -> tuple[list[Any], list[Array], list[Array], int]:
    filled = chunk.X != 0
    n_filled, X = int(np.count_nonzero(filled)), chunk.X
    if n_filled < SPARSE_SHARE * X.size:
        row, column = np.divmod(np.flatnonzero(filled).astype(np.int64), X.shape[1])
        X = sparse.csr_array((X[row, column], (row.astype(np.int32), column.astype(np.int32))), X.shape)
    return [X], [chunk.y], [chunk.weighted(np.ones(len(chunk)))], n_filled


def _dense(X: Any) -> Array:
    return np.asarray(X.toarray() if sparse.issparse(X) else X)


def distinct(X: Any, y: Array) -> tuple[Index, Index]:
    """A position for each distinct row, in an order that ignores the table's, and each row's place in it."""
    direction = np.random.default_rng(0).standard_normal(X.shape[1])
    key = X @ direction if sparse.issparse(X) else np.einsum("ij,j->i", X, direction)
    _, first, inverse = np.unique(np.c_[key, y], axis=0, return_index=True, return_inverse=True)
    return first, inverse.ravel()


@dataclass(frozen=True)
class Standardised:
    Z: Any  # every column that varies, the continuous ones first; sparse if the table is
    continuous: Array  # (n, k): centred by their medians, in units of their robust scales
    levels: Any  # sparse (n, m): 1 where a discrete or mostly-zero column leaves its usual value
    gross: Mask  # rows with a gross cell, which are zeros in the other fields


def standardise(X: Any, fit_intercept: bool) -> Standardised:
    """Without an intercept, Z is not centred."""
    n = X.shape[0]
    filled = 2 * (X != 0).sum(0) > n
    full, thin = _dense(X[:, filled]), sparse.csc_array(X[:, ~filled])
    centre: Array = np.empty(0)
    gross, scale, smooth = _gross_in_thin(thin), centre, np.empty(0, dtype=bool)
    if filled.any():
        columns = describe_columns(full, 1.0)
        gross |= has_gross_cell(full, columns)
        centre, scale, smooth = columns.centre, columns.scale, columns.continuous
    full = np.where(gross[:, None], 0, full - centre)
    continuous = full[:, smooth] / scale[smooth]
    thin = sparse.diags_array(1.0 * ~gross) @ thin
    levels = sparse.hstack([sparse.csc_array(full[:, ~smooth]), thin], format="csc") != 0
    if not fit_intercept:
        full = np.where(gross[:, None], 0, full + centre)
    discrete = sparse.hstack([sparse.csc_array(full[:, ~smooth]), thin], format="csc")
    size = np.sqrt(discrete.power(2).sum(0) / n)
    discrete = discrete[:, size > 0] @ sparse.diags_array(1 / size[size > 0])
    parts = [full[:, smooth] / scale[smooth], discrete]
    if sparse.issparse(X):
        Z = sparse.hstack([*map(sparse.csr_array, parts)], format="csr")
    else:
        Z = np.hstack([*map(_dense, parts)])
    return Standardised(Z, continuous, levels.astype(float), gross)


def _gross_in_thin(X: Any) -> Mask:
    """Rows with a cell far above the median of its column's other values that are not zero."""
    counts, size = np.diff(X.indptr), np.abs(X.data)
    column = np.repeat(np.arange(X.shape[1]), counts)
    usual = size[np.lexsort((size, column))][(X.indptr[:-1] + (counts - 1) // 2)[column]]
    return np.bincount(X.indices[size > GROSS_RATIO * usual], minlength=X.shape[0]) > 0
