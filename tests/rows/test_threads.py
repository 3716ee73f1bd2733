"""Threads: the same bits from any number, limits put back, and fits side by side."""

import threading
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from itertools import count

import dask
import numpy as np
import pytest
from back_ends import as_dask_arrays, corrupted, line
from joblib import Parallel, delayed, parallel_config
from threadpoolctl import threadpool_info, threadpool_limits

from steadfit import DataError, MMRegressor, SpectralRegressor
from steadfit.rows import ArrayRows, Chunk, quiet_blas, threads
from steadfit.rows.threads import LOOK_AHEAD, ordered_map


def blas_threads():
    return {library["num_threads"] for library in threadpool_info() if library["user_api"] == "blas"}


@pytest.mark.parametrize("estimator", [MMRegressor, SpectralRegressor])
@pytest.mark.parametrize("shape", [(60_000, 20), (5000, 120)])
def test_identical_bits_from_any_thread_count(estimator, shape):
    X, y = corrupted(*shape)
    answers = set()
    for n_threads in (1, 2, 5):
        with threadpool_limits(n_threads):
            model = estimator().fit(X, y)
            answers.add(np.r_[line(model), model.scale_, model.outliers_, model.predict(X)].tobytes())
    assert len(answers) == 1


def test_identical_bits_from_any_number_of_dask_threads():
    table, answers = as_dask_arrays(*corrupted()), set()
    for options in ({"scheduler": "sync"}, {"scheduler": "threads", "num_workers": 4}):
        with dask.config.set(options):
            answers.add(line(SpectralRegressor().fit(*table)).tobytes())
    assert len(answers) == 1


def test_limits_are_restored_after_a_fit_and_after_an_error():
    X, y = corrupted()
    with threadpool_limits(3):
        MMRegressor().fit(X, y)
        assert blas_threads() == {3}
        y[-1] = np.nan
        with pytest.raises(DataError):
            MMRegressor().fit(X, y)
        assert blas_threads() == {3}


def test_the_last_of_two_overlapping_fits_restores_the_limit():
    entered, first_left = threading.Event(), threading.Event()

    def second():
        with quiet_blas():
            entered.set()
            first_left.wait()
            return blas_threads()

    with threadpool_limits(3), ThreadPoolExecutor(1) as pool:
        with quiet_blas():
            seen = pool.submit(second)
            entered.wait()
        first_left.set()
        assert seen.result() == {1}
        assert blas_threads() == {3}


def test_a_fit_leaves_other_threads_free_to_set_limits():
    def limited():
        with threadpool_limits(7):
            return blas_threads()

    MMRegressor().fit(*corrupted(500, 2))
    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(limited).result() == {7}


def test_a_blas_with_a_limit_for_each_thread(monkeypatch):
    class LikeMKL(threading.local):
        num_threads = 3

        def set_num_threads(self, limit):
            self.num_threads = limit

    library = LikeMKL()
    monkeypatch.setattr(threads, "_blas", lambda per_thread: [library] * per_thread)
    monkeypatch.setattr(threads, "_pool", cache(threads._pool.__wrapped__))
    rows = ArrayRows(Chunk(*corrupted()))
    assert set(rows.map_reduce(lambda _: [library.num_threads])) == {1}
    assert library.num_threads == 3


def test_passes_in_many_threads_share_one_allowance():
    rows = ArrayRows(Chunk(*corrupted(60_000)))
    with threadpool_limits(2), ThreadPoolExecutor(6) as pool:
        seen = pool.map(rows.map_reduce, [lambda _: [(threading.get_ident(), *blas_threads())]] * 6)
        workers, limits = zip(*(pair for pairs in seen for pair in pairs), strict=True)
    assert len(set(workers)) <= 2
    assert set(limits) == {1}


@pytest.mark.parametrize("backend", ["threading", "loky"])
def test_parallel_fits_equal_lone_ones(backend):
    def fit(X, y):
        model = SpectralRegressor().fit(X, y)
        names = [thread.name for thread in threading.enumerate()]
        return np.r_[model.intercept_, model.coef_], any(name.startswith("steadfit") for name in names)

    tables = [corrupted(seed=seed) for seed in range(4)]
    limit = {"inner_max_num_threads": 1} if backend == "loky" else {}
    with parallel_config(backend, **limit):
        results = Parallel(2)(delayed(fit)(*table) for table in tables)
    for table, (fitted, has_pool) in zip(tables, results, strict=True):
        assert np.array_equal(fitted, fit(*table)[0])
        assert not (limit and has_pool)


def test_an_error_ends_the_reading_and_leaves_no_work_running():
    items, started, ended = count(), [], []

    def work(item):
        if not item:
            raise DataError("the first")
        started.append(item)
        threading.Event().wait(0.05)
        ended.append(item)

    with threadpool_limits(2), quiet_blas(), pytest.raises(DataError):
        list(ordered_map(work, items))
    assert sorted(started) == sorted(ended)
    assert next(items) == 2 * LOOK_AHEAD + 1
