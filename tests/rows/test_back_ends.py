"""Every back end gives the same sums, samples, fits and errors."""

import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pytest
from back_ends import BACK_ENDS, corrupted, line, rows_on
from threadpoolctl import threadpool_limits

from steadfit import DataError, MMRegressor, SpectralRegressor
from steadfit.estimators import frames
from steadfit.fitting.mean import fit_mean
from steadfit.fitting.options import Options
from steadfit.fitting.typical import fit_typical
from steadfit.rows import ArrayRows, Chunk, draw_sample

everywhere = pytest.mark.parametrize("back_end", BACK_ENDS)
PIPELINES = {"typical": fit_typical, "mean": lambda rows: fit_mean(rows, Options())}


@everywhere
def test_sums_and_rows_come_in_row_order(back_end, tmp_path):
    X, y = corrupted()
    weight = np.arange(len(y)) % 3
    rows = rows_on(back_end, tmp_path, X, y, weight)
    moment, positions = rows.map_reduce(lambda c: (c.weighted(c.y) @ c.X, list(c.position)))
    assert moment == pytest.approx((weight * y) @ X)
    assert positions == list(range(len(y)))
    assert np.array_equal(np.asarray(rows.map_rows(lambda c: c.y, float)), y)
    chosen = np.array([0, 1, 1, 14_999, 15_000, 29_999])
    assert np.array_equal(rows.take(chosen).X, X[chosen])
    assert rows.where(lambda c: c.y > 0).total_weight == weight[y > 0].sum()


@everywhere
@pytest.mark.parametrize("weighted", [False, True])
def test_a_sample_follows_the_weights_whatever_the_chunking(back_end, weighted, tmp_path):
    y = np.arange(30_000.0)
    weight = np.repeat([0, 0.3, 0.9], 10_000) if weighted else None
    sample = draw_sample(rows_on(back_end, tmp_path, y[:, None], y, weight), 1200, seed=1)
    counts = np.bincount(sample.y.astype(int) // 10_000)
    assert counts.tolist() == ([0, 300, 900] if weighted else [400, 400, 400])
    assert np.array_equal(sample.y, draw_sample(ArrayRows(Chunk(y[:, None], y, weight)), 1200, seed=1).y)


@pytest.mark.parametrize("back_end", BACK_ENDS[1:])
@pytest.mark.parametrize("pipeline", PIPELINES.values(), ids=PIPELINES)
@pytest.mark.parametrize("weighted", [False, True])
def test_fits_agree_and_find_a_rare_level(back_end, pipeline, weighted, tmp_path):
    X, y = corrupted()
    n, d = X.shape
    rare = np.isin(np.arange(n), np.arange(n - 1200, n, 100))
    X, y = np.c_[X, rare], y + 30 * rare
    weight = np.random.default_rng(1).uniform(0.5, 2, n) if weighted else None
    fit = pipeline(rows := rows_on(back_end, tmp_path, X, y, weight))
    expected = pipeline(ArrayRows(Chunk(X, y, weight)))
    assert np.sqrt(np.mean((fit.plane(X) - expected.plane(X))[n // 10 :] ** 2)) < np.sqrt(d / n) / 4
    assert np.linalg.norm(fit.plane.coef[:d] - 1) < 2 * np.sqrt(d / n)
    assert fit.plane.coef[d] == pytest.approx(30, abs=1)
    flagged = np.asarray(rows.map_rows(fit.judge.outliers, bool))
    assert flagged[: n // 10].all()
    assert not flagged[rare].any()


@everywhere
@pytest.mark.parametrize(
    ("spoilt", "value", "message"),
    [
        (0, np.inf, "X contains infinity at row 29990, column 0"),
        (1, np.nan, "y contains NaN at row 29990"),
        (2, -1, "sample_weight is negative at row 29990"),
    ],
)
def test_a_late_bad_value_is_named(back_end, spoilt, value, message, tmp_path):
    table = [*corrupted(), np.ones(30_000)]
    table[spoilt][29_990] = value
    with pytest.raises(DataError, match=message):
        rows_on(back_end, tmp_path, *table)


@pytest.mark.parametrize("back_end", ["stream", "Dask array", "Dask frame"])
def test_only_empty_partitions(back_end, tmp_path):
    with pytest.raises(DataError, match="0 rows"):
        rows_on(back_end, tmp_path, np.empty((0, 2)), np.empty(0))


def separate_columns(X):
    """As a file reader leaves them."""
    return pd.DataFrame({f"x{j}": column.copy() for j, column in enumerate(X.T)}, copy=False)


LAYOUTS = {
    "C": np.asarray,
    "Fortran": np.asfortranarray,
    "float32": lambda X: X.astype(np.float32),
    "one block": pd.DataFrame,
    "separate columns": separate_columns,
    "mixed types": lambda X: separate_columns(X).astype({"x0": "Float64", "x1": "float32[pyarrow]"}),
    "Polars": lambda X: pl.concat([pl.DataFrame(X[:99]), pl.DataFrame(X[99:])], rechunk=False),
}


@pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
def test_a_large_table_is_not_copied(layout):
    X, y = corrupted(300_000, 40)
    given = layout(X)
    with threadpool_limits(1):
        tracemalloc.start()
        model = MMRegressor().fit(given, y)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert peak < X.nbytes / 4
    assert np.linalg.norm(model.coef_ - 1) < 2 * np.sqrt(40 / 300_000)


@pytest.mark.parametrize("library", [lambda f: f, pl.from_pandas], ids=["pandas", "Polars"])
def test_a_view_of_a_frame_reads_as_its_copy_does(library, monkeypatch):
    X, y = corrupted(d=4)
    frame = separate_columns(X).assign(flag=X[:, 1] > 0, count=pd.array(np.arange(len(y)) % 5, dtype="Int8"))
    expected = SpectralRegressor().fit(frame, y)
    predicted = expected.predict(frame)
    monkeypatch.setattr(frames, "COPIED_CELLS", 0)
    model = SpectralRegressor().fit(library(frame), y)
    assert line(model) == pytest.approx(line(expected), abs=1e-6)
    assert model.predict(library(frame)) == pytest.approx(predicted, abs=1e-4)
    for column, name in ((4, "flag"), (5, "count")):
        holed = frame.astype({"flag": "boolean"})
        holed.loc[29_000, name] = pd.NA
        with pytest.raises(DataError, match=f"NaN at row 29000, column {column}"):
            model.fit(library(holed), y)
