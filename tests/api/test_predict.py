import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pytest
from result_tables import Batches, table
from scipy import stats

import steadfit
from steadfit.datasets import diamonds_path


@pytest.fixture(scope="module")
def result():
    return steadfit.fit("y ~ x + z + g", table())


def test_a_confidence_interval_comes_from_the_covariance(result):
    row = np.array([1, 14, 2, 0, 1])
    fit, lower, upper = result.predict({"x": 14, "z": 2, "g": "c"}, "confidence", 0.9).iloc[0]
    assert fit == pytest.approx(row @ result.coef)
    assert [fit - lower, upper - fit] == pytest.approx(
        [1.65 * np.sqrt(row @ result.vcov() @ row)] * 2, rel=0.01
    )


def test_rows_keep_their_place_and_a_gap_predicts_nan(result):
    new = table(5, seed=1).set_axis(pd.MultiIndex.from_arrays([list("ppqqq"), [1, 1, 2, 3, 4]]))
    new.iloc[1, 0], new.iloc[3, 2] = np.nan, None
    bands = result.predict(new, "prediction")
    assert bands.index.equals(new.index)
    assert bands.isna().sum(axis=1).tolist() == [0, 3, 0, 3, 0]
    pd.testing.assert_frame_equal(bands.iloc[[4]], result.predict(new.iloc[[4]], "prediction"))
    assert result.predict(new[:0]).shape == (0, 1)


def test_every_kind_of_data_predicts_alike(result):
    new = table(50, seed=1)
    expected = result.predict(new, "prediction")
    lazy = result.predict(dd.from_pandas(new, 3), "prediction")
    assert isinstance(lazy, dd.DataFrame)
    retyped = new.assign(g=new["g"].str.upper() + " ", x=new["x"].astype(str)).rename(columns={"z": "Z"})
    others = [result.predict(data, "prediction") for data in (pl.from_pandas(new), Batches(new, 20), retyped)]
    for bands in (lazy.compute(), *others):
        pd.testing.assert_frame_equal(bands, expected)


def test_a_code_is_one_level_as_an_integer_a_float_or_text():
    result = steadfit.fit("y ~ C(w)", table())
    fits = {result.predict({"w": [code]})["fit"].item() for code in (2, 2.0, "2")}
    assert fits == {result.coef["Intercept"] + result.coef["C(w)[T.2]"]}


def test_a_spline_goes_on_past_the_range_it_saw():
    result = steadfit.fit("y ~ bs(x, df=3, degree=1) + z + g", table())
    assert result.predict({"x": 20, "z": 1, "g": "a"})["fit"].item() == pytest.approx(40, abs=1.5)


@pytest.mark.parametrize(
    ("new", "options", "message"),
    [
        ({"x": 1, "z": 1, "g": "bb"}, {}, "'g' has the level 'bb'.*Did you mean 'b'"),
        ({"x": 1, "g": "b"}, {}, "no column 'z'"),
        ({"x": "ten", "z": 1, "g": "b"}, {}, "'x' holds 'ten' at row '0'"),
        ({"x": 1, "z": 1, "g": "b"}, {"interval": "both"}, "interval must be"),
        ({"x": 1, "z": 1, "g": "b"}, {"level": 95}, "between 0 and 1"),
        ({"x": 1, "z": 1, "g": "b"}, {"level": "0.9"}, "between 0 and 1"),
        ({"x": [1, 2], "z": [1, 2, 3], "g": "b"}, {}, "not a table"),
    ],
)
def test_bad_input_names_its_cause(result, new, options, message):
    with pytest.raises(steadfit.SteadfitError, match=message):
        result.predict(new, **options)


@pytest.mark.parametrize("estimand", ["mean", "typical"])
def test_prediction_intervals_follow_skewed_noise_that_grows(estimand):
    rng = np.random.default_rng(0)
    x = rng.uniform(1, 10, 6000)
    frame = pd.DataFrame({"x": x, "y": x * rng.gamma(2, size=6000)})
    frame.loc[:59, "y"] = 99_999
    at = np.array([2.0, 5, 9])
    bands = steadfit.fit("y ~ x", frame, estimand).predict({"x": at}, "prediction")
    assert stats.gamma.cdf(bands["lower"] / at, 2) == pytest.approx([0.025] * 3, abs=0.02)
    assert stats.gamma.cdf(bands["upper"] / at, 2) == pytest.approx([0.975] * 3, abs=0.02)


def test_prediction_intervals_cover_held_out_diamonds():
    frame = pd.read_csv(diamonds_path())
    bands = steadfit.fit("price ~ carat + cut + color + clarity", frame[::2]).predict(
        frame[1::2], "prediction"
    )
    inside = frame["price"][1::2].between(bands["lower"], bands["upper"])
    assert 0.93 <= inside.mean() <= 0.98
    assert inside.groupby(pd.qcut(bands["fit"], 5), observed=True).mean().min() >= 0.88


def test_a_file_of_one_row_is_read_as_the_model_expects(tmp_path):
    fitted = steadfit.fit("y ~ x + g", table().replace({"g": {"a": "NA", "b": "007"}}))
    for level in ("NA", "007"):
        (tmp_path / "new.csv").write_text(f"x,g\n3,{level}\n")
        expected = fitted.predict({"x": 3, "g": level}).fit.item()
        assert fitted.predict(tmp_path / "new.csv").fit.item() == pytest.approx(expected)


@pytest.mark.parametrize("rare", ["A", "r"])  # the baseline, or not
def test_a_fitted_value_has_the_degrees_of_freedom_of_the_rows_behind_it(rare):
    frame = table(2000)
    frame.loc[:2, "g"] = rare
    result = steadfit.fit("z ~ g", frame)
    bands = result.predict({"g": [rare, "b"]}, "confidence")
    for (fit, _, upper), z in zip(bands.to_numpy(), (frame.z[:3], frame.z[frame.g == "b"]), strict=True):
        assert stats.t.cdf((upper - fit) / z.sem(), len(z) - 1) == pytest.approx(0.975, abs=0.005)


def test_prediction_intervals_widen_far_from_the_data_as_the_textbook_says():
    frame = table(4000).eval("y = y + z")
    result, x = steadfit.fit("y ~ x + g", frame), np.array([10.0, 150, 400])
    bands = result.predict({"x": x, "g": "a"}, "prediction")
    leverage = (x - frame.x.mean()) ** 2 / (4000 * frame.x.var())
    assert (bands.upper - bands.lower).to_numpy() == pytest.approx(3.92 * np.sqrt(1 + leverage), rel=0.1)


def test_each_level_keeps_its_own_spread():
    rng, level = np.random.default_rng(0), np.arange(6000) % 3
    frame = pd.DataFrame({"g": level, "y": 10 * level + (1 + level) * rng.standard_normal(6000)})
    bands = steadfit.fit("y ~ C(g)", frame).predict({"g": [0, 1, 2]}, "prediction")
    assert (bands.upper - bands.lower).to_numpy() == pytest.approx(3.92 * np.arange(1, 4), rel=0.06)
