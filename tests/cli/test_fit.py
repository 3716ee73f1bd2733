import csv
import io
import json
import os
import re

import numpy as np
import pandas as pd
import pytest
from sales_files import BAD_ROWS, FORMS, sales, save, text

import steadfit as library

HOSTILE = [
    "<script>alert(1)</script>",
    "__import__('os').mkdir('ran')",
    "=1+1",
    "\x1b[2J\x1b]0;t\x07",
    "np",
    "C",
]


def strict(printed):
    return json.loads(printed, parse_constant=lambda word: pytest.fail(f"{word} is not JSON"))


def estimates(done):
    return {row["term"]: row["estimate"] for row in strict(done.stdout)["coefficients"]}


@pytest.fixture(scope="module")
def clean():
    return library.fit("price ~ date + region + area + change", sales()).coef.to_dict()


def test_the_clean_fit_finds_the_truth(clean):
    assert [clean[term] for term in ("area", "change", "region[T.Süd]")] == pytest.approx(
        [2, -30, 400], rel=0.05
    )


@pytest.mark.parametrize("form", FORMS)
def test_each_form_gives_the_clean_fit(steadfit, tmp_path, clean, form):
    path = save(tmp_path, FORMS[form]())
    assert estimates(steadfit("fit", path, "--response", "PRICE ", "--json")) == pytest.approx(clean)


@pytest.mark.parametrize("form", ["euros", "gzip", "xlsx", "parquet"])
def test_standard_input(steadfit, tmp_path, clean, form):
    done = steadfit("fit", "-", "-r", "price", "--json", "--outliers", "bad.tsv", stdin=FORMS[form]())
    assert estimates(done) == pytest.approx(clean)
    assert len(pd.read_csv("bad.tsv", sep="\t")) == 3


def test_a_formula_and_the_library_share_the_reader(steadfit, tmp_path, clean):
    path, formula = save(tmp_path, FORMS["euros"]()), "price ~ date + region + area + change"
    assert estimates(steadfit("fit", path, "--formula", formula, "--json")) == pytest.approx(clean)
    assert library.fit(formula, path).coef.to_dict() == pytest.approx(clean)


def test_json(steadfit, tmp_path):
    done = steadfit("fit", save(tmp_path, text() + "2024-05-05,NA,,1,2\n"), "-r", "price", "--json")
    printed = strict(done.stdout)
    assert [printed[key] for key in ("n_rows", "n_dropped", "n_outliers", "converged")] == [80, 1, 3, True]
    assert printed["coefficients"][0]["term"] == "Intercept"
    assert {"estimate", "std_error", "lower", "upper", "p_value"} < printed["coefficients"][0].keys()
    assert not done.stderr


def test_json_has_null_for_what_cannot_be_computed(steadfit, tmp_path):
    done = steadfit("fit", save(tmp_path, "x,y\n1,2.5\n2,4\n"), "-r", "y", "--json")
    assert strict(done.stdout)["coefficients"][1]["std_error"] is None
    assert done.stderr.startswith("Warning:")


def test_unusable_columns_are_left_out_and_named(steadfit, tmp_path, clean):
    n = np.arange(80)
    extra = {
        "customerId": n % 50,
        "Order no.": n + 1000,
        "name": [f"person {i}" for i in n],
        "nothing": "",
        "seldom": np.where(n < 9, "1", ""),
        "constant": "same",
        "ticket": [f"{'' if i % 5 else 'T'}{i}" for i in n],
    }
    done = steadfit("fit", save(tmp_path, text(frame=sales().assign(**extra))), "-r", "price", "--json")
    assert estimates(done) == pytest.approx(clean)
    assert all(f"'{name}'" in note for name, note in zip(extra, strict(done.stdout)["notes"], strict=True))


def test_flags_that_choose_columns(steadfit, tmp_path):
    frame = (
        sales()
        .rename(columns={"area": "Größe, m²"})
        .assign(store=np.arange(80) % 3 + 9, w=np.arange(80) % 4 + 1)
    )
    path = save(tmp_path, text(frame=frame))

    def fit(*flags):
        return estimates(steadfit("fit", path, "-r", "price", "--json", *flags))

    assert list(fit("--columns", "größe, m²", "--columns", "change,w")) == [
        "Intercept",
        "Größe, m²",
        "change",
        "w",
    ]
    coded = fit("--drop", "date,region,w", "--drop", "Größe, m²", "--categorical", "store")
    assert list(coded) == ["Intercept", "change", "store[T.10]", "store[T.11]"]
    options = {"weights": "w", "cluster": "store", "estimand": "typical"}
    expected = library.fit("price ~ date + region + `Größe, m²` + change", frame, **options)
    flags = [word for name, value in options.items() for word in (f"--{name}", value)]
    printed = pd.DataFrame(
        strict(steadfit("fit", path, "-r", "price", "--json", *flags).stdout)["coefficients"]
    )
    np.testing.assert_allclose(printed[["estimate", "std_error"]], expected.tidy()[["estimate", "std_error"]])


