"""The estimators as scikit-learn users meet them: kinds of input, pipelines and errors."""

import pickle
import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from steadfit import (
    DataError,
    MetricMOMRegressor,
    MMRegressor,
    OptionError,
    SpectralRegressor,
    SpectralRegressorCV,
    SteadfitWarning,
)

NAMES = ["a", "b", "c"]
MODELS = [SpectralRegressor(), SpectralRegressor(screen=False), MMRegressor(), MetricMOMRegressor()]
PENALISED = [SpectralRegressor(alpha=0.01, l1_ratio=0.5), SpectralRegressorCV(10)]


@pytest.fixture
def data():
    rng = np.random.default_rng(0)
    X = rng.integers(-50, 50, (400, 3)).astype(float)
    y = 5 + X @ [1, 2, 3] + rng.normal(size=400)
    y[:4] = 9999
    X.flags.writeable = y.flags.writeable = False
    return X, y


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("model", [*MODELS, *PENALISED], ids=repr)
def test_scikit_learn_checks(model):
    results = check_estimator(model, on_fail=None)
    assert [(r["check_name"], r["exception"]) for r in results if r["status"] == "failed"] == []


@pytest.mark.parametrize(
    "convert",
    [
        np.asfortranarray,
        lambda X: X.astype(np.float32),
        lambda X: X.astype(np.int8),
        lambda X: X.astype(object),
        np.ndarray.tolist,
        sparse.coo_matrix,
        sparse.csc_array,
        lambda X: pd.DataFrame(X, columns=NAMES).astype({"a": "Int64", "b": "float32"}),
        lambda X: pl.DataFrame(X, schema=NAMES).cast({"a": pl.Int16}),
    ],
)
def test_every_kind_of_input_gives_the_same_fit(data, convert):
    X, y = data
    expected, model = SpectralRegressor().fit(X, y), SpectralRegressor().fit(convert(X), pl.Series(y))
    assert model.predict(convert(X)) == pytest.approx(X @ expected.coef_ + expected.intercept_)
    assert model.outliers_.tolist() == expected.outliers_.tolist()


