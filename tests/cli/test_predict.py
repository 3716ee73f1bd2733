import io
import os

import numpy as np
import pandas as pd
import pytest
from sales_files import FORMS, sales, save, text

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
        (text() + "2024-01-01,West,1,1,1\n", "'West'"),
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
