"""Dask data: laziness, pickling, and a real cluster of worker processes."""

import os
import pickle
import signal
from functools import partial

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from back_ends import as_dask_arrays, as_dask_frames, cluster_of, corrupted, line

from steadfit import DataError, MMRegressor, SpectralRegressor

both_kinds = pytest.mark.parametrize("lazy", [as_dask_arrays, as_dask_frames])
both_estimators = pytest.mark.parametrize("estimator", [MMRegressor, SpectralRegressor])


class Recorder:
    """A scheduler that notes the bytes that each computation returns to the client."""

    def __init__(self):
        self.returned = []

    def __call__(self, graph, keys, **options):
        results = dask.get(graph, keys)
        self.returned.append(len(pickle.dumps(results)))
        return results


@both_kinds
@both_estimators
def test_only_summaries_and_a_sample_reach_the_client(lazy, estimator):
    X, y = corrupted(200_000, 5)
    table = lazy(X, y, 1.0 + np.arange(len(y)) % 2)
    with dask.config.set(scheduler=(recorder := Recorder())):
        model = estimator().fit(*table)
        score = model.score(*table)
        n_passes = len(recorder.returned)
        predicted, flagged = model.predict(table[0]), model.outliers_
    assert sum(recorder.returned) < y.nbytes / 4
    assert len(recorder.returned) == n_passes < 20
    assert predicted.compute() == pytest.approx(X @ model.coef_ + model.intercept_)
    assert flagged[:20_000].all().compute()
    local = pd.DataFrame(X, columns=getattr(model, "feature_names_in_", None))
    assert score == pytest.approx(model.score(local, y, table[2].compute()))


def test_a_pickle_holds_the_model_and_no_rows():
    X, y = corrupted()
    lazy_X, lazy_y = as_dask_arrays(X, y)
    model = SpectralRegressor().fit(lazy_X.map_blocks(lambda block: block), lazy_y)
    saved = pickle.dumps(model)
    assert len(saved) < 5000
    assert np.array_equal(pickle.loads(saved).predict(X), model.predict(X))
    assert model.outliers_.shape == y.shape
    assert pickle.loads(pickle.dumps(model.fit(X, y))).outliers_.shape == y.shape


def test_parquet_files_stay_one_partition_each(tmp_path):
    X, y = corrupted(6000, 3)
    frame = pd.DataFrame(X, columns=list("abc")).assign(y=y)
    dd.from_pandas(frame, 6).to_parquet(tmp_path)
    lazy = dd.read_parquet(tmp_path)
    model = MMRegressor().fit(lazy[list("abc")], lazy.y)
    assert model.outliers_.chunks == ((1000,) * 6,)
    assert line(model) == pytest.approx(line(MMRegressor().fit(X, y)), abs=1e-3)


def test_partitions_that_change_between_passes():
    X, y = corrupted(6000, 3)
    fickle = dd.from_pandas(pd.DataFrame(X, columns=list("abc")).assign(y=y), 2)
    recorder = Recorder()
    fickle = fickle.map_partitions(lambda part: part.iloc[: 2999 - len(recorder.returned)], meta=fickle)
    with dask.config.set(scheduler=recorder), pytest.raises(DataError, match="had 2999 rows, and now has"):
        MMRegressor().fit(fickle[list("abc")], fickle.y)


@pytest.fixture(scope="module")
def client():
    with cluster_of(2) as client:
        yield client


@both_kinds
@both_estimators
def test_a_cluster_gives_the_bits_of_the_threaded_scheduler(client, lazy, estimator):
    X, y = corrupted(8000, 5)
    X[:, 4] = np.arange(len(y)) % 700 == 699  # a rare level
    table = lazy(X, y := np.where(X[:, 4], y + 30, y), np.linspace(0.5, 2, len(y)))
    expected = estimator().fit(*table)
    with dask.config.set(scheduler=client.get):
        model = estimator().fit(*table)
        flagged = model.outliers_.compute()
    assert np.array_equal(line(model), line(expected))
    assert np.array_equal(flagged, expected.outliers_.compute())


def test_a_worker_s_error_says_where(client):
    X, y = corrupted(8000, 5)
    with dask.config.set(scheduler=client.get):
        with pytest.raises(DataError, match="X contains NaN at row 7001, column 0"):
            MMRegressor().fit(*as_dask_arrays(np.where(np.arange(8000)[:, None] > 7000, np.nan, X), y))
        lazy_X, lazy_y, _ = as_dask_frames(X, y)
        with pytest.raises(DataError, match="in partition 5, X has 4000 rows but y has 3999"):
            MMRegressor().fit(lazy_X, lazy_y[lazy_y != y[-1]])


def test_a_fit_survives_a_lost_worker(client, tmp_path):
    X, y = corrupted(8000, 5)
    log = tmp_path / "readers"

    def read(block, block_id=None):
        """The worker that reads one partition for the third time dies on the spot."""
        if block_id == (2, 0):
            with log.open("a") as file:
                print(os.getpid(), file=file)
            if len(log.read_text().split()) == 3:
                os.kill(os.getpid(), signal.SIGTERM)
        return block

    lazy_X, lazy_y = map(partial(da.from_array, chunks=2000), (X, y))
    expected = SpectralRegressor().fit(lazy_X, lazy_y)
    # A restarted worker is sent the configuration, so that must not hold the client itself.
    with dask.config.set(scheduler="distributed"), client.as_current():
        lazy_y = client.persist(lazy_y)  # the worker takes its share of these with it
        model = SpectralRegressor().fit(lazy_X.map_blocks(read, meta=X[:0]), lazy_y)
    client.wait_for_workers(2, timeout=60)
    assert int(log.read_text().split()[2]) not in client.run(os.getpid).values()
    assert np.array_equal(line(model), line(expected))
