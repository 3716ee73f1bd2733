"""The pilot's and the screen's pieces, against closed forms and generic solvers."""

import numpy as np
import pytest
from scipy.optimize import brentq

from steadfit.core import bisquare
from steadfit.core.clusters import find_clusters
from steadfit.core.gram import cheapest_basis
from steadfit.core.humps import first_valley, histogram
from steadfit.core.s_estimate import s_estimate
from steadfit.core.scales import m_scale, standardise_by_shortest
from steadfit.core.whitening import whiten


def reference_scale(r, p):
    def excess(s):
        return np.sum(1 - np.clip(1 - (r / (1.547645 * s)) ** 2, 0, None) ** 3) - (len(r) - p) / 2

    return brentq(excess, 1e-6, 1e6)


@pytest.mark.parametrize(("efficiency", "c"), [(0.85, 3.4437), (0.9, 3.8827), (0.95, 4.6851)])
def test_published_tuning_constants(efficiency, c):
    assert bisquare.tuning_constant(efficiency) == pytest.approx(c, abs=1e-3)


@pytest.mark.parametrize("start", [0.01, 1.0, 100.0])
def test_m_scale_solves_its_equation(start):
    r = np.random.default_rng(0).standard_t(2, 200)
    assert m_scale(r, start, 5) == pytest.approx(reference_scale(r, 5), rel=1e-3)


def test_s_estimate_reaches_the_minimum_of_a_grid_search():
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(2, 40))
    y = np.where(np.arange(40) < 14, -3 * x, 2 * x) + 0.3 * y
    best = min(reference_scale(y - slope * x, 1) for slope in np.linspace(-4, 4, 401))
    assert s_estimate(x[None], y, 1, 1e-12, 0)[1] == pytest.approx(best, rel=0.01)


def test_the_shortest_interval_ignores_a_large_cluster():
    values = np.random.default_rng(0).normal(size=(1, 20_000))
    np.testing.assert_allclose(standardise_by_shortest(values), [[0], [1]], atol=0.06)
    values[:, :6000] += 50
    assert abs(standardise_by_shortest(values)[0][0]) < 0.1


@pytest.mark.parametrize("n", [300, 100_000])
@pytest.mark.parametrize("law", ["standard_normal", "standard_exponential", "laplace", "lognormal"])
def test_natural_tails_are_seldom_cut(law, n):
    size = np.abs(getattr(np.random.default_rng(0), law)(size=(40, n)))
    cuts = first_valley(histogram(size / (1.48 * np.median(size))), 2.5)
    assert np.isfinite(cuts).sum() <= 4


@pytest.mark.parametrize("humps", [[8] * 50, [1e9], [1e9] * 50 + [30] * 5, [np.inf, np.nan]])
def test_the_cut_comes_before_the_nearest_hump(humps):
    bulk = np.abs(np.random.default_rng(0).normal(size=1000))
    cut = first_valley(histogram(np.r_[bulk, humps][None]), 2.5)[0]
    assert bulk.max() < cut < np.nanmin(humps)


@pytest.mark.parametrize("pair", [False, True])
def test_the_filter_finds_a_cluster_that_no_column_shows(pair):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(40, 2000))
    X[:, :300] += np.resize([1.2, -1.2 if pair else 1.2], 300)
    found = find_clusters(np.linalg.qr(rng.normal(size=(40, 40)))[0] * np.geomspace(0.1, 3, 40) @ X, 1)
    assert found.core[:300].mean() < 0.02
    assert found.core[300:].mean() > 0.95


def test_whitening_is_orthonormal_and_keeps_a_faint_direction():
    X = np.random.default_rng(0).normal(size=(100, 4))
    X[:, 1], X[:, 3] = X[:, 0] + 1e-7 * X[:, 1], 2 * X[:, 2] + 5
    whitening = whiten(X, True)
    assert whitening.aliased.tolist() == [False, False, False, True]
    np.testing.assert_allclose(whitening(X) @ whitening(X).T / 100, np.eye(4), atol=1e-7)


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("intercept", [False, True])
@pytest.mark.parametrize(("unit", "apart", "cheap"), [(1, 1, True), (1, 1e-5, False), (1e200, 1, False)])
def test_either_basis_gives_the_gram_matrix_of_the_whitened_rows(order, intercept, unit, apart, cheap):
    rng = np.random.default_rng(0)
    X, weight = rng.normal(size=(200, 3)) + 5, rng.random(200)
    X[:, 2] = X[:, 1] + apart * X[:, 2]
    X = np.asarray(unit * X, order=order)
    with np.errstate(all="ignore"):
        whitening = whiten(X, intercept)
        basis, Z = cheapest_basis(whitening, X), whitening(X)
        X[0], weight[0] = 1e308, 0
        rooted = basis.rooted(X, weight)
    assert (basis.centre is not None) == cheap
    assert basis.whitened(rooted @ rooted.T) == pytest.approx((Z * weight) @ Z.T, abs=1e-8)
