import pickle

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pytest
from result_tables import TRUTH, Batches, run_capped, table

import steadfit
from steadfit import DataError, OptionError, SteadfitWarning
from steadfit.api import fit_columns
from steadfit.datasets import diamonds_path
from steadfit.results.sources import FrameSource, TableSource

FORMULA = "y ~ x + z + g"


def spoilt(n=400):
    frame = table(n).sort_values("g", ascending=False)  # so that no batch holds every level
    frame.loc[[3, 150], "y"], frame.loc[77, "x"] = 9999, 12_000
    frame.loc[5, "z"], frame.loc[6, "g"] = np.nan, None
    return frame


@pytest.mark.parametrize("estimand", ["mean", "typical"])
def test_bad_rows_are_set_aside_and_gaps_counted(estimand):
    result = steadfit.fit(FORMULA, spoilt(), estimand)
    tidy = result.tidy()
    assert list(tidy) == ["estimate", "std_error", "statistic", "p_value", "lower", "upper"]
    assert list(tidy.index) == list(TRUTH)
    assert (abs(tidy["estimate"] - pd.Series(TRUTH)) < 3 * tidy["std_error"]).all()
    assert (result.n_rows, result.n_dropped, result.converged) == (398, 2, True)
    assert set(result.outliers().index[:3]) == {3, 77, 150}
    assert len(result.outliers()) == result.n_outliers
    assert np.diag(result.vcov()) == pytest.approx(tidy["std_error"] ** 2)
    assert result.r_squared == pytest.approx(0.945, abs=0.015)


def test_least_squares_is_that_of_all_complete_rows():
    frame = spoilt().dropna()
    A = np.c_[np.ones(len(frame)), frame[["x", "z"]], frame["g"] == "b", frame["g"] == "c"]
    for estimand in ("mean", "typical"):
        plain = steadfit.fit(FORMULA, spoilt(), estimand).least_squares
        assert plain.to_numpy() == pytest.approx(np.linalg.lstsq(A, frame["y"])[0], rel=1e-6)


def test_a_p_value_is_the_level_at_which_the_interval_touches_zero():
    result = steadfit.fit("y ~ x + z + h", table(60))
    assert result.confint(1 - result.tidy().loc["h[T.v]", "p_value"]).loc["h[T.v]"].abs().min() < 1e-9


@pytest.mark.parametrize(
    "kind", ["polars", "lazy", "dask", "batches", "streamed", "unheld", "parquet", "csv"]
)
def test_every_kind_of_data_gives_the_same_fit(kind, monkeypatch, tmp_path):
    frame, formula = spoilt().reset_index(drop=True), "y ~ center(x) + bs(z, df=4) + g"
    expected = steadfit.fit(formula, frame, weights="w", cluster="shop")
    if kind in ("streamed", "unheld"):
        monkeypatch.setattr(TableSource if kind == "streamed" else FrameSource, "held_cells", 100)
    if kind in ("parquet", "csv"):
        getattr(frame, f"to_{kind}")(tmp_path / f"t.{kind}", index=False)
    data = {
        "polars": lambda: pl.from_pandas(frame, nan_to_null=False).cast({"g": pl.Categorical}),
        "lazy": lambda: pl.from_pandas(frame).lazy(),
        "dask": lambda: dd.concat([dd.from_pandas(part, 2) for part in (frame[:0], frame)]),
        "batches": lambda: Batches(frame, 90),
        "streamed": lambda: Batches(frame, 210),
        "unheld": lambda: frame,
    }.get(kind, lambda: tmp_path / f"t.{kind}")()
    result = steadfit.fit(formula, data, weights="w", cluster="shop")
    pd.testing.assert_frame_equal(result.tidy(), expected.tidy(), rtol=1e-3, atol=1e-5)
    assert (result.n_rows, result.n_dropped) == (398, 2)
    assert result.outliers()["cell"].tolist() == expected.outliers()["cell"].tolist()
    if kind not in ("parquet", "csv"):
        assert result.outliers().index.tolist() == expected.outliers().index.tolist()


def test_a_small_file_is_read_once_and_its_notes_are_kept():
    data = Batches(table(), 90)
    result = fit_columns("Y", ["x", "w"], data, categorical=["w"])
    result.outliers()
    assert data.readings == 1
    assert result.notes == ["A note from the reader."]
    assert list(result.coef.index) == ["Intercept", "x", "w[T.2]", "w[T.3]"]


def test_the_scale_of_sampling_weights_does_not_matter():
    frame = spoilt()
    expected = steadfit.fit(FORMULA, frame, weights="w").tidy()
    for weights in (frame["w"].to_numpy() * 1e-7, (frame["w"] * 1000).sort_index()):
        pd.testing.assert_frame_equal(
            steadfit.fit(FORMULA, frame, weights=weights).tidy(), expected, rtol=1e-5
        )
    equal = steadfit.fit(FORMULA, frame, weights=[0.1] * 400)
    pd.testing.assert_frame_equal(equal.tidy(), steadfit.fit(FORMULA, frame).tidy(), rtol=1e-5)


