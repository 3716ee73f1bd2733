"""Dask arrays and frames as the estimators' input."""

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster

from steadfit import DataError, MetricMOMRegressor, MMRegressor, SpectralRegressor

NAMES = ["a", "b", "c"]


@pytest.fixture
def table():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(3000, 3)), columns=NAMES)
    frame["y"] = frame.sum(axis=1) + rng.normal(size=3000) + 1e6 * (frame.index < 5)
    return frame.assign(w=rng.integers(1, 3, 3000), row=frame.index)


def refuse(*args, **kwargs):
    raise AssertionError("computed eagerly")


def test_arrays_with_unlike_chunks(table):
    X, y, w = table[NAMES].to_numpy(), table.y.to_numpy(), table.w.to_numpy()
    lazy = da.from_array(X, chunks=((700, 0, 2300), (2, 1)))
    model = MMRegressor().fit(lazy, da.from_array(y, chunks=1000), w)
    expected = MMRegressor().fit(X, y, w)
    with dask.config.set(scheduler=refuse):
        predicted = model.predict(lazy)
    assert predicted.compute() == pytest.approx(expected.predict(X), abs=0.005)
    assert model.outliers_.compute()[:5].all()


def test_frames_with_an_empty_partition(table):
    lazy, table = (t[t.row // 1000 != 1] for t in (dd.from_pandas(table, 3), table))
    expected = SpectralRegressor().fit(table[NAMES], table.y, table.w)
    for y in (lazy.y, table.y, lazy.y.repartition(npartitions=2)):
        model = SpectralRegressor().fit(lazy[NAMES], y, lazy.w)
        assert model.coef_ == pytest.approx(expected.coef_, abs=0.005)
    assert model.feature_names_in_.tolist() == NAMES
    with dask.config.set(scheduler=refuse):
        predicted = model.predict(lazy[NAMES])
    assert predicted.compute() == pytest.approx(model.predict(table[NAMES]))


def test_one_weight_for_all_rows(table):
    lazy = dd.from_pandas(table, 3)
    assert MMRegressor().fit(lazy[NAMES], lazy.y, 2).coef_ == pytest.approx([1, 1, 1], abs=0.06)


def test_block_moments_on_a_cluster(table):
    lazy = dd.from_pandas(table, 10)
    with LocalCluster(
        1, host="127.0.0.1", protocol="tcp", processes=False, dashboard_address=None
    ) as cluster:
        for model in (SpectralRegressor(20, screen=False), MetricMOMRegressor()):
            expected = model.fit(table[NAMES], table.y).coef_
            with Client(cluster):
                assert model.fit(lazy[NAMES], lazy.y).coef_ == pytest.approx(expected, abs=0.008)


def test_errors_say_where(table):
    lazy = dd.from_pandas(table, 3)
    with pytest.raises(DataError, match="in partition 2, X has 1000 rows but y has 999"):
        MMRegressor().fit(lazy[NAMES], lazy.y[lazy.row != 2500])
    with pytest.raises(DataError, match=r"X has 3000 rows but y has 2999 .*partition 2"):
        MMRegressor().fit(da.ones((3000, 2), chunks=1000), da.ones(2999, chunks=1000))
    with pytest.raises(DataError, match="y contains NaN at row 2500"):
        MMRegressor().fit(lazy[NAMES], lazy.y.mask(lazy.row == 2500))
    with pytest.raises(DataError, match="cut"):
        MMRegressor().fit(lazy[NAMES].assign(cut="good"), lazy.y)
    with pytest.raises(DataError, match="y has"):
        MMRegressor().fit(lazy[NAMES], lazy.assign(cut="good").cut)
