"""Cells as people write them are read as what they mean, or refused by name."""

import numpy as np
import pandas as pd
import pytest
from sales_files import FORMS, read, sales, save, text

from steadfit import DataError, OptionError
from steadfit.io.table import read_table


def column(tmp_path, cells, sep=",", **options):
    rows = "".join(f'{i}{sep}"{cell}"\n' for i, cell in enumerate(cells))
    frame, notes = read(save(tmp_path, f"i{sep}v\n{rows}"), **options)
    return frame.v, notes


@pytest.mark.parametrize("form", FORMS)
def test_each_form_gives_the_clean_table(tmp_path, form):
    frame, _ = read(save(tmp_path, FORMS[form]()))
    assert frame.region.dtype == "category"
    pd.testing.assert_frame_equal(frame.reset_index(drop=True).astype({"region": str}), sales())


@pytest.mark.parametrize(
    "word", ["", " ", "NA", "n/a", "NaN", "null", "None", "-", ".", "?", "#N/A", "#DIV/0!"]
)
def test_missing_numbers(tmp_path, word):
    values, notes = column(tmp_path, [1.5, word, 2.5, word, 4])
    np.testing.assert_array_equal(values, [1.5, np.nan, 2.5, np.nan, 4])
    assert not notes


@pytest.mark.parametrize(
    "stray", ["twelve", "1,5", "3 M", "12%", "inf", "1e999", "1.2.3", "--4", "(4", "2024-01-01"]
)
def test_a_stray_is_missing_and_reported_by_row(tmp_path, stray):
    values, notes = column(tmp_path, [*np.arange(19) + 0.5, stray])
    assert values.isna().tolist() == [False] * 19 + [True]
    assert f"row 21 ({stray!r})" in notes


def test_under_95_percent_is_not_numeric(tmp_path):
    cells = [*range(9), "x", *range(9, 18), "y"]
    with pytest.raises(DataError, match=r"'v' mixes numbers.*row 11 \('x'\)"):
        column(tmp_path, cells)
    assert column(tmp_path, cells, categorical=["V"])[0].nunique() == 20
    assert list(column(tmp_path, ["1", "2", "3", "4+"] * 5)[0].cat.categories) == ["1", "2", "3", "4+"]


def test_a_second_currency_is_a_stray(tmp_path):
    values, notes = column(tmp_path, ["$5"] * 30 + ["€7"])
    assert np.isnan(values.iloc[-1])
    assert "row 32 ('€7')" in notes


@pytest.mark.parametrize(("cells", "sep"), [(["1,234", "12,500"], ","), (["1.234", "12.500"], ";")])
def test_an_ambiguous_mark_needs_the_flag(tmp_path, cells, sep):
    with pytest.raises(DataError, match=r"'v' is ambiguous: row 2.*--decimal"):
        column(tmp_path, cells, sep)
    mark = cells[0][1]
    assert column(tmp_path, cells, sep, decimal=mark)[0].tolist() == [1.234, 12.5]
    assert column(tmp_path, cells, sep, decimal=".,".replace(mark, ""))[0].tolist() == [1234, 12500]


def test_three_decimals_are_plain_in_a_file_with_commas(tmp_path):
    assert column(tmp_path, ["1.234", "12.500"])[0].tolist() == [1.234, 12.5]
    assert column(tmp_path, ["1.234"] * 30 + ["1,5"])[0].iloc[0] == 1.234


def test_other_columns_settle_a_convention_and_the_notes_say_so(tmp_path):
    frame, notes = read(
        save(tmp_path, "a;b;c;d\n1.234;0,5;01/02/2024;13/02/2024\n17;2;03/04/2024;1/1/2024\n")
    )
    assert frame.a.tolist() == [1234, 17]
    assert frame.c.dt.month.tolist() == [2, 4]
    assert "--decimal" in notes
    assert "day first" in notes


def test_ambiguous_dates_need_the_flag_only_if_used(tmp_path):
    cells = ["01/02/2024", "01/03/2024"]
    with pytest.raises(DataError, match=r"'v' is ambiguous.*--dayfirst"):
        column(tmp_path, cells)
    assert len(next(read_table(tmp_path / "sales.csv").batches(["i"]))) == 2
    assert column(tmp_path, cells, dayfirst=True)[0].dt.month.tolist() == [2, 3]
    assert column(tmp_path, cells, dayfirst=False)[0].dt.day.tolist() == [2, 3]


