import io
import os
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from sales_files import FORMS, sales, save, text, workbook

import steadfit as library

ADDED = ["fit", "lower", "upper"]


def coded():
    return sales().assign(store=np.arange(80) % 3 + 9, sale=np.arange(80) % 2 == 0)


@pytest.fixture
def model(steadfit, tmp_path):
    steadfit("fit", save(tmp_path, text(), "old.csv"), "-r", "price", "--save", "m.json")
    return library.load("m.json")


def printed(done, **options):
    return pd.read_csv(io.StringIO(done.stdout), keep_default_na=False, na_values=[""], **options)


@pytest.mark.parametrize(
    "form", ["dollars", "label case", "day first", "footer", "xlsx with titles", "parquet"]
)
def test_each_form_gives_the_librarys_predictions(steadfit, tmp_path, model, form):
    out = printed(steadfit("predict", "m.json", save(tmp_path, FORMS[form]())))
    np.testing.assert_allclose(out[ADDED], model.predict(sales(), "prediction"))


def test_every_row_is_kept_in_order_and_as_it_was(steadfit, tmp_path, model):
    rows = ["AREA;change;fit;Region;date", "007;1,5;a; süd ;31.01.2024", "NA;2;b;NA;31.01.2024", ";;;;"]
    rows += ["1.000,5;2;;NA;01.02.2024"]
    done = steadfit("predict", "m.json", save(tmp_path, "\n".join(rows) + "\n\n;;;;\n"))
    assert [line.rsplit(";", 3)[0] for line in done.stdout.splitlines()] == rows
    new = {
        "area": [7, 1000.5],
        "change": [1.5, 2],
        "region": ["Süd", "NA"],
        "date": ["2024-01-31", "2024-02-01"],
    }
    fit = printed(done, sep=";", decimal=",").steadfit_fit
    np.testing.assert_allclose(fit, np.insert(model.predict(new).fit, 1, [np.nan] * 2))
    assert "row 3" in done.stderr


@pytest.mark.parametrize("made_by", ["command", "library"])
def test_one_row_is_read_as_the_model_expects(steadfit, tmp_path, made_by):
    formula = "price ~ date + region + area + C(store) + sale"
    expected = library.fit(formula, coded())
    if made_by == "library":
        expected.save("m.json")
    else:
        flags = ["-r", "price", "--drop", "change", "--categorical", "store", "--save", "m.json"]
        steadfit("fit", save(tmp_path, text(frame=coded())), *flags)
    header = "date,region,area,store,sale\n"
    out = printed(steadfit("predict", "m.json", save(tmp_path, header + "5 Mar 2024,NA,900,10.0,TRUE\n")))
    new = {"date": "2024-03-05", "region": "NA", "area": 900, "store": 10, "sale": True}
    assert out.fit[0] == pytest.approx(expected.predict(new).fit[0])
    out = printed(steadfit("predict", "m.json", save(tmp_path, header + "5 Mar 2024,NA,900,NA,TRUE\n")))
    assert np.isnan(out.fit[0])


def test_a_missing_cell_in_a_file_of_one_column_keeps_its_row(steadfit, tmp_path):
    library.fit("price ~ area", sales()).save("m.json")
    out = printed(steadfit("predict", "m.json", "-", stdin="area\n1\n\n3\n"))
    assert out.fit.isna().tolist() == [False, True, False]


@pytest.mark.parametrize("name", ["out.csv", "out.tsv", "out.csv.gz", "out.parquet"])
def test_output_formats(steadfit, model, name):
    steadfit("predict", "m.json", "old.csv", "-o", name, "--interval", "confidence", "--level", "0.5")
    out = (
        pd.read_parquet(name) if "parquet" in name else pd.read_csv(name, sep="\t" if "tsv" in name else ",")
    )
    np.testing.assert_allclose(out[ADDED], model.predict(sales(), "confidence", 0.5))


@pytest.mark.parametrize("flags", [[], ["-o", "out.csv"]])
@pytest.mark.parametrize(
    ("content", "message"),
    [
        (text() + "2024-01-01,West,1,1,1\n", "'West', which the model does not know, first at row"),
        ("date,region,area\n2024-01-01,NA,1\n", "no column 'change'"),
        ("date,region,area,change\n01/02/2024,NA,1,1\n", "--dayfirst"),
        ("date,region,area,change\n45296,NA,1,1\n", "should hold dates"),
        ("date,region,area,change\n2024-01-01,NA,big,1\n", "'big'"),
    ],
    ids=range(5),
)
def test_bad_rows_write_nothing(steadfit, tmp_path, model, content, message, flags):
    done = steadfit("predict", "m.json", save(tmp_path, content), *flags, code=3)
    assert message in done.stderr
    assert not done.stdout
    assert set(os.listdir()) == {"old.csv", "sales.csv", "m.json"}


def test_bad_paths(steadfit, model):
    assert "overwrite" in steadfit("predict", "m.json", "old.csv", "-o", "m.json", code=2).stderr
    assert "overwrite" in steadfit("predict", "m.json", "old.csv", "-o", "old.csv", code=2).stderr
    assert "none.json" in steadfit("predict", "none.json", "old.csv", code=3).stderr
    assert "old.csv" in steadfit("predict", "old.csv", "m.json", code=3).stderr


