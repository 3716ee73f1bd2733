"""What real tables hold: ties, codes, rare levels, odd units and extreme values."""

import warnings

import numpy as np
import pandas as pd
import pytest
from sklearn.preprocessing import SplineTransformer

from steadfit import MMRegressor, SpectralRegressor, SteadfitWarning
from steadfit.datasets import diamonds_path

both = pytest.mark.parametrize("estimator", [SpectralRegressor, MMRegressor])


def table(n=300, seed=0, bad=0.1):
    """Inputs, response and true mean, with the first rows shifted."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, 3))
    truth = 4 + X @ [3, -2, 1.5]
    y = truth + rng.normal(size=n)
    y[: int(bad * n)] += 40
    return X, y, truth


def rms(values):
    return np.sqrt(np.mean(np.square(values)))


def least_squares(X, y):
    A = np.c_[np.ones(len(y)), X]
    return A @ np.linalg.lstsq(A, y)[0]


@both
def test_exact_plane_through_most_rows(estimator):
    X, y, truth = table()
    y[30:] = truth[30:]
    with warnings.catch_warnings(action="ignore", category=SteadfitWarning):
        model = estimator().fit(X, y)
    np.testing.assert_allclose(model.coef_, [3, -2, 1.5], atol=1e-9)
    assert model.scale_ == 0
    assert np.array_equal(np.flatnonzero(model.outliers_), np.arange(30))


def test_typical_fit_of_a_mostly_constant_response_is_flat_and_warns():
    X, y, _ = table(bad=0)
    y[:200] = 7
    with pytest.warns(SteadfitWarning, match="scale is zero"):
        assert MMRegressor().fit(X, y).predict(X) == pytest.approx(7)


RESPONSES = {
    "binary": lambda rng, x: rng.random(len(x)) < 0.2 + 0.15 * x,
    "balanced binary": lambda rng, x: rng.random(len(x)) < 0.5 + 0.45 * x,
    "rare binary": lambda rng, x: rng.random(len(x)) < 0.03 + 0.02 * x,
    "rating": lambda rng, x: np.clip(np.rint(4.2 + x + rng.normal(size=len(x))), 1, 5),
    "count": lambda rng, x: rng.poisson(rng.gamma(1, np.exp(x))),
    "claims": lambda rng, x: (rng.random(len(x)) < 0.15) * rng.lognormal(1 + x),
    "some zeros": lambda rng, x: (rng.random(len(x)) < 0.65) * rng.lognormal(1 + x, 1.3),
    "fixed fee": lambda rng, x: (rng.random(len(x)) < 0.4 + 0.2 * x) * rng.normal(100, 5, len(x)),
    "capped": lambda rng, x: np.minimum(rng.lognormal(0.3 * x, 0.8), 6),
}


@pytest.mark.parametrize("codes", [0, 0.02])
@pytest.mark.parametrize("n", [1500, 20_000])
@pytest.mark.parametrize("kind", RESPONSES)
def test_tied_responses_are_data_and_codes_are_not(kind, n, codes):
    rng = np.random.default_rng(1)
    X = rng.uniform(-1, 1, (n, 3))
    y, k = RESPONSES[kind](rng, X[:, 0]).astype(float), int(codes * n)
    y[:k] = 99_999
    model = SpectralRegressor().fit(X, y)
    assert model.outliers_[:k].all()
    assert model.outliers_[k:].sum() <= 2
    assert rms(model.predict(X[k:]) - least_squares(X[k:], y[k:])) < 2 * y[k:].std() / np.sqrt(n)


def test_a_response_that_often_equals_an_input_keeps_its_other_rows():
    rng = np.random.default_rng(0)
    listed = rng.uniform(50, 150, (1000, 1))
    paid = listed[:, 0] - (rng.random(1000) < 0.42) * rng.uniform(5, 20, 1000)
    assert SpectralRegressor().fit(listed, paid).predict(listed).sum() == pytest.approx(paid.sum())


@both
@pytest.mark.parametrize("baseline_is_rare", [False, True])
def test_levels_that_the_sample_misses_are_fitted(estimator, baseline_is_rare):
    n = 100_000
    X, y, _ = table(n)
    rng = np.random.default_rng(1)
    level = rng.integers(2, size=n) + 2
    level[rng.choice(n, 24, replace=False)] = np.repeat([0, 1], 12)
    effect = np.array([25.0, -30, 0, 2])
    dummies = np.delete(np.eye(4)[level], 0 if baseline_is_rare else 2, axis=1)
    model = estimator().fit(np.c_[X, dummies], y + effect[level])
    at_centre = np.c_[np.zeros((4, 3)), np.delete(np.eye(4), 0 if baseline_is_rare else 2, axis=1)]
    np.testing.assert_allclose(model.predict(at_centre), 4 + effect, atol=1)


def test_a_noisy_level_is_not_corruption():
    X, y, _ = table(3000, bad=0)
    rng = np.random.default_rng(1)
    large = np.arange(3000) < 300
    y[large] += 20 * rng.lognormal(size=300)
    model = SpectralRegressor().fit(np.c_[X, large], y)
    assert model.outliers_.sum() <= 3
    assert model.coef_[3] == pytest.approx(20 * np.exp(0.5), rel=0.2)


@both
@pytest.mark.parametrize("filler", [0.03, 0.01])
def test_a_dummy_with_its_mean_filled_in_keeps_its_ones(estimator, filler):
    X, y, _ = table(1000, bad=0)
    dummy = (np.arange(1000) % 40 == 0) * 1.0
    y += 8 * dummy
    dummy[1::7] = filler
    assert estimator().fit(np.c_[X, dummy], y).coef_[3] == pytest.approx(8, abs=0.7)


@both
@pytest.mark.parametrize("code", [99, -999, 1e300])
@pytest.mark.parametrize("column", ["normal", "dummy", "rating"])
def test_codes_in_an_idle_input_are_named(estimator, column, code):
    X, y, _ = table(600, bad=0)
    rng = np.random.default_rng(1)
    idle = {"normal": rng.normal(size=600), "dummy": rng.random(600) < 0.3, "rating": rng.integers(1, 6, 600)}
    X = np.c_[X, idle[column]]
    X[:12, 3] = code
    flagged = estimator().fit(X, y).outliers_
    assert flagged[:12].all()
    assert flagged[12:].sum() <= 2


@both
def test_far_rows_on_the_plane_are_used(estimator):
    X, y, truth = table()
    X[-5:] *= 60
    y[-5:] += 59 * (truth[-5:] - 4)
    model = estimator().fit(X, y)
    assert not model.outliers_[-5:].any()
    assert rms(model.predict(X[-5:]) - y[-5:]) < 1.5


@both
def test_rows_that_break_a_tight_relation_are_named(estimator):
    rng = np.random.default_rng(0)
    length = rng.uniform(4, 9, 20_000)
    X = np.c_[length, length + 0.02 * rng.normal(size=20_000)]
    y = length + 5 * rng.normal(size=20_000)
    X[:6, 1] = 13 - X[:6, 0] + np.sign(6.5 - X[:6, 0]) * 2
    assert estimator().fit(X, y).outliers_[:6].all()


@both
def test_aliased_columns_are_named_and_harmless(estimator):
    X, y, truth = table()
    wide = np.c_[X, X[:, 0] - X[:, 1] + 1e6, np.full(300, 0.1)]
    with pytest.warns(SteadfitWarning, match="'x3', 'x4'"):
        assert rms(estimator().fit(wide, y).predict(wide) - truth) < 0.25


@both
def test_an_ill_conditioned_polynomial_is_recovered(estimator):
    X = np.arange(21.0)[:, None] ** np.arange(1, 6)
    model = estimator().fit(X, 1 + X.sum(1))
    np.testing.assert_allclose(np.r_[model.intercept_, model.coef_], 1, rtol=1e-6)


@both
def test_too_few_rows_give_minimum_norm_least_squares(estimator):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(6, 9)), rng.normal(size=6)
    with pytest.warns(SteadfitWarning, match="minimum-norm"):
        np.testing.assert_allclose(estimator(fit_intercept=False).fit(X, y).coef_, np.linalg.pinv(X) @ y)


def test_diamonds_add_up_with_and_without_typos():
    frame = pd.get_dummies(pd.read_csv(diamonds_path()), drop_first=True, dtype=float)
    X, y = frame.drop(columns="price").to_numpy(), frame["price"].to_numpy(float)
    clean = SpectralRegressor().fit(X, y).predict(X)
    dirty_X, dirty_y = X.copy(), y.copy()
    dirty_y[::100], dirty_X[50::100, 0] = 99_999_999, 1000 * X[50::100, 0]
    assert clean.sum() == pytest.approx(y.sum(), rel=0.01)
    assert rms(SpectralRegressor().fit(dirty_X, dirty_y).predict(X) - clean) < 0.1 * rms(y - clean)


@both
@pytest.mark.parametrize("where", [0, 1], ids=["input", "response"])
def test_a_code_of_nines_is_named_even_beside_the_data(estimator, where):
    rng = np.random.default_rng(0)
    income = rng.gamma(2, 4000, 600)
    cells = np.c_[income, 0.5 * income + rng.gamma(2, 3000, 600)]
    cells[:6, where] = -999
    assert estimator().fit(cells[:, :1], cells[:, 1]).outliers_[:6].all()


def test_a_price_of_999_among_its_like_is_no_code():
    X, y, _ = table(bad=0)
    X[:, 0] = 999 - 20 * (X[:, 0].max() - X[:, 0])
    assert not SpectralRegressor().fit(X, y).outliers_.any()


@pytest.mark.parametrize("n", [300, 1500, 20_000])
def test_the_large_values_of_spline_columns_are_real(n):
    X, y, _ = table(n, bad=0)
    basis = SplineTransformer(8, knots="quantile", include_bias=False).fit_transform(X)
    assert SpectralRegressor().fit(basis, y).outliers_.mean() < 0.005
