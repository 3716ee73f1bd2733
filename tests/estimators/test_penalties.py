"""Ridge, lasso and elastic net against scikit-learn on the clean rows."""

import tracemalloc

import numpy as np
import pytest
from penalised import ATTACKS, error, lasso_errors, one_hot, regression
from scipy import sparse
from sklearn.linear_model import ElasticNet, Lasso, LassoCV, Ridge
from sklearn.metrics import mean_squared_error
from sklearn.model_selection import GridSearchCV, cross_val_score

from steadfit import (
    DataError,
    OptionError,
    SpectralRegressor,
    SpectralRegressorCV,
    robust_scorer,
    robust_squared_error,
)


def problem(n, d, attack="none", share=0.05, seed=0):
    return regression(np.random.default_rng(seed), n, d, attack, share)


def line(model):
    return np.r_[model.intercept_, model.coef_]


@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize("l1_ratio", [0.3, 1])
@pytest.mark.parametrize(("n", "d"), [(2000, 20), (200, 40), (150, 300)])
def test_clean_rows_give_the_elastic_net(n, d, l1_ratio, fit_intercept):
    X, y, _, _ = problem(n, d)
    X, y = X * np.linspace(0.5, 2, d) + fit_intercept, y + 100 * fit_intercept
    settings = {"alpha": 0.1, "l1_ratio": l1_ratio, "fit_intercept": fit_intercept}
    ours, theirs = SpectralRegressor(**settings).fit(X, y), ElasticNet(tol=1e-10, **settings).fit(X, y)
    assert line(ours) == pytest.approx(line(theirs), abs=1e-4)
    assert np.array_equal(ours.coef_ == 0, theirs.coef_ == 0)


@pytest.mark.parametrize(("n", "d"), [(2000, 20), (150, 300)])
def test_the_default_penalty_is_a_ridge(n, d):
    X, y, _, _ = problem(n, d)
    assert line(SpectralRegressor(alpha=0.2).fit(X, y)) == pytest.approx(line(Ridge(0.2 * n).fit(X, y)))


def test_a_large_penalty_leaves_the_clean_mean():
    X, y, _, _ = problem(1000, 15)
    model = SpectralRegressor(alpha=1e6, l1_ratio=1).fit(X, np.r_[np.full(50, 1e9), y[50:] + 7])
    assert not model.coef_.any()
    assert model.intercept_ == pytest.approx(y[50:].mean() + 7)


@pytest.mark.parametrize(("n", "d"), [(1000, 15), (120, 200)])
def test_whole_weights_are_copies(n, d):
    X, y, _, _ = problem(n, d, "mixed")
    copies = np.random.default_rng(1).integers(0, 3, n)
    model = SpectralRegressor(alpha=0.1, l1_ratio=1)
    weighted = line(model.fit(X, y, copies))
    assert line(model.fit(X.repeat(copies, 0), y.repeat(copies))) == pytest.approx(weighted, abs=1e-5)


@pytest.mark.parametrize("attack", ATTACKS)
@pytest.mark.parametrize(("n", "d"), [(600, 1500), (1000, 30)])
def test_bad_rows_cost_the_lasso_little(n, d, attack):
    ours, _, clean = lasso_errors(np.random.default_rng(0), n, d, attack, 0.05)
    assert ours <= 1.3 * clean


def test_the_bad_rows_of_a_wide_table_are_named():
    X, y, _, clean = problem(600, 1500, "mixed")
    assert np.array_equal(SpectralRegressor(alpha=0.1, l1_ratio=1).fit(X, y).outliers_, ~clean)


@pytest.mark.parametrize("options", [{"screen": False}, {"n_blocks": 40}, {"covariance": 4 * np.eye(15)}])
def test_the_papers_descent_takes_a_penalty(options):
    X, y, _, _ = problem(8000, 15)
    X = 2 * X + 1
    model = SpectralRegressor(alpha=0.3, l1_ratio=1, **options).fit(X, np.r_[np.full(5, 1e9), y[5:]])
    assert line(model) == pytest.approx(line(Lasso(0.3).fit(X[5:], y[5:])), abs=0.05)
    assert np.count_nonzero(model.coef_) == 12


