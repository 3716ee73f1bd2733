"""A short run of the coverage simulations. The benchmark runs them all, with more draws."""

import runpy
from pathlib import Path

import pytest

# By path, because the name `coverage` also belongs to a common test tool.
CASES = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks" / "coverage.py"))["CASES"]


@pytest.mark.parametrize(
    ("name", "estimand"), [("40 rows, 10% bad", "typical"), ("50 clusters of equal size", "mean")]
)
def test_intervals_cover(name, estimand):
    (case,) = (case for case in CASES if case.name == name)
    assert 0.9 <= case.coverage(estimand, repeats=80, seed=0).mean() <= 0.99