def test_outliers_are_written_as_they_were(steadfit, tmp_path):
    content = "Title\n\n" + FORMS["euros"]()
    steadfit("fit", save(tmp_path, content), "-r", "price", "--outliers", "bad.csv")
    header, *rows = csv.reader(io.StringIO((tmp_path / "bad.csv").read_text("utf-8")), delimiter=";")
    assert header == ["row", *sales().columns, "expected", "reason", "rank"]
    assert [int(row[0]) for row in rows] == [position + 4 for position in BAD_ROWS]
    for row in rows:
        assert ";".join(row[1:6]) == content.splitlines()[int(row[0]) - 1]
        assert row[7].startswith("price is")


def test_no_outliers_is_a_header_alone(steadfit, tmp_path):
    steadfit(
        "fit", save(tmp_path, text(frame=sales().drop(BAD_ROWS))), "-r", "price", "--outliers", "bad.csv"
    )
    assert (tmp_path / "bad.csv").read_text().count("\n") == 1


@pytest.mark.parametrize("word", HOSTILE)
def test_hostile_text_stays_text(steadfit, tmp_path, word):
    frame = sales().replace({"region": {"Süd": word}}).rename(columns={"area": word})
    path = save(tmp_path, text(frame=frame))
    fitted = steadfit("fit", path, "-r", "price", "--save", "m.json")
    predicted = steadfit("predict", "m.json", path)
    refused = steadfit("fit", path, "-r", "region", "--drop", word + "x", code=3)
    assert not {"\x1b", "\x07"} & set(fitted.output + predicted.output + refused.output)
    assert estimates(steadfit("fit", path, "-r", "price", "--json"))[word] == pytest.approx(2, rel=0.01)
    assert not (tmp_path / "ran").exists()


def test_a_spreadsheet_would_run_no_cell_of_the_output(steadfit, tmp_path):
    run = ["=1+1", "+cmd|' /C calc'!A0", "@SUM(A1)", "-2+3", " =A1", "\t=A1", "\uff1dA1", "-A1\n"]
    kept = ["-12.5", "-1,5", "+3", "-$5.00", "-1e-5", "-", "a=b", "x;=1", 'say "hi"']
    frame = sales().assign(**{"=note": np.resize(run + kept, 80)})
    path = save(tmp_path, text(frame=frame))
    steadfit("fit", path, "-r", "price", "--drop", "=note", "--save", "m.json", "--outliers", "bad.csv")
    steadfit("predict", "m.json", path, "-o", "out.csv")
    out = pd.read_csv("out.csv")
    assert out["'=note"][:17].tolist() == ["'" + cell for cell in run] + kept
    assert out.change.tolist() == sales().change.tolist()
    assert pd.read_csv("bad.csv")["'=note"][0] == "'-A1\n"


@pytest.mark.parametrize(
    ("content", "flags", "code", "message"),
    [
        (None, "-r price", 3, "No such file"),
        ("", "-r price", 3, "empty"),
        (bytes(range(256)), "-r price", 3, "binary"),
        (text()[:-14], "-r price", 3, "truncated"),
        ("x,y,x\n1,2,3\n", "-r y", 3, "duplicate"),
        (text(), "-r prize", 3, "Did you mean 'price'"),
        (text(), "-r region", 3, "not numeric"),
        (text(), "-f region~area", 3, "not numeric"),
        (text(), "-r date", 3, "holds dates"),
        (text(), "-r price --weights region", 3, "not numeric"),
        ("x y\n1 2\n", "-r y", 3, "commas, semicolons or tabs"),
        ("y\n1\n2\n", "-r y", 3, "No column is left"),
        ('x,y\n1,"1,234"\n2,"2,345"\n', "-r y", 3, "--decimal"),
        ("d,y\n1/2/2024,1\n1/3/2024,2\n", "-r y", 3, "--dayfirst"),
        (text(), "", 2, "--response"),
        (text(), "-r price -f price~area", 2, "--response"),
        (text(), "-f price~area --drop date", 2, "--drop"),
        (text(), "-r price --outliers ./sales.csv", 2, "overwrite the input"),
        (text(), "-r price --save a --outliers a", 2, "same file"),
        (text(), "-r price --save absent/m.json", 2, "Cannot write"),
        (text(), "-r price --outliers bad.xlsx", 2, ".csv"),
        (text(), "-r price --outliers bad.zip", 2, ".csv"),
        (text(), "-r price --report out.pdf", 2, ".html"),
        (text(), "-r price --categorical price", 2, "--categorical"),
        (FORMS["xlsx with titles"](), "-r prize", 3, "--sheet chooses another: 'Cover'"),
    ],
    ids=lambda value: ascii(value)[:24],
)
def test_bad_input_gets_one_line_and_writes_nothing(steadfit, tmp_path, content, flags, code, message):
    if content is not None:
        save(tmp_path, content)
    done = steadfit("fit", "sales.csv", "--report", "out.html", *flags.split(), code=code)
    assert message in done.stderr
    assert done.stderr.count("\n") == 1
    assert not done.stdout
    assert set(os.listdir()) <= {"sales.csv"}