def test_a_memory_map_is_not_converted_whole(tmp_path):
    X = np.memmap(tmp_path / "X", np.float32, "w+", shape=(1_000_000, 16))
    X[:] = np.random.default_rng(0).random(X.shape, np.float32)
    y = X[:, 0] + np.random.default_rng(1).normal(size=len(X))
    model = MMRegressor().fit(X[:100], y[:100])  # so that imports are not counted
    tracemalloc.start()
    model.fit(X, y).predict(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < X.nbytes
    assert model.coef_[0] == pytest.approx(1, abs=0.02)


@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_attributes_and_pickle(data, model):
    X, y = data
    restored = pickle.loads(pickle.dumps(clone(model).fit(X, y, sample_weight=2)))
    assert [restored.intercept_, *restored.coef_] == pytest.approx([5, 1, 2, 3], abs=0.3)
    assert restored.outliers_[:4].all()
    assert restored.outliers_[4:].mean() < 0.01
    assert restored.scale_ == pytest.approx(1, abs=0.2)
    assert restored.converged_ is True
    assert restored.aliased_ == []


def test_grid_search_over_a_pipeline(data):
    X, y = data
    pipeline = make_pipeline(StandardScaler(), SpectralRegressor())
    grid = {"spectralregressor__fit_intercept": [False, True]}
    search = GridSearchCV(pipeline, grid, scoring="neg_median_absolute_error").fit(pd.DataFrame(X), y)
    assert search.best_params_ == {"spectralregressor__fit_intercept": True}


@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_aliased_columns_are_named(data, model):
    X, y = data
    frame = pd.DataFrame(X, columns=NAMES).assign(total=X.sum(1), constant=7)
    with pytest.warns(SteadfitWarning, match="'total', 'constant'") as caught:
        model = clone(model).fit(frame, y)
    assert caught[0].filename == __file__
    assert model.aliased_ == ["total", "constant"]
    assert model.predict(frame) == pytest.approx(5 + X @ [1, 2, 3], abs=1.5)


def test_prediction_checks_its_input(data):
    X, y = data
    frame = pd.DataFrame(X, columns=NAMES)
    model = MMRegressor().fit(frame, y)
    with pytest.raises(DataError, match="same order"):
        model.predict(frame[NAMES[::-1]])
    with pytest.raises(DataError, match="NaN at row 1, column 0"):
        model.predict(frame.assign(a=frame.a.mask(frame.index == 1)))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda X, y: (X, y[:-1]), "X has 400 rows but y has 399"),
        (lambda X, y: (X, y, np.ones(3)), "sample_weight has 3"),
        (lambda X, y: (X, y, -np.ones(400)), "sample_weight is negative"),
        (lambda X, y: (X, y, np.zeros(400)), "sample_weight is zero"),
        (lambda X, y: (X, np.r_[y[:-1], np.inf]), "y contains infinity at row 399"),
        (lambda X, y: (X, pd.Series([*y[:-1], None], dtype="Float64")), "y contains NaN at row 399"),
        (lambda X, y: (X, np.c_[y, y]), r"y has shape \(400, 2\)"),
        (lambda X, y: (X, ["high"] * 400), "y cannot be read"),
        (lambda X, y: (X, np.arange(400).astype("datetime64[D]")), "y holds dates"),
        (lambda X, y: (X[:, 0], y), "Reshape your data"),
        (lambda X, y: (np.ma.masked_equal(X, 0), y), "masked"),
        (lambda X, y: (pd.DataFrame({"a": y, "cut": "good"}), y), "cut"),
        (lambda X, y: (pd.DataFrame({"a": y, "day": pd.Timestamp(0)}), y), "day"),
        (lambda X, y: (pl.DataFrame({"a": y, "cut": ["good"] * 400}), y), "cut"),
    ],
)
def test_bad_data(data, change, message):
    with pytest.raises(DataError, match=message):
        SpectralRegressor().fit(*change(*data))


@pytest.mark.parametrize(
    ("model", "message"),
    [
        *[(SpectralRegressor(n_blocks=value), "n_blocks") for value in (0, 401, 2.5, "many", True)],
        (SpectralRegressor(covariance=np.ones((3, 3))), "covariance is not positive definite"),
        (SpectralRegressor(covariance=np.tri(3)), "covariance is not symmetric"),
        (SpectralRegressor(covariance=np.eye(2)), "covariance has shape"),
        (SpectralRegressor(covariance=np.eye(3) * np.nan), "covariance contains NaN"),
        (SpectralRegressor(covariance="identity"), "covariance is not a matrix"),
        (SpectralRegressor(contamination=5), "contamination"),
        (SpectralRegressor(contamination=0.4, screen=False), "needs 480 blocks"),
        (SpectralRegressor(failure_probability=0), "failure_probability"),
        (SpectralRegressor(schedule="fast"), "schedule"),
        (SpectralRegressor(screen="no"), "screen"),
        (SpectralRegressor(alpha=-1), "alpha"),
        (SpectralRegressor(l1_ratio=np.nan), "l1_ratio"),
        (SpectralRegressor(max_iter=0), "max_iter"),
        (MMRegressor(efficiency=95), "efficiency"),
        (MMRegressor(random_state=-1), "random_state"),
        (MetricMOMRegressor(fit_intercept=None), "fit_intercept"),
    ],
)
def test_bad_options(data, model, message):
    with pytest.raises(OptionError, match=message):
        model.fit(*data)


@pytest.mark.parametrize(
    "random_state", [None, np.random.RandomState(0), np.random.default_rng(0), 2**64 - 1]
)
def test_every_kind_of_seed(data, random_state):
    model = SpectralRegressor(20, screen=False, random_state=random_state).fit(*data)
    assert model.coef_ == pytest.approx([1, 2, 3], abs=0.02)
