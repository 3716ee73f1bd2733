"""The robust mean against the mean of the clean rows."""

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from penalised import TABLES, cloud, mean_errors

from steadfit import DataError, robust_mean


@pytest.mark.parametrize("kind", TABLES)
@pytest.mark.parametrize(("n", "d"), [(6000, 80), (500, 5)])
def test_bad_rows_cost_little(n, d, kind):
    errors = np.array([mean_errors(np.random.default_rng(seed), n, d, kind) for seed in range(3)])
    ours, *_, clean = np.linalg.norm(errors, axis=0)
    assert ours <= 1.3 * clean


def test_it_follows_a_change_of_units():
    X, _ = cloud(np.random.default_rng(0), 2000, 6, "moved")
    scale, shift = np.geomspace(1e-6, 1e6, 6), np.arange(6) * 1e3
    assert (robust_mean(X * scale + shift) - shift) / scale == pytest.approx(robust_mean(X), abs=1e-6)


def test_a_rare_level_and_a_constant_keep_their_means():
    X = np.c_[np.random.default_rng(0).normal(size=1000), np.arange(1000) < 20, np.full(1000, 3.0)]
    assert robust_mean(X) == pytest.approx(X.mean(0))


def test_every_kind_of_input_gives_the_same_mean():
    X, clean = cloud(np.random.default_rng(0), 1000, 3, "gross cells")
    for given in (X, X.tolist(), pd.DataFrame(X), da.from_array(X, chunks=(300, 3))):
        assert robust_mean(given) == pytest.approx(X[clean].mean(0))
    column = np.r_[X[clean, 0], 1e300]
    for given in (column, list(column), pd.Series(column)):
        assert robust_mean(given) == pytest.approx([column[:-1].mean()])


def test_weights_weigh_the_clean_rows():
    X, clean = cloud(np.random.default_rng(0), 1000, 3, "gross cells")
    weight = np.linspace(0.5, 2, 1000)
    assert robust_mean(X, sample_weight=weight) == pytest.approx(np.average(X, 0, weight * clean))


def test_a_missing_value_is_located():
    with pytest.raises(DataError, match="NaN at row 1, column 0"):
        robust_mean([[1.0, 2], [np.nan, 3]])
