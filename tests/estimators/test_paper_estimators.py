"""The paper's estimator (screen=False) and its baseline, on the paper's data and beyond."""

import numpy as np
import pandas as pd
import pytest
from paper_data import aligned_problem, error, oracle, paper_problem
from sklearn.exceptions import ConvergenceWarning

from steadfit import MetricMOMRegressor, SpectralRegressor, SteadfitWarning
from steadfit.core import bregman
from steadfit.datasets import diamonds_path

pytestmark = pytest.mark.filterwarnings("error::sklearn.exceptions.ConvergenceWarning")


def paper(problem, n_blocks, **options):
    options = {"covariance": np.eye(problem.X.shape[1]), "fit_intercept": False} | options
    return SpectralRegressor(n_blocks, screen=False, **options).fit(problem.X, problem.y)


def ratio_to_oracle(problems, n_blocks, **options):
    ours = [error(paper(problem, n_blocks, **options).coef_) for problem in problems]
    return np.mean(ours) / np.mean([error(oracle(problem)) for problem in problems])


@pytest.mark.parametrize(("d", "n_seeds"), [(20, 8), (50, 4), (200, 1)])
def test_the_papers_experiment(d, n_seeds):
    assert ratio_to_oracle([paper_problem(50 * d, d, seed) for seed in range(n_seeds)], d) < 1.1


@pytest.mark.parametrize("sigma", [0, 1e-3, 1e3])
def test_error_is_linear_in_sigma(sigma):
    unit = error(paper(paper_problem(1000, 20, 0), 20).coef_)
    scaled = error(paper(paper_problem(1000, 20, 0, sigma), 20).coef_)
    assert scaled == pytest.approx(sigma * unit, rel=0.3, abs=1e-12)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_aligned_outliers_need_the_multiplicative_weights(monkeypatch):
    problems = [aligned_problem(seed) for seed in range(4)]
    assert ratio_to_oracle(problems, 150) < 1.3
    monkeypatch.setattr(bregman, "LEARNING_RATE", 0.0)
    assert ratio_to_oracle(problems, 150) > 2


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")  # stopped early, to save time
@pytest.mark.parametrize("condition", [1, 1e4])
def test_theory_schedule(condition):
    problem = paper_problem(1000, 20, 0)
    rotation = np.linalg.qr(np.random.default_rng(0).normal(size=(20, 20)))[0]
    root = rotation * np.geomspace(1, np.sqrt(condition), 20) @ rotation.T
    problem = problem._replace(X=problem.X @ root)
    model = paper(problem, 50, schedule="theory", covariance=root @ root, max_iter=450)
    assert error(root @ model.coef_) < 0.5


def test_estimated_and_misjudged_sigma():
    problems = [paper_problem(2500, 50, seed) for seed in range(2)]
    assert ratio_to_oracle(problems, 50, covariance=None) < 1.1
    assert ratio_to_oracle(problems, 50, covariance=np.eye(50) / 10) < 1.1


@pytest.mark.parametrize("covariance", [None, np.eye(5)])
def test_intercept_with_large_offsets(covariance):
    X, y, clean = paper_problem(4000, 5, 0)
    model = SpectralRegressor(80, screen=False, covariance=covariance).fit(X + 1e8, y - 1e6)
    assert model.predict(X[clean] + 1e8).mean() == pytest.approx(y[clean].mean() - 1e6, abs=0.1)
    assert error(model.coef_) < 0.15
    assert model.outliers_[~clean].all()


def test_contamination_sets_the_block_count():
    model = paper(paper_problem(2000, 10, 0, contamination=0.1), "auto", contamination=0.1)
    assert model.n_blocks_ == 600
    assert error(model.coef_) < 0.25


@pytest.mark.parametrize(("n", "contamination"), [(3000, 0), (3000, 0.05), (3000, 0.3), (60_000, 0.05)])
def test_lepski_finds_enough_blocks_and_not_many_more(n, contamination):
    problem = paper_problem(n, 5, 1, contamination=contamination)
    model = paper(problem, "auto", covariance=None)
    assert 1.5 * contamination * n < model.n_blocks_ <= max(2.1 * np.sqrt(n), 5 * contamination * n)
    assert error(model.coef_) < 8 * np.sqrt(5 / n)


