"""Designs against formulaic's own, and where they must differ from it."""

import formulaic
import numpy as np
import pandas as pd
import pytest
from result_tables import table

import steadfit
from steadfit.api import fit_columns
from steadfit.results.levels import fix_design
from steadfit.results.plan import plan_formula
from steadfit.results.settle import settle
from steadfit.results.sources import FrameSource
from steadfit.results.survey import survey


def design(formula, frame):
    plan = plan_formula(formula, {}, list(frame), None, None)
    source = FrameSource(frame[plan.columns], plan.labels)
    plan = settle(plan, source)
    fixed = fix_design(plan, source, survey(plan, source, False))
    ((X, rows),) = source.map(fixed.encode)
    return pd.DataFrame(X, columns=fixed.names, index=frame.index[rows])


@pytest.mark.parametrize(
    "right",
    [
        "x + z + g",
        ".",
        ". - shop - w",
        "g * h * x",
        "g:h",
        "0 + g + h",
        "0 + g:h + x",
        "g / x",
        "x:g + h:z",
        "(x + z + g)**2",
        "C(w) + log(x) + I(z**2) + np.sqrt(z):h",
        "C(g, contr.sum) * x",
        "C(g, contr.helmert) + C(w, contr.poly)",
        "C(g, Treatment(reference='b')) + C(w, contr.treatment(base=3))",
        "C(g, levels=['c', 'a', 'b'])",
        "center(x) + scale(z) + standardize(w)",
        "bs(x, df=5) * h + poly(z, 3)",
        "cr(x, df=4, constraints='center') + cc(z, df=3)",
        "I(center(x) ** 2) + {x / z}",
    ],
)
def test_columns_are_those_of_formulaic(right):
    frame = table(80)
    expected = formulaic.model_matrix(f"y ~ {right}", frame).rhs.drop(columns="Intercept", errors="ignore")
    pd.testing.assert_frame_equal(design(f"y ~ {right}", frame), pd.DataFrame(expected).astype(float))


def test_random_terms_span_what_formulaic_spans_without_waste():
    rng, frame = np.random.default_rng(0), table(300).assign(k=lambda f: f["w"].astype(str))
    for _ in range(25):
        terms = [":".join(rng.choice(list("ghkx"), rng.integers(1, 4), replace=False)) for _ in range(3)]
        formula = "y ~ 0 + " + " + ".join(terms)
        ours, theirs = design(formula, frame), formulaic.model_matrix(formula, frame).rhs
        assert ours.shape[1] == theirs.shape[1] == np.linalg.matrix_rank(ours), formula
        assert np.linalg.matrix_rank(np.c_[ours, theirs]) == ours.shape[1], formula


@pytest.mark.parametrize("term", ["center(x)", "scale(x)", "poly(x, 2)", "bs(x, df=5)", "cr(x, df=3)"])
def test_a_gap_or_a_gross_cell_leaves_a_transform_alone(term):
    frame = table(200)
    frame.loc[:2, "x"] = [np.nan, 99_999_999, -999]
    spoilt, clean = design(f"y ~ {term}", frame), design(f"y ~ {term}", frame[3:])
    assert list(spoilt.index[:2]) == [1, 2]
    pd.testing.assert_frame_equal(spoilt[2:], clean, check_index_type=False)


def test_a_comparison_does_not_turn_a_gap_into_false():
    frame = table(50)
    frame.loc[4, "x"] = np.nan
    assert 4 not in design("y ~ I(x > 10)", frame).index
    assert design("y ~ I(x.fillna(7))", frame).loc[4].item() == 7


def test_levels_come_from_usable_rows_in_their_declared_order():
    frame = table(50)
    frame["g"] = pd.Categorical(frame["g"], ["unused", "c", "lost", "b", "a"])
    frame.loc[0, ["g", "y"]] = "lost", np.nan
    assert list(steadfit.fit("y ~ g", frame).coef.index) == ["Intercept", "g[T.b]", "g[T.a]"]


def test_awkward_names_are_only_names():
    names = {"x": "np", "z": "C", "w": "Intercept", "g": "class", "shop": "a b", "h": "a b c", "y": "log"}
    frame = table(60).rename(columns=names).assign(**{"Sepal.Length": np.arange(1, 61)})
    formula = (
        "log(log) ~ np.log(np) + C + Intercept + C(class) + I(`a b` * (`a b c` == 'u')) + log(Sepal.Length)"
    )
    built = design(formula, frame)
    assert list(built)[:4] == ["np.log(np)", "C", "`Intercept`", "C(`class`)[T.b]"]
    assert built.iloc[:, -2].tolist() == (frame["a b"] * (frame["a b c"] == "u")).tolist()
    assert built.iloc[:, 0].to_numpy() == pytest.approx(np.log(frame["np"]))
    assert list(design("log(`a b` + 1) ~ . - class - `a b c` - Sepal.Length", frame)) == [
        "np",
        "C",
        "`Intercept`",
        "log",
    ]


def test_a_dot_never_holds_the_response():
    assert list(design("center(y) ~ .", table(30)[["y", "x"]])) == ["x"]


def test_a_column_name_is_never_run(tmp_path):
    name = f"`+open(r'{tmp_path / 'ran'}', 'w')+`"
    frame = table(60)[["y", "x"]].rename(columns={"x": name})
    assert list(fit_columns("y", [name], frame).coef.index) == ["Intercept", name]
    assert list(steadfit.fit("y ~ .", frame).coef.index) == ["Intercept", name]
    assert not (tmp_path / "ran").exists()


def test_dates_are_a_trend_in_days_whatever_their_type():
    days = pd.Series(pd.date_range("2024-01-01", periods=61))
    for dates in (days, days.dt.date, days.dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo")):
        assert design("y ~ day", table(61).assign(day=dates))["day"].tolist() == list(range(-30, 31))


@pytest.mark.parametrize("dtype", ["Int64", "Float32", "uint8", "int64[pyarrow]", object])
def test_numbers_of_any_storage_are_numbers(dtype):
    frame = table(30)
    assert design("y ~ w", frame.astype({"w": dtype}))["w"].tolist() == frame["w"].tolist()