@pytest.mark.parametrize(
    "cells", [["01234", "02134", "90210"], ["31/01/2024", "01/02/2024"], ["$5", "$7.50"], ["1,5", "2,25"]]
)
def test_a_column_under_c_is_read_as_in_the_fit(steadfit, tmp_path, cells):
    group = np.arange(80) % len(cells)
    path = save(tmp_path, text(frame=sales().assign(kind=np.array(cells)[group])))
    steadfit("fit", path, "-f", "price ~ area + C(kind)", "--save", "m.json")
    frame = sales().assign(kind=group)
    expected = library.fit("price ~ area + C(kind)", frame).predict(frame).fit
    np.testing.assert_allclose(library.load("m.json").predict(path).fit, expected, rtol=1e-3)
    assert printed(steadfit("predict", "m.json", path)).fit.notna().all()


def test_semicolons_and_whole_numbers_get_decimal_commas(steadfit, tmp_path, model):
    done = steadfit("predict", "m.json", save(tmp_path, "date;region;area;change\n2024-01-31;NA;1;2\n"))
    expected = model.predict({"date": "2024-01-31", "region": "NA", "area": 1, "change": 2}).fit[0]
    assert printed(done, sep=";", decimal=",").fit[0] == pytest.approx(expected)


def test_parquet_cells_stay_as_they_were(steadfit, model):
    stored = {
        "area": pa.array([2321.64], pa.float32()),
        "change": [Decimal("1.50")],
        "region": ["NA"],
        "date": pa.array([pd.Timestamp("2024-01-31 02:00+02:00")], pa.timestamp("ns", "+02:00")),
        "account": [Decimal("12345678901234567.89")],
        "paid": [True],
        "wait": [pd.Timedelta(seconds=90)],
    }
    pq.write_table(pa.table(stored), "new.parquet")
    steadfit("predict", "m.json", "new.parquet", "-o", "out.parquet")
    out = pq.read_table("out.parquet")
    assert out.drop_columns(ADDED).equals(pa.table(stored))
    new = {"area": 2321.64, "change": 1.5, "region": "NA", "date": "2024-01-31"}
    assert out["fit"][0].as_py() == pytest.approx(model.predict(new).fit[0])
    row = steadfit("predict", "m.json", "new.parquet").stdout.splitlines()[1]
    assert row.startswith("2321.64,1.50,NA,2024-01-31 02:00:00+0200,12345678901234567.89,true,90,")


def test_a_folder_whose_types_widen_is_written_as_parquet(steadfit, tmp_path, model):
    (tmp_path / "parts").mkdir()
    sales()[:1].assign(extra=1, note=None).to_parquet("parts/1.parquet", index=False)
    sales()[1:2].assign(extra=2.5, note="a").to_parquet("parts/2.parquet", index=False)
    steadfit("predict", "m.json", "parts", "-o", "out.parquet")
    assert pq.read_table("out.parquet", columns=["extra", "note"]).to_pydict() == {
        "extra": [1, 2.5],
        "note": [None, "a"],
    }


def test_a_sheet_with_late_text_is_written_as_parquet(steadfit, tmp_path, monkeypatch):
    monkeypatch.setattr("steadfit.io.workbook.BLOCK_CELLS", 100)
    library.fit("price ~ area", sales()).save("m.json")
    path = save(tmp_path, workbook({"A": [["area", "code"], *[[1.5, 7]] * 300, [2.5, "x"]]}))
    steadfit("predict", "m.json", path, "-o", "out.parquet")
    assert pd.read_parquet("out.parquet").code.tolist() == ["7"] * 300 + ["x"]


def _rates(tmp_path, unit, name):
    rows = "".join(f"{i}{unit},{2 * i + i % 3}\n" for i in range(40))
    return save(tmp_path, "rate,y\n" + rows, name)


@pytest.mark.parametrize(("fitted", "new"), [("%", ""), ("", "%"), (" kg", " lb")])
def test_another_unit_than_in_the_fit_is_refused(steadfit, tmp_path, fitted, new):
    old, new = _rates(tmp_path, fitted, "old.csv"), _rates(tmp_path, new, "new.csv")
    steadfit("fit", old, "-r", "y", "--save", "m.json")
    assert "in the fit" in steadfit("predict", "m.json", new, code=3).stderr
    with pytest.raises(library.DataError, match="in the fit"):
        library.fit("y ~ rate", old).predict(new)


@pytest.mark.parametrize(("fitted", "new"), [("%", " %"), (" kg", ""), ("", " kg")])
def test_a_unit_may_be_left_unwritten(tmp_path, fitted, new):
    old, new = _rates(tmp_path, fitted, "old.csv"), _rates(tmp_path, new, "new.csv")
    result = library.fit("y ~ rate", old)
    pd.testing.assert_frame_equal(result.predict(new), result.predict(old))