@pytest.mark.parametrize(
    ("cell", "meant"),
    [
        ("2024/1/31", "2024-01-31"),
        ("31 Jan 2024", "2024-01-31"),
        ("Sept 3rd, 1999", "1999-09-03"),
        ("1/31/70 2:30 PM", "1970-01-31 14:30"),
        ("31.01.2024 23:59:58.5", "2024-01-31 23:59:58.5"),
        ("2024-02", "2024-02-01"),
        ("March 2024", "2024-03-01"),
        ("2024-01-31 00:30 -0130", "2024-01-31 02:00"),
        ("9999-12-31", "9999-12-31"),
        ("Mar-24", "2024-03-01"),
        ("2024年1月31日", "2024-01-31"),
        ("2024. 1. 31.", "2024-01-31"),
        ("31.1.2024.", "2024-01-31"),
        ("2024-01-31 3:15:00 p.m.", "2024-01-31 15:15"),
        ("31/01/2024 12:15 a. m.", "2024-01-31 00:15"),
    ],
)
def test_dates(tmp_path, cell, meant):
    values, _ = column(tmp_path, [cell, "NA"])
    assert values.iloc[0] == pd.Timestamp(meant)
    assert pd.isna(values.iloc[1])


def test_an_impossible_date_is_a_stray(tmp_path):
    values, notes = column(tmp_path, ["2023-02-28"] * 20 + ["2023-02-29"])
    assert values.isna().sum() == 1
    assert "row 22" in notes


def test_labels_merge_under_their_most_common_spelling(tmp_path):
    values, notes = column(tmp_path, ["north", "North", "North", "NORTH ", "", "NA"])
    assert list(values.cat.categories) == ["NA", "North"]
    assert values.isna().sum() == 1
    assert "case or padding" in notes


def test_codes_as_categories(tmp_path):
    values, _ = column(tmp_path, ["10", "9", "9.0", "NA", "12345678901234567891"], categorical=["v"])
    assert list(values.cat.categories) == ["9", "10", "12345678901234567891"]
    assert values.cat.codes.tolist() == [1, 0, 0, -1, 2]


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_other_encodings_need_the_flag(tmp_path, encoding):
    path = save(tmp_path, text().encode(encoding))
    with pytest.raises(DataError, match="--encoding"):
        read(path)
    assert "Süd" in set(read(path, encoding=encoding)[0].region)


@pytest.mark.parametrize(
    "options", [{"encoding": "klingon"}, {"encoding": "zip"}, {"decimal": ";"}, {"sheet": "A"}]
)
def test_bad_options(tmp_path, options):
    with pytest.raises(OptionError, match=next(iter(options))):
        read(save(tmp_path, text()), **options)


def test_one_typo_does_not_set_the_mark_but_one_grouped_number_does(tmp_path):
    assert column(tmp_path, ["1,234"] * 50 + ["1,234,567"])[0].iloc[0] == 1234
    with pytest.raises(DataError, match="--decimal"):
        column(tmp_path, ["1.234"] * 50 + ["1.5"], ";")
    assert column(tmp_path, ["1.234"] * 50 + ["1.5"], ";", decimal=",")[0].iloc[0] == 1234


def test_the_flag_leaves_columns_that_are_not_in_doubt(tmp_path):
    frame, _ = read(save(tmp_path, 'x,y\n0.5,"1,234"\n2.25,"2,500"\n'), decimal=",")
    assert frame.to_numpy().tolist() == [[0.5, 1.234], [2.25, 2.5]]


def test_subtotals_are_pointed_out(tmp_path):
    assert "'North Total'" in column(tmp_path, ["North", "North", "North Total", "South", "South"])[1]
    assert "'Total 2024'" in column(tmp_path, ["North", "North", "South", "Total 2024"])[1]


def test_the_accounting_format(tmp_path):
    assert column(tmp_path, [" $1,200.00 ", " $-   ", " $(3.00)", "- $"])[0].tolist() == [1200, 0, -3, 0]


@pytest.mark.parametrize(
    "cells",
    [
        ["1'200.-", "12.50", "-3.-"],
        ["Fr. 1'200.\u2013", "Fr. 12.50", "Fr. -3.\u2014"],
        ["1.200,- €", "12,50 €", "-3,-- €"],
        ["MXN 1,200", "MXN 12.50", "MXN -3"],
        ["1,200円", "12.5円", "-3円"],
    ],
)
def test_price_lists(tmp_path, cells):
    assert column(tmp_path, cells)[0].tolist() == [1200, 12.5, -3]


def test_dates_without_separators_are_pointed_out(tmp_path):
    assert "row 2 ('20231231') was read as a number" in column(tmp_path, [20231231, 20240101])[1]
    assert not column(tmp_path, [20231231, 20000000])[1]
