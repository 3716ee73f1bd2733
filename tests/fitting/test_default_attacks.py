"""Both default estimators against least squares that is told which rows are clean."""

import numpy as np
import pytest
from scenarios import SCENARIOS, Scenario

from steadfit import MMRegressor, SpectralRegressor, SteadfitWarning

# A mixture has a mean of its own, and a few small errors cannot be told from a long tail.
UNDECIDABLE = {"correlated/normal/other-model 20%", "normal/skewed/every-size 0.5%"}


def error_ratio(estimator, scenario, n, d, runs):
    problems = [scenario.draw(n, d, seed) for seed in range(runs)]
    fits = [estimator.fit(p.X, p.y) and p.error(estimator.coef_, estimator.intercept_) for p in problems]
    return np.linalg.norm(fits) / np.linalg.norm([p.oracle_error() for p in problems])


@pytest.mark.parametrize("size", [(1000, 12, 4), (12_000, 30, 1)], ids=["whole", "sampled"])
@pytest.mark.parametrize("scenario", SCENARIOS, ids=lambda s: s.name)
def test_error_is_near_the_oracles(scenario, size):
    if scenario.name not in UNDECIDABLE:
        assert error_ratio(SpectralRegressor(), scenario, *size) < 1.3
    if "skewed" not in scenario.noise:
        assert error_ratio(MMRegressor(), scenario, *size) < (2 if scenario.name in UNDECIDABLE else 1.3)


def test_symmetric_heavy_tails_keep_the_pilots_efficiency():
    assert error_ratio(SpectralRegressor(), Scenario("student", "student"), 1000, 20, 8) < 0.9


@pytest.mark.parametrize("estimator", [SpectralRegressor, MMRegressor])
@pytest.mark.parametrize(
    "attack", ["shift", "far-cluster", "hidden", "one-point", "input-code", "every-size"]
)
def test_bad_rows_are_named(estimator, attack):
    problem = Scenario("normal", "normal", attack, 0.1).draw(4000, 12, 0)
    flagged = estimator().fit(problem.X, problem.y).outliers_
    assert flagged[~problem.clean].mean() > 0.98
    assert flagged[problem.clean].mean() < 0.005


def test_contamination_settles_a_mixture():
    scenario = Scenario("normal", "normal", "other-model", 0.2)
    problem = scenario.draw(2000, 10, 0)
    assert error_ratio(SpectralRegressor(contamination=0.2), scenario, 2000, 10, 3) < 1.5
    assert 0.1 < SpectralRegressor(contamination=0.2).fit(problem.X, problem.y).outliers_.mean() <= 0.2


def test_contamination_bounds_what_is_trimmed_from_a_tail():
    problem = Scenario("normal", "skewed").draw(3000, 4, 0)
    assert 0.015 < SpectralRegressor(contamination=0.02).fit(problem.X, problem.y).outliers_.mean() <= 0.02


def test_too_low_a_contamination_warns_and_still_fits():
    problem = Scenario("normal", "normal", "shift", 0.2).draw(1000, 4, 0)
    with pytest.warns(SteadfitWarning, match="Raise contamination"):
        model = SpectralRegressor(contamination=0.02).fit(problem.X, problem.y)
    assert problem.error(model.coef_, model.intercept_) < 1.3 * problem.oracle_error()


def test_a_row_that_dominates_a_skewed_tail_calls_for_blocks():
    rng = np.random.default_rng(1)
    X = rng.normal(size=(1000, 3))
    y = X.sum(1) + rng.lognormal(size=1000)
    y[0] += 450
    model = SpectralRegressor().fit(X, y)
    assert model.n_blocks_ > 1
    assert model.intercept_ == pytest.approx(np.exp(0.5), abs=0.15)  # least squares is 0.45 too high


def test_one_block_is_least_squares_on_the_kept_rows():
    problem = Scenario("student", "student", "shift", 0.1).draw(800, 5, 0)
    model = SpectralRegressor(n_blocks=1).fit(problem.X, problem.y)
    A = np.c_[np.ones(800), problem.X][~model.outliers_]
    expected = np.linalg.lstsq(A, problem.y[~model.outliers_])[0]
    np.testing.assert_allclose(np.r_[model.intercept_, model.coef_], expected, atol=1e-9)
