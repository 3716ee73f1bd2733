"""Symmetries of both default estimators, and that no small table breaks them."""

import warnings

import numpy as np
import pytest
from scenarios import Scenario
from scipy.optimize import minimize

from steadfit import MMRegressor, SpectralRegressor, SteadfitWarning

both = pytest.mark.parametrize("estimator", [SpectralRegressor, MMRegressor])
problems = pytest.mark.parametrize(
    "problem",
    [
        Scenario("tabular", "skewed", "wide", 0.1).draw(200, 6, 0),
        Scenario("student", "student", "hidden", 0.15).draw(300, 4, 1),
        Scenario("normal", "normal", "shift", 0.2).draw(40, 2, 2),
    ],
    ids=["tabular", "cluster", "tiny"],
)


@both
@problems
def test_shifting_and_scaling(estimator, problem):
    rng = np.random.default_rng(0)
    d = problem.X.shape[1]
    factor = rng.choice([-1, 1], d) * 10.0 ** rng.integers(-9, 9, d)
    X = (problem.X + rng.normal(0, 1000, d)) * factor
    moved = estimator().fit(X, 5e9 - 1e7 * problem.y).predict(X)
    np.testing.assert_allclose(
        (5e9 - moved) / 1e7, estimator().fit(problem.X, problem.y).predict(problem.X), atol=1e-6
    )


@both
@problems
def test_row_order_and_weights_as_copies(estimator, problem):
    rng = np.random.default_rng(0)
    weight = rng.integers(0, 4, len(problem.y))
    copies = rng.permutation(np.repeat(np.arange(len(weight)), weight))
    weighted = estimator().fit(problem.X, problem.y, sample_weight=weight)
    repeated = estimator().fit(problem.X[copies], problem.y[copies])
    np.testing.assert_allclose(weighted.coef_, repeated.coef_, atol=1e-8)
    assert np.array_equal(weighted.outliers_[copies], repeated.outliers_)


@both
@pytest.mark.parametrize("n", [300, 6000])
def test_fractional_weights_choose_the_majority_and_have_no_scale(estimator, n):
    problem = Scenario("normal", "normal", "other-model", 0.6).draw(n, 3, 0)
    weight = np.random.default_rng(0).uniform(0.5, 1.5, n) * np.where(problem.clean, 1, 1e-4)
    small, large = (
        estimator().fit(problem.X, problem.y, sample_weight=weight * k) for k in (1 / weight.sum(), 1e5)
    )
    np.testing.assert_allclose(small.coef_, large.coef_, atol=1e-8)
    assert problem.error(small.coef_, small.intercept_) < 1.5 * problem.oracle_error()


@both
def test_without_an_intercept(estimator):
    problem = Scenario("normal", "normal", "hidden", 0.15).draw(800, 5, 0)
    model = estimator(fit_intercept=False).fit(problem.X + 3, problem.y + 15)
    assert model.intercept_ == 0
    np.testing.assert_allclose(model.coef_, 1, atol=0.12)


@pytest.mark.parametrize(("efficiency", "c"), [(0.95, 4.685061), (0.85, 3.443689)])
def test_the_typical_fit_minimises_the_bisquare_loss(efficiency, c):
    problem = Scenario("normal", "student").draw(500, 3, 0)
    model = MMRegressor(efficiency=efficiency).fit(problem.X, problem.y)

    def loss(b):
        u = (problem.y - b[0] - problem.X @ b[1:]) / (c * model.scale_)
        return np.sum(1 - np.clip(1 - u**2, 0, None) ** 3)

    np.testing.assert_allclose(
        np.r_[model.intercept_, model.coef_], minimize(loss, [0, 1, 1, 1]).x, atol=1e-4
    )


@both
def test_any_small_table_gets_a_finite_fit(estimator):
    rng = np.random.default_rng(0)
    kinds = [
        lambda n: rng.normal(size=n),
        lambda n: rng.standard_cauchy(n) ** 3,
        lambda n: rng.integers(2, size=n),
        lambda n: rng.random(n) < 0.1,
        lambda n: np.full(n, 2.5),
        lambda n: np.zeros(n),
        lambda n: np.arange(n),
        lambda n: np.where(rng.random(n) < 0.2, 1e300, rng.normal(size=n)),
        lambda n: rng.normal(size=n) * 1e-100,
    ]
    for _ in range(400):
        n, d = rng.choice([1, 2, 3, 4, 6, 10, 25, 80]), rng.integers(1, 6)
        *X, y = np.array([kinds[k](n) for k in rng.integers(len(kinds), size=d + 1)], dtype=float)
        model = estimator(fit_intercept=bool(rng.integers(2)))
        if n <= 10 and max(np.abs(X).max(), np.abs(y).max()) == 1e300:
            continue  # here 1e300 can be the majority, whose plane overflows
        with warnings.catch_warnings(action="ignore", category=SteadfitWarning):
            model.fit(np.transpose(X), y)
        assert np.isfinite([*model.coef_, model.intercept_, model.scale_]).all()
        assert model.converged_


def test_the_seed_hardly_moves_the_typical_level_under_skew():
    """The level follows the scale, so a scale with the sample's noise would move it by standard errors."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(400_000, 3))
    y = X.sum(1) + rng.lognormal(size=len(X))
    fits = [MMRegressor(random_state=seed).fit(X, y) for seed in range(8)]
    assert np.std([fit.intercept_ for fit in fits]) < fits[0].scale_ / np.sqrt(len(X))
    assert max(fit.n_iter_ for fit in fits) <= 4