@pytest.mark.parametrize("link", [os.link, os.symlink])
def test_a_link_to_the_input_is_not_overwritten(steadfit, tmp_path, link):
    link(save(tmp_path, text()), "other.csv")
    assert (
        "overwrite" in steadfit("fit", "sales.csv", "-r", "price", "--outliers", "other.csv", code=2).stderr
    )


def test_a_part_of_a_parquet_folder_is_not_overwritten(steadfit, tmp_path):
    sales().to_parquet("part.parquet")
    assert "overwrite" in steadfit("fit", ".", "-r", "price", "--save", "part.parquet", code=2).stderr


def test_outputs_are_all_written_or_none(steadfit, tmp_path, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr("steadfit.report.page.render", interrupt)
    flags = ["--save", "m.json", "--outliers", "bad.csv", "--report", "out.html"]
    steadfit("fit", save(tmp_path, text()), "-r", "price", *flags, code=130)
    assert os.listdir() == ["sales.csv"]


def test_a_fit_that_does_not_converge_has_its_own_code(steadfit, tmp_path):
    flags = ["-r", "price", "--estimand", "typical", "--max-iter", "1", "--json"]
    done = steadfit("fit", save(tmp_path, text()), *flags, code=4)
    assert strict(done.stdout)["converged"] is False
    assert "did not converge. Raise --max-iter." in done.stderr
    assert "max_iter" not in done.stdout


def test_a_typo_that_sorts_first_is_not_the_baseline(steadfit):
    rng = np.random.default_rng(0)
    garage = np.array(["Y"] + ["no"] * 120 + ["yes"] * 79)
    pd.DataFrame({"garage": garage, "y": (garage != "no") + rng.normal(size=200)}).to_csv("a.csv")
    printed = strict(steadfit("fit", "a.csv", "-r", "y", "--json").stdout)
    assert {row["term"]: row["p_value"] for row in printed["coefficients"]}["garage[T.yes]"] < 0.001
    assert "Each level is compared with a baseline: 'no' for 'garage'." in printed["findings"]
    assert "garage[T.no]" in estimates(steadfit("fit", "a.csv", "-f", "y ~ garage", "--json"))


def test_postal_codes_are_categories(steadfit):
    sales().assign(ZipCode=["01234", "02134", "90210", "01234"] * 20).to_csv("a.csv", index=False)
    terms = estimates(steadfit("fit", "a.csv", "-r", "price", "--json", "--save", "m.json"))
    assert sum(term.startswith("ZipCode[T.") for term in terms) == 2
    assert pd.read_csv(io.StringIO(steadfit("predict", "m.json", "a.csv").stdout)).fit.notna().all()


@pytest.mark.parametrize(
    ("flags", "cause"),
    [(["-r", "x0"], "2,499 columns"), (["-f", "x0 ~ ."], "2,499 columns"), (["-r", "y"], "no column 'y'")],
)
def test_what_the_header_rules_out_is_refused_before_the_rows_are_read(steadfit, tmp_path, flags, cause):
    header, row = ",".join(f"x{j}" for j in range(2500)), ",".join(["1.5"] * 2500)
    (tmp_path / "wide.csv").write_text("\n".join([header, *[row] * 250, "1,2", row]))
    assert cause in steadfit("fit", "wide.csv", *flags, code=3).stderr


@pytest.mark.parametrize(
    ("content", "flags", "code", "remedy"),
    [
        ('x,price\n1,"1,234"\n2,"2,345"\n', "", 3, "--decimal"),
        ("d,price\n1/2/2024,1\n1/3/2024,2\n", "", 3, "--dayfirst"),
        ("x,price\n1,2\n2,5\n", "", 0, "Add rows"),
        (text(), "--weights area --weight-kind frequency", 3, "--weight-kind"),
        (text(), "--categorical area", 3, "--categorical"),
        (
            "x,price\n" + "".join(f"{i},{0 if i % 5 else i}\n" for i in range(60)),
            "--estimand typical",
            0,
            "--estimand mean",
        ),
    ],
    ids=range(6),
)
def test_messages_name_flags_and_not_python(steadfit, tmp_path, content, flags, code, remedy):
    message = steadfit("fit", save(tmp_path, content), "-r", "price", *flags.split(), code=code).stderr
    assert remedy in message
    assert not re.search(r"Python|Regressor|\w=|\w_\w", message)


@pytest.mark.parametrize("model", ["-f price~width", "-r price --columns width"])
def test_long_cluster_codes_keep_every_digit(steadfit, tmp_path, model):
    frame = sales().rename(columns={"area": "width"}).assign(id=[f"{10**19 + i % 10}" for i in range(80)])
    done = steadfit("fit", save(tmp_path, text(frame=frame)), *model.split(), "--cluster", "id")
    assert "10 clusters" in done.stdout