def test_frequency_weights_are_repeated_rows():
    frame = spoilt()
    counted = steadfit.fit(FORMULA, frame, weights="w", weight_kind="frequency")
    repeated = steadfit.fit(FORMULA, frame.loc[frame.index.repeat(frame["w"])])
    pd.testing.assert_frame_equal(counted.confint(), repeated.confint(), rtol=1e-3)


def test_rows_without_weight_or_cluster_are_dropped():
    frame = table().astype({"w": float, "shop": float})
    frame.loc[0, "w"], frame.loc[1, "w"], frame.loc[2, "shop"] = 0, np.nan, np.nan
    result = steadfit.fit("y ~ . - h", frame, weights="w", cluster="shop")
    assert (result.n_dropped, result.input_columns) == (3, ["x", "z", "g"])


def test_long_identifiers_stay_apart_as_clusters():
    result = steadfit.fit(FORMULA, table().eval("shop = shop + 2**60"), cluster="shop")
    assert "30 clusters in 'shop'" in result.summary().findings[-1]


@pytest.mark.parametrize("factor", [1e-120, 1e120])
def test_units_do_not_matter(factor):
    frame = spoilt()
    expected, scaled = (
        steadfit.fit(FORMULA, frame),
        steadfit.fit(FORMULA, frame.assign(y=frame["y"] * factor)),
    )
    pd.testing.assert_frame_equal(scaled.confint() / factor, expected.confint(), rtol=1e-4)
    bands = scaled.predict(frame, "prediction") / factor
    pd.testing.assert_frame_equal(bands, expected.predict(frame, "prediction"), rtol=1e-4)


def test_an_aliased_column_is_named_and_has_no_coefficient():
    with pytest.warns(SteadfitWarning, match="twice") as caught:
        result = steadfit.fit("y ~ x + twice + z", table().eval("twice = 2 * x"))
    assert caught[0].filename == __file__
    assert (result.aliased, list(result.confint().index)) == (["twice"], ["Intercept", "x", "z"])


def test_rows_that_a_transform_loses_are_not_lost_in_silence():
    frame = table()
    frame.loc[:1, "x"] = [0, -999]
    with pytest.warns(SteadfitWarning, match=r"'log\(x\)' is infinite or undefined in 2"):
        assert steadfit.fit("y ~ log(x)", frame).n_dropped == 2


@pytest.mark.filterwarnings("ignore::steadfit.SteadfitWarning")
@pytest.mark.parametrize("estimand", ["mean", "typical"])
@pytest.mark.parametrize(
    ("formula", "n"),
    [
        ("y ~ 1", 50),
        ("y ~ 0 + x", 50),
        ("y ~ x + z", 1),
        ("y ~ x + z", 3),
        ("y ~ x + z", 4),
        ("y ~ g", 9),
        ("y ~ x * g * h", 6),
    ]
    + [(f"{response} ~ x + z", 50) for response in ("line", "flat", "mostly", "binary", "gross")],
)
def test_degenerate_fits_go_all_the_way_through(formula, n, estimand, tmp_path):
    frame = table(n).eval("line = 2 * x - z").assign(flat=3.0, binary=lambda f: f["x"] > 11)
    frame = frame.assign(mostly=frame["y"].where(frame["w"] == 1, 0), gross=np.r_[1.7e308, frame["y"][1:]])
    result = steadfit.fit(formula, frame, estimand)
    assert str(result.summary()).startswith("Robust regression")
    assert len(result.outliers()) == result.n_outliers
    assert result.tidy()["std_error"].isna().all() == (unsure := n - result.n_outliers <= len(result.coef))
    assert result.wald_terms()["df"].sum() <= len(result.coef)
    result.save(tmp_path / "m.json")
    bands = steadfit.load(tmp_path / "m.json").predict(frame, "prediction")
    assert np.isfinite(bands.to_numpy()[:, : 1 if unsure else 3]).all()


def test_a_result_can_be_pickled():
    result = steadfit.fit("y ~ center(x) + g", spoilt())
    pd.testing.assert_frame_equal(pickle.loads(pickle.dumps(result)).outliers(), result.outliers())


def test_a_fit_and_its_summary_import_nothing_heavy():
    code = (
        "import sys, steadfit, steadfit.datasets as d, pandas\n"
        "str(steadfit.fit('price ~ carat + cut', pandas.read_csv(d.diamonds_path())).summary())\n"
        "print({'matplotlib', 'sklearn', 'dask', 'polars', 'scipy.stats'} & set(sys.modules))"
    )
    assert run_capped(code, gigabytes=64) == "set()\n"


