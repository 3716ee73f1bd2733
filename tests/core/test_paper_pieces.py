"""Each of the paper's algorithms against an answer found another way."""

import numpy as np
import pytest
from scipy.optimize import minimize

from steadfit.core.block_vectors import BlockVectors, MomentBlocks, RowBlocks, deal
from steadfit.core.bregman import Reweighting, power_method, reweighted_directions
from steadfit.core.capped_simplex import project_capped
from steadfit.core.descent import practical_descent, theory_descent
from steadfit.core.direction import best_direction
from steadfit.core.metric_median import metric_median
from steadfit.core.pruning import lengths, prune_beyond, prune_tenth
from steadfit.core.rounding import mixtures, round_directions
from steadfit.core.status import Status
from steadfit.core.step_size import largest_margin, median_step


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_block_vectors_are_weighted_block_means(rng):
    z, y, w = rng.normal(size=(23, 3)), rng.normal(size=23), rng.uniform(1, 2, 23)
    b, u = rng.normal(size=(2, 3))
    vectors, block = RowBlocks(z, y, w, 5)(b, 7), deal(23, 5, 7)
    for k in range(5):
        i = block == k
        assert vectors.Z[k] == pytest.approx(np.average((y - z @ b)[i, None] * z[i], 0, w[i]))
        assert vectors.curvature(u, [k])[0] == pytest.approx(np.average((z[i] @ u) ** 2, 0, w[i]))


def test_moments_give_the_block_vectors_of_their_rows(rng):
    V = np.c_[rng.normal(size=(12, 4)), np.ones(12)]
    b, u = rng.normal(size=(2, 3))
    vectors = MomentBlocks(V[:, :, None] * V[:, None, :], 4)(b, 1)
    assert vectors.Z.mean(0) == pytest.approx((V[:, 3] - V[:, :3] @ b) @ V[:, :3] / 12)
    assert vectors.curvature(u, np.arange(4)).mean() == pytest.approx(np.mean((V[:, :3] @ u) ** 2))


def test_pruning_counts_overflow_as_long():
    length = lengths(np.array([[np.nan, 0], [3, 4], *[[1.0, 0]] * 7, [0, 2]]))
    assert length[:2].tolist() == [np.inf, 5]
    assert sorted(prune_tenth(length)) == list(range(1, 10))
    assert prune_beyond(length, 1.0).tolist() == list(range(2, 10))


def test_projection_by_hand():
    assert project_capped(np.array([0.6, 0.2, 0.15, 0.05]), 0.4) == pytest.approx([0.4, 0.3, 0.225, 0.075])
    assert project_capped(np.array([5.0, 2, 1]), 1 / 3) == pytest.approx([1 / 3] * 3)


@pytest.mark.filterwarnings("ignore:Values in x were outside bounds")  # from the optimiser, in some versions
@pytest.mark.parametrize("seed", range(5))
def test_projection_minimises_the_divergence(seed):
    w = np.random.default_rng(seed).lognormal(0, 1.5, 8)
    best = minimize(
        lambda p: p @ np.log(p / w),
        np.full(8, 1 / 8),
        bounds=[(1e-9, 0.2)] * 8,
        constraints={"type": "eq", "fun": lambda p: p.sum() - 1},
        tol=1e-12,
    )
    assert project_capped(w, 0.2) == pytest.approx(best.x, abs=1e-4)


def test_power_method_finds_the_top_singular_vector(rng):
    Z, w = rng.normal(size=(30, 4)) * [1, 1, 3, 1], rng.random(30)
    top = np.linalg.svd(Z * np.sqrt(w)[:, None])[2][0]
    assert abs(power_method(Z, w, np.ones(4), 50) @ top) == pytest.approx(1)


@pytest.mark.parametrize("adaptive", [False, True])
def test_reweighting_sees_past_a_few_long_vectors(rng, adaptive):
    Z = np.array([[1.0, 0]] * 16 + [[0, 3.0]] * 4)
    directions, w = reweighted_directions(Z, Reweighting(10, 20, 2.0, adaptive), rng)
    assert abs(directions[0, 1]) > 0.99
    assert np.abs(directions[:, 0]).max() > 0.99
    assert w.sum() == pytest.approx(1)
    assert 0 < w.min() <= w.max() <= 2 / 20 + 1e-12


def test_rounding_chooses_the_sign_or_fails(rng):
    Z = np.array([[-1.0, 0]] * 5 + [[0, 0.0]] * 5)
    trials = mixtures(np.array([[1.0, 0]]), 3, rng)
    assert round_directions(Z, 9, trials) == pytest.approx([-1, 0])
    assert round_directions(Z, 11, trials) is None
    assert round_directions(Z[2:], 9, trials) is None  # 3 of 8 blocks are fewer than 40%


def test_bisection_ends_just_below_the_largest_margin():
    assert 0.3 - 2 / 1024 < largest_margin(lambda theta: theta <= 0.3, 2, 1024) <= 0.3
    assert largest_margin(lambda theta: False, 2, 1024) == 0


def test_median_step_divides_by_the_curvature():
    vectors = BlockVectors(np.ones((3, 1)), lambda u, chosen: np.array([4.0, 5, 1e9])[chosen])
    assert median_step(vectors, np.arange(3), np.ones(1), 10) == 2


def test_best_direction_follows_the_majority(rng):
    u, margin = best_direction(np.array([[-1.0, 0]] * 14 + [[0, 2.5]] * 6), rng)
    assert u @ [-1, 0] == pytest.approx(margin)
    assert margin > 0.98


def centred_on(points):
    """Block vectors for a mean: the descent needs no regression."""
    return lambda b, seed: BlockVectors(points - b, lambda u, chosen: np.ones(len(chosen)))


def test_descent_finds_the_centre_of_most_points(rng):
    points = 100 + rng.normal(size=(200, 5))
    points[:40] = 1e200
    with np.errstate(over="ignore"):
        descent = practical_descent(centred_on(points), 5, None, 0)
    assert descent.status is Status.CONVERGED
    assert descent.b == pytest.approx(points[40:].mean(0), abs=0.3)


def test_theory_step_is_a_510th_of_the_margin():
    descent = theory_descent(centred_on(np.full((16, 1), 510.0)), 1, 1, 0)
    assert descent.b == pytest.approx([15 / 16])  # four successful halvings of [0, 510]
    assert descent.status is Status.STALLED


@pytest.mark.parametrize("descend", [practical_descent, theory_descent])
def test_descent_reports_overflow(descend):
    assert descend(centred_on(np.full((10, 2), np.inf)), 2, 5, 0).status is Status.OVERWHELMED


def test_metric_median_is_the_most_central_point(rng):
    points = np.r_[rng.normal(size=(200, 3)), 1e6 + rng.normal(size=(101, 3))]
    radii = np.median(np.linalg.norm(points[:, None] - points, axis=2), axis=1)
    assert metric_median(points).tolist() == points[radii.argmin()].tolist()
    assert metric_median(np.array([[np.nan], [1], [2]])).tolist() == [1]
