"""One table, held in each of the ways that the rows interface reads."""

from contextlib import contextmanager
from itertools import pairwise

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
from distributed import Client, LocalCluster

from steadfit.estimators.inputs import as_matrix, as_rows
from steadfit.rows import Chunk, StreamRows

BACK_ENDS = ["array", "memory map", "stream", "Dask array", "Dask frame"]


def corrupted(n=30_000, d=20, seed=0):
    """Coefficients of 1 and standard normal noise. The first tenth of the rows is a far cluster."""
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((n, d))
    X[: n // 10, 0] += 20
    y = X.sum(1) + rng.standard_normal(n)
    y[: n // 10] += 50
    return X, y


def cuts(n):
    """Uneven pieces, of which the first, one in the middle and the last are empty."""
    return list(pairwise([0, 0, min(n, 1), n // 7, n // 2, n // 2, n, n]))


def as_dask_arrays(*arrays):
    sizes = tuple(stop - start for start, stop in cuts(len(arrays[0])))
    return [None if a is None else da.from_array(a, chunks=(sizes, *a.shape[1:])) for a in arrays]


def as_dask_frames(X, y, weight=None):
    frame = pd.DataFrame(X).add_prefix("x")
    names = list(frame)
    frame = frame.assign(y=y, weight=weight)
    pieces = [frame.iloc[start:stop] for start, stop in cuts(len(y))]
    lazy = dd.from_map(pd.DataFrame, pieces, meta=frame.iloc[:0])
    return lazy[names], lazy.y, None if weight is None else lazy.weight


def rows_on(back_end, folder, X, y, weight=None):
    if back_end == "stream":
        table = Chunk(X, y, weight)
        return StreamRows(lambda: (table.select(slice(*cut)) for cut in cuts(len(y))))
    if back_end == "memory map":
        np.save(folder / "X.npy", X)
        X = np.load(folder / "X.npy", mmap_mode="r")
    if back_end.startswith("Dask"):
        X, y, weight = (as_dask_arrays if back_end == "Dask array" else as_dask_frames)(X, y, weight)
    return as_rows(as_matrix(X), y, weight)


def line(model):
    return np.r_[model.intercept_, model.coef_]


@contextmanager
def cluster_of(n_workers):
    """Worker processes on loopback. The client is not the default scheduler."""
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with (
        LocalCluster(n_workers, scheduler_kwargs={"dashboard_address": "127.0.0.1:0"}, **options) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client
