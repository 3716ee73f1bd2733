import numpy as np
import pandas as pd
import pytest
from result_tables import table

import steadfit
from steadfit.api import fit_columns
from steadfit.datasets import diamonds_path
from steadfit.results.text import listed, number, printable


def said(*args, **options):
    return " ".join(steadfit.fit(*args, **options).summary().findings)


def test_it_tells_what_was_dropped_set_aside_and_would_have_been():
    frame = table(200)
    frame.loc[0, "x"], frame.loc[[1, 2], "y"] = np.nan, 5000
    result = steadfit.fit("y ~ x + z + g", frame)
    text = " ".join(str(result.summary()).split())
    assert "the mean of 'y'" in text
    assert "1 of 200 rows was dropped: 'x' is missing in 1." in text
    assert (
        f"2 of 199 rows (1.0%) were set aside as outliers. They hold {1e4 / frame['y'][1:].sum():.1%}" in text
    )
    assert "Plain least squares on all rows would differ" in text
    assert f"x {number(result.coef['x'])} " in text
    assert number(result.least_squares["x"]) in text


@pytest.mark.parametrize("estimand", ["mean", "typical"])
def test_it_says_when_the_estimands_disagree_and_only_then(estimand):
    frame, rng = table(1500), np.random.default_rng(1)
    skewed = frame.assign(y=frame["y"] + 4 * rng.lognormal(size=1500))
    assert "long tail of high values" in said("y ~ x + z + g", skewed, estimand)
    for seed in range(5):
        symmetric = table(300, seed).assign(y=lambda f: f["y"] + rng.standard_t(3, 300))
        assert "disagree" not in said("y ~ x + z + g", symmetric, estimand)


def test_it_names_a_level_with_one_row_and_aliased_terms():
    frame = table().assign(one="same", again=lambda f: f["x"])
    frame.loc[0, "g"] = "lonely"
    with pytest.warns(steadfit.SteadfitWarning):
        text = said("y ~ x + g + again + one", frame)
    assert "only one row: 'lonely' of 'g'. Such a row fits itself, so it can hide an outlier." in text
    assert "earlier terms): 'again' and 'one'." in text


def test_it_says_why_an_interval_is_very_wide():
    frame = pd.read_csv(diamonds_path())  # one z is 1.41 where the row's depth implies 4.41
    assert "Very few rows decide 'z', so" in said("price ~ .", frame)
    assert "Very few" not in said("price ~ .", frame[frame["z"] != 1.41])


def test_users_text_stays_text():
    name = "<script>\x1b[2J\n\u202e"
    frame = table().rename(columns={"y": name + "y", "x": name}).replace({"g": {"b": name}})
    result = fit_columns(name + "y", [name, "g"], frame)
    result.notes.append(name)
    summary = result.summary()
    assert not {"\x1b", "\u202e"} & set(str(summary) + "".join(summary.findings))
    assert "<script>" not in summary._repr_html_()
    assert "&lt;script&gt;" in summary._repr_html_()


def test_words_and_numbers():
    assert printable("größe\t価格\x9b") == "größe\\t価格\\x9b"
    assert [listed("a"), listed("abc"), listed("abcdefgh")] == ["a", "a, b and c", "a, b, c, d, e and 3 more"]
    assert [number(value) for value in (-0.0, 0.012345, 12345.6, 1e300)] == [
        "0",
        "0.01235",
        "12,346",
        "1e+300",
    ]
