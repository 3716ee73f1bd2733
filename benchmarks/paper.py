"""Redraw Figures 1 and 2 of "A spectral algorithm for robust regression with subgaussian rates".

python benchmarks/paper.py [--runs 50] [--slow-runs 5] [--output docs/figures] [--redraw]
"""

import argparse
import json
import warnings
from collections import defaultdict
from functools import partial
from pathlib import Path

import numpy as np
from paper_data import error, oracle, paper_problem
from paper_figures import draw
from peers import PEERS
from rich.console import Console
from rich.progress import track

from steadfit import MetricMOMRegressor, SpectralRegressor

GRIDS = {
    "d": [20, 50, 100, 150, 200],
    "sigma": [0.01, 0.1, 1, 10, 100],
    "K": [1, 3, 10, 30, 100, 300, 1000, 3000, 10000],
}


def spectral(problem, n_blocks):
    d = problem.X.shape[1]
    model = SpectralRegressor(n_blocks, covariance=np.eye(d), screen=False, fit_intercept=False)
    return model.fit(problem.X, problem.y).coef_


def metric_mom(problem, n_blocks):
    return MetricMOMRegressor(n_blocks, fit_intercept=False).fit(problem.X, problem.y).coef_


def peer(name, problem):
    return PEERS[name](problem.X, problem.y, fit_intercept=False)[1]


QUICK = {
    "least squares, clean rows": oracle,
    "least squares": lambda problem: np.linalg.lstsq(problem.X, problem.y)[0],
}
SLOW = {
    "Huber": partial(peer, "Huber"),
    "RANSAC": partial(peer, "RANSAC"),
    "metric MOM, K = d": lambda problem: metric_mom(problem, problem.X.shape[1]),
    "metric MOM, default K": lambda problem: metric_mom(problem, "auto"),
}


def one_run(experiment, value, seed, with_slow):
    """Yields (method, value on the horizontal axis, error). `value` is unused where K varies."""
    if experiment == "K":
        problem = paper_problem(10_000, 100, seed, contamination=0)
        block_counts = {K: K for K in GRIDS["K"]}
    else:
        d, sigma = (value, 1) if experiment == "d" else (200, value)
        problem, block_counts = paper_problem(50 * d, d, seed, sigma), {value: d}
    for x, n_blocks in block_counts.items():
        yield "spectral", x, error(spectral(problem, n_blocks))
    for name, method in (QUICK | SLOW if with_slow else QUICK).items():
        result = error(method(problem))
        yield from ((name, x, result) for x in block_counts)


def measure(n_runs, n_slow_runs):
    """{experiment: {method: [[x, mean error, maximum error, runs that returned], ...]}}"""
    points = [(name, value) for name in ("d", "sigma") for value in GRIDS[name]] + [("K", None)]
    runs = [(*point, seed) for seed in range(n_runs) for point in points]
    errors = defaultdict(list)
    for experiment, value, seed in track(runs, "Fitting", console=Console(stderr=True)):
        for method, x, result in one_run(experiment, value, seed, seed < n_slow_runs):
            if np.isfinite(result):
                errors[experiment, method, x].append(result)
    results = defaultdict(lambda: defaultdict(list))
    for (experiment, method, x), values in sorted(errors.items()):
        mean, most = (float(f"{statistic(values):.4g}") for statistic in (np.mean, np.max))
        results[experiment][method].append([x, mean, most, len(values)])
    return results


def print_tables(results):
    for experiment, curves in results.items():
        grid = GRIDS[experiment]
        print(f"\n| {experiment} | " + " | ".join(map(str, grid)) + " |\n" + "|---" * (len(grid) + 1) + "|")
        for method, points in curves.items():
            means = {x: f"{mean:.3g}" for x, mean, *_ in points}
            print(f"| {method} | " + " | ".join(means.get(x, "failed") for x in grid) + " |")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--runs", type=int, default=50, help="runs for each point")
    parser.add_argument("--slow-runs", type=int, default=5, help="the same for Huber, RANSAC and metric MOM")
    parser.add_argument("--output", type=Path, default=Path(__file__).parents[1] / "docs" / "figures")
    parser.add_argument("--redraw", action="store_true", help="draw from the saved errors, without fitting")
    arguments = parser.parse_args()
    saved = arguments.output / "paper-errors.json"
    if not arguments.redraw:
        warnings.simplefilter("ignore")  # the baselines are meant to break down
        arguments.output.mkdir(parents=True, exist_ok=True)
        saved.write_text(json.dumps(measure(arguments.runs, arguments.slow_runs)) + "\n")
    results = json.loads(saved.read_text())
    draw(results, arguments.output)
    print_tables(results)


if __name__ == "__main__":
    main()
