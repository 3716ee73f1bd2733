import numpy as np
import pandas as pd
import pytest
from result_tables import table

import steadfit
from steadfit.datasets import diamonds_path


def test_bad_rows_come_worst_first_with_their_cell():
    frame = table().rename("row {}".format)
    x = frame.loc["row 8", "x"]
    frame.loc["row 3", "y"], frame.loc["row 8", "x"], frame.loc["row 5", "z"] = -999, 1000 * x, 1e300
    result = steadfit.fit("y ~ x + z + g", frame)
    bad = result.outliers()
    assert bad["cell"].to_dict() == {"row 5": "z", "row 8": "x", "row 3": "y"}
    assert list(bad.index) == ["row 5", "row 8", "row 3"]
    assert bad["fault"].tolist() == ["input", "input", "response"]
    assert bad["actual"].tolist() == frame.loc[bad.index, "y"].tolist()
    assert bad["expected"].to_numpy() == pytest.approx(result.predict(frame.loc[bad.index])["fit"])
    assert bad.loc["row 3", "reason"].startswith("y is -999 where about")
    assert float(bad.loc["row 8", "reason"].split()[-1]) == pytest.approx(x, abs=1.5)
    pd.testing.assert_frame_equal(result.outliers(2), bad[:2])


def test_a_far_row_that_agrees_is_harmless_and_one_that_does_not_is_harmful():
    frame = table()
    frame.loc[[0, 1], "x"] += 16
    frame.loc[0, "y"] += 32
    result = steadfit.fit("y ~ x + z + g", frame)
    assert result.outliers(harmless=True)["fault"].to_dict() == {1: "input", 0: "none"}
    assert list(result.outliers().index) == [1]


def test_a_kept_row_is_said_to_agree_only_if_it_does():
    kept = steadfit.fit("price ~ .", diamonds_path()).outliers(harmless=True).query("fault == 'none'")
    agrees = kept["reason"].str.contains("agrees")
    assert kept["residual"][agrees].abs().max() <= 3 < kept["residual"][~agrees].abs().min()


def test_a_rare_level_is_not_far():
    frame = table(2000)
    frame.loc[:5, "h"] = "rare"
    assert steadfit.fit("y ~ x + z + g + h", frame).outliers(harmless=True).index.intersection(range(6)).empty


def test_a_cell_is_named_through_transforms_and_interactions():
    frame = table()
    frame.loc[0, "x"], frame.loc[1, "z"], frame.loc[2, "y"] = 99_999, 99_999, 99_999
    bad = steadfit.fit("I(2 * y) ~ x * g + poly(z, 2)", frame).outliers()
    assert bad.loc[[0, 1, 2], "cell"].tolist() == ["x", "z", "y"]


@pytest.mark.parametrize("estimand", ["mean", "typical"])
@pytest.mark.parametrize("term", ["bs(x, df=10)", "bs(x, df=10) * h", "cr(x, df=10, constraints='center')"])
def test_a_spline_sets_aside_its_bad_rows_and_few_others(term, estimand):
    frame = table(1500).eval("y = y - 2 * x + 3 * sin(x)")
    frame.loc[0, "x"], frame.loc[1, "y"] = 99_999, 99_999
    bad = steadfit.fit(f"y ~ {term} + z + g", frame, estimand).outliers()
    assert bad.loc[[0, 1], "cell"].tolist() == ["x", "y"]
    assert len(bad) < 15


def test_a_spline_of_a_skewed_column_keeps_the_clean_rows():
    result = steadfit.fit("log(price) ~ cr(carat, df=4, constraints='center')", pd.read_csv(diamonds_path()))
    assert result.n_outliers < 15


def test_a_row_with_two_wrong_cells_says_so():
    frame = table()
    frame.loc[0, ["x", "z"]] = -999
    assert "More than one cell" in steadfit.fit("y ~ x + z + g", frame).outliers().loc[0, "reason"]


@pytest.mark.parametrize("spoil", [lambda cell: 1000 * cell, lambda cell: 99_999_999])
def test_spoilt_cells_of_diamonds_are_named(spoil):
    columns = ["price", "carat", "depth", "table", "x", "y", "z"]
    frame, rng = pd.read_csv(diamonds_path(), dtype=dict.fromkeys(columns, float)), np.random.default_rng(0)
    truth = pd.Series(rng.choice(columns, 60), rng.choice(len(frame), 60, replace=False))
    for row, column in truth.items():
        frame.loc[row, column] = spoil(frame.loc[row, column])
    named = steadfit.fit("price ~ .", frame).outliers()["cell"].reindex(truth.index).fillna("")
    assert (named == truth).mean() >= 0.9


def test_clean_data_gives_an_empty_frame_with_the_same_columns():
    bad = steadfit.fit("y ~ x + z + g", table()).outliers()
    assert bad.empty
    assert list(bad) == ["actual", "expected", "fault", "cell", "reason", "residual", "distance"]