@pytest.mark.parametrize(
    ("formula", "options", "error", "message"),
    [
        ("y ~ shopp", {}, DataError, "no column 'shopp'. Did you mean 'shop'"),
        ("y ~ log(X)", {}, DataError, "Did you mean 'x'"),
        ("y ~ . - shopp", {}, DataError, "Did you mean 'shop'"),
        ("y ~ x", {"cluster": "shoop"}, DataError, "Did you mean 'shop'"),
        ("y ~ lgo(x)", {}, OptionError, "'lgo', which it does not know"),
        ("y ~ x +", {}, OptionError, "cannot be read"),
        ("y ~ my column", {}, OptionError, "backticks"),
        ("y ~ `x", {}, OptionError, "cannot be read"),
        ("y ~ x | g", {}, OptionError, "cannot be read"),
        ("x + z", {}, OptionError, "one response"),
        ("", {}, OptionError, "one response"),
        ("y + x ~ z", {}, OptionError, "one response"),
        ("y ~ 0", {}, OptionError, "no terms"),
        ("y ~ y + x", {}, OptionError, "both the response and a predictor"),
        ("g ~ x", {}, DataError, "'g' is not numeric"),
        ("y ~ log(g)", {}, DataError, r"'log\(g\)' cannot be computed"),
        ("y ~ I(x - x.mean())", {}, OptionError, "depends on other rows"),
        ("y ~ I(x.shift(1))", {}, OptionError, "depends on other rows"),
        ("y ~ I(x.sum())", {}, DataError, "one value per row"),
        ("y ~ C(g, Treatment('d'))", {}, OptionError, "do not suit its levels"),
        ("y ~ C(g, levels=['a', 'b'])", {}, DataError, "level 'c'"),
        ("y ~ x + empty", {}, DataError, "'empty' is missing in 40"),
        ("y ~ x", {"estimand": "median"}, OptionError, "'mean' or 'typical'"),
        ("y ~ x", {"weights": "w", "weight_kind": "counts"}, OptionError, "'sampling' or 'frequency'"),
        ("y ~ x", {"weights": "z", "weight_kind": "frequency"}, DataError, "not a count"),
        ("y ~ x", {"weights": -np.ones(40)}, DataError, "negative"),
        ("y ~ x", {"weights": "g"}, DataError, "not numbers"),
        ("y ~ x", {"weights": [1, 2]}, OptionError, "each of 40 rows"),
        ("y ~ x", {"weigths": "w"}, OptionError, "'weigths' is not an option"),
        ("y ~ x", {"contamination": 0.7}, OptionError, "below 0.5"),
    ],
)
def test_bad_input_names_its_cause(formula, options, error, message):
    with pytest.raises(error, match=message):
        steadfit.fit(formula, table(40).assign(empty=np.nan), **options)


def test_bad_data_names_its_cause():
    for data, message in [
        (table()[:0], "0 rows"),
        (table().to_numpy(), "not ndarray"),
        (table().rename(columns={"z": "x"}), "2 columns are named 'x'"),
        (table().assign(x=[[1]] * 400), "lists"),
        (table().astype({"x": str}), "'x' has another level in almost every row"),
    ]:
        with pytest.raises(DataError, match=message):
            steadfit.fit("y ~ x", data)


def test_a_misspelt_option_beside_a_path_is_named():
    with pytest.raises(steadfit.OptionError, match="'weight' is not an option"):
        steadfit.fit("price ~ carat", diamonds_path(), weight="x")


def test_a_mostly_zero_response_has_a_scale():
    frame = table(2000).assign(y=np.random.default_rng(0).exponential(10, 2000) * (np.arange(2000) % 4 == 0))
    assert steadfit.fit("y ~ x", frame).scale == pytest.approx(frame.y.std(), rel=0.05)


def test_the_scale_of_a_mean_fit_is_that_of_its_own_residuals():
    frame = pd.read_csv(diamonds_path())
    result = steadfit.fit("price ~ carat + clarity", frame)
    r = (frame["price"] - result.predict(frame)["fit"]).drop(result.outliers().index)
    assert result.scale == pytest.approx(r.std(ddof=len(result.coef)), rel=1e-3)


@pytest.mark.parametrize("formula", ["y ~ x^2", "y ~ x + z**2", "y ~ I(x^2)"])
def test_what_only_looks_like_a_power_is_refused(formula):
    with pytest.raises(OptionError, match=r"I\(x\*\*2\)"):
        steadfit.fit(formula, table(50))


def test_long_codes_in_a_file_do_not_run_together(tmp_path):
    frame = table(120).assign(code=10**17 + np.arange(120) % 30)
    frame.to_csv(path := tmp_path / "coded.csv", index=False)
    clustered = [steadfit.fit("y ~ x", data, cluster="code").tidy() for data in (path, frame)]
    pd.testing.assert_frame_equal(*clustered)
    with pytest.raises(DataError, match="categorical="):
        steadfit.fit("y ~ x + C(code)", path)
    assert len(steadfit.fit("y ~ x + C(code)", path, categorical=["code"]).coef) == 31


def test_a_level_matches_however_its_accents_are_stored():
    result = steadfit.fit("y ~ g", table(60).replace({"g": {"a": "Z\u00fcrich"}}))
    assert result.predict({"g": ["Z\u00fcrich", "zu\u0308rich"]}).fit.nunique() == 1