def test_miscoded_prices_barely_move_the_fit():
    diamonds = pd.read_csv(diamonds_path())
    X, y = pd.get_dummies(diamonds.drop(columns="price"), drop_first=True), diamonds.price
    coded = y.mask(y.index % 200 == 0, 99_999_999)
    clean, dirty = (SpectralRegressor(screen=False).fit(X, prices).predict(X) for prices in (y, coded))
    assert np.sqrt(np.mean((clean - dirty) ** 2)) < 0.15 * np.std(y - clean)


def test_a_mostly_zero_response_does_not_collapse_to_zero():
    rng = np.random.default_rng(0)
    X = rng.uniform(-1, 1, (8000, 2))
    y = rng.random(8000) < 0.12 + 0.06 * X[:, 0]
    model = SpectralRegressor(screen=False).fit(X, y)
    assert [model.intercept_, *model.coef_] == pytest.approx([0.12, 0.06, 0], abs=0.02)
    with pytest.warns(SteadfitWarning, match="exactly"):
        SpectralRegressor(4000, screen=False).fit(X, y)


@pytest.mark.parametrize("n", [1000, 30_000])
def test_sorted_rows_do_no_harm(n):
    X, y, clean = problem = paper_problem(n, 5, 0, contamination=5 / n)
    order = np.argsort(y)
    assert error(paper(problem._replace(X=X[order], y=y[order], clean=clean[order]), 30).coef_) < 4 * np.sqrt(
        5 / n
    )


def test_the_seed_decides_the_fit():
    problem = paper_problem(1000, 10, 0)
    first, again, other = (paper(problem, 30, random_state=seed).coef_.tolist() for seed in (1, 1, 2))
    assert first == again != other


@pytest.mark.parametrize(
    ("problem", "n_blocks", "options", "remedy"),
    [
        (paper_problem(2500, 50, 0, contamination=0.02), 50, {}, "Raise n_blocks"),
        (paper_problem(1000, 10, 0, contamination=0.2), 10, {}, "Raise n_blocks"),
        (paper_problem(1000, 10, 0), 1, {}, "Raise n_blocks"),
        (aligned_problem(0), 50, {}, "Raise n_blocks"),
        (paper_problem(1000, 20, 0), 20, {"schedule": "theory", "max_iter": 30}, "Raise n_blocks"),
        (paper_problem(1000, 20, 0), 50, {"schedule": "theory", "max_iter": 30}, "Raise max_iter"),
        (paper_problem(1000, 20, 0), 20, {"max_iter": 3}, "Raise max_iter"),
    ],
)
def test_a_wrong_answer_is_never_silent(problem, n_blocks, options, remedy):
    with pytest.warns(ConvergenceWarning, match=remedy):
        model = paper(problem, n_blocks, **options)
    assert not model.converged_
    assert np.isfinite(model.coef_).all()


def test_one_block_is_weighted_least_squares():
    X, y, _ = paper_problem(300, 4, 0, contamination=0)
    w = np.random.default_rng(0).random(300)
    expected = np.linalg.lstsq(np.c_[np.ones(300), X] * np.sqrt(w)[:, None], y * np.sqrt(w))[0]
    for model in (SpectralRegressor(1, screen=False), MetricMOMRegressor(1)):
        model.fit(X, y, w)
        assert [model.intercept_, *model.coef_] == pytest.approx(expected)


def test_metric_mom_resists_a_few_outliers_and_reports_many():
    X, y, _ = paper_problem(5000, 5, 0, contamination=0.002)
    model = MetricMOMRegressor().fit(X, y)
    assert model.n_blocks_ == 70
    assert error(model.coef_) < 0.6
    with pytest.warns(ConvergenceWarning, match="Change n_blocks"):
        assert not model.fit(*paper_problem(5000, 5, 0, contamination=0.2)[:2]).converged_


def test_one_huge_cell_costs_a_metric_mom_block_one_direction_only():
    X, y, _ = paper_problem(60_000, 10, 0, contamination=0)
    X[::3001, 0], y[::3001] = 1e9, 0
    with pytest.warns(ConvergenceWarning):
        assert MetricMOMRegressor(2).fit(X, y).coef_ == pytest.approx([0] + [1] * 9, abs=0.1)