def test_the_papers_descent_refuses_a_wide_table():
    with pytest.raises(OptionError, match="more rows than columns"):
        SpectralRegressor(alpha=0.1, screen=False).fit(*problem(30, 60)[:2])


def test_cross_validation_matches_that_of_the_clean_rows():
    X, y, coef, clean = problem(600, 1500, "mixed")
    chosen = SpectralRegressorCV().fit(X, y)
    assert error(chosen, coef) <= 1.5 * error(LassoCV().fit(X[clean], y[clean]), coef)
    assert chosen.loss_path_.shape == (100, 5)
    refitted = SpectralRegressor(alpha=chosen.alpha_, l1_ratio=1).fit(X, y)
    assert np.array_equal(line(refitted), line(chosen))


def test_cross_validation_prefers_the_lasso_for_a_sparse_truth():
    chosen = SpectralRegressorCV(20, l1_ratio=[0, 1]).fit(*problem(200, 300, "shift")[:2])
    assert chosen.l1_ratio_ == 1
    assert chosen.alphas_.shape == (2, 20)


def test_the_scorer_chooses_where_r_squared_does_not():
    X, y, _, _ = problem(500, 20, "mixed", 0.1)
    model, grid = SpectralRegressor(l1_ratio=1), {"alpha": [0.02, 0.5, 5]}
    assert GridSearchCV(model, grid, scoring=robust_scorer).fit(X, y).best_params_ == {"alpha": 0.02}
    assert GridSearchCV(model, grid).fit(X, y).best_params_ == {"alpha": 5}


def test_the_score_of_normal_errors_is_their_mean_square():
    errors = np.random.default_rng(0).normal(size=20_000)
    expected = mean_squared_error(errors, 0 * errors)
    assert robust_squared_error(errors, 0 * errors) == pytest.approx(expected, rel=0.01)
    X, y, _, _ = problem(2000, 15)
    assert cross_val_score(Ridge(), X, y, scoring=robust_scorer).mean() == pytest.approx(-1, abs=0.1)
    with pytest.raises(DataError, match="y_pred has 2"):
        robust_squared_error([1, 2, 3], [1, 2])


@pytest.mark.parametrize("kind", [sparse.csr_matrix, sparse.csc_array, sparse.coo_array])
@pytest.mark.parametrize("alpha", [0, 1e-3])
def test_sparse_input_gives_the_dense_fit(kind, alpha):
    X, y, _ = one_hot(np.random.default_rng(0), 3000, 30)
    X, model = X[:, 1:], SpectralRegressor(alpha=alpha, l1_ratio=1)
    dense = model.fit(X.toarray(), y).predict(X.toarray())
    assert model.fit(kind(X), y).predict(kind(X)) == pytest.approx(dense, abs=1e-6)


def test_many_one_hot_columns_are_never_made_dense():
    X, y, truth = one_hot(np.random.default_rng(0), 100_000, 1000)
    tracemalloc.start()
    model = SpectralRegressor(alpha=1e-5, l1_ratio=1).fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * np.prod(X.shape) / 4
    assert np.std(model.predict(X) - truth) < 1.3 * np.sqrt(1005 / 95_000)


@pytest.mark.parametrize(
    ("model", "name"),
    [
        *((SpectralRegressor(alpha=alpha), "alpha") for alpha in (-1, np.nan, np.inf, "big")),
        *((SpectralRegressor(alpha=1, l1_ratio=ratio), "l1_ratio") for ratio in (-0.1, 1.5, None)),
        *((SpectralRegressorCV(alphas), "alphas") for alphas in (0, [], [0.1, -1])),
        (SpectralRegressorCV(l1_ratio=[0.5, 2]), "l1_ratio"),
        (SpectralRegressorCV(cv=1), "cv"),
    ],
    ids=repr,
)
def test_an_invalid_penalty_is_named(model, name):
    with pytest.raises(OptionError, match=name):
        model.fit(*problem(50, 15)[:2])
