import numpy as np
import pytest
from scipy import stats

from steadfit.fitting.inference.noise import learn_noise
from steadfit.rows import quiet_blas


def learnt(fitted, r):
    with quiet_blas():
        return learn_noise(fitted, fitted + r, np.zeros(len(r)), 0.0, len(r), len(r) - 1)


def test_quantiles_follow_skew_and_a_growing_spread_even_past_the_data():
    rng = np.random.default_rng(0)
    fitted = rng.uniform(1, 10, 20_000)
    noise, at = learnt(fitted, fitted * (rng.exponential(size=20_000) - 1)), np.array([2.0, 5, 9, 20])
    for chance in (0.025, 0.975):
        assert noise.quantile(at, chance) == pytest.approx(at * (stats.expon.ppf(chance) - 1), rel=0.15)


@pytest.mark.parametrize("n", [12, 40, 300])
@pytest.mark.parametrize("level", [0.8, 0.95, 0.99])
def test_few_rows_still_cover(n, level):
    rng, held = np.random.default_rng(n), []
    for _ in range(150):
        noise, at = learnt(rng.standard_normal(n), rng.standard_normal(n)), rng.standard_normal(20)
        low, high = (stats.norm.cdf(noise.quantile(at, (1 + side * level) / 2)) for side in (-1, 1))
        held.append(np.mean(high - low))
    assert 1 - np.mean(held) == pytest.approx(1 - level, rel=0.35, abs=0.005)


def test_tied_fitted_values_each_keep_their_own_spread():
    fitted = np.repeat([0.0, 1.0], [3000, 1000])
    noise = learnt(fitted, np.random.default_rng(0).standard_normal(4000) * (1 + 4 * fitted))
    assert noise.quantile(np.array([0.0, 1.0]), 0.975) == pytest.approx([1.96, 9.8], rel=0.1)


def test_where_zeros_fill_the_lower_tail_an_interval_starts_at_zero():
    rng = np.random.default_rng(0)
    fitted = rng.uniform(1, 10, 20_000)
    y = np.where(rng.random(20_000) < 0.5, 0, 2 * fitted * rng.exponential(size=20_000))
    at = np.array([2.0, 5, 9])
    lower, upper = learnt(fitted, y - fitted).interval(at, np.zeros(3), 1e4, 0.95)
    assert not lower.any()
    assert upper == pytest.approx(2 * at * stats.expon.ppf(0.9), rel=0.12)


def test_an_exact_fit_has_no_noise():
    assert not learnt(np.arange(50.0), np.zeros(50)).quantile(np.array([3.0, 90.0]), 0.975).any()
