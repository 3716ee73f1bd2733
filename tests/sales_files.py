"""One small table of sales, and the many ways in which people save it."""

import csv
import gzip
import io

import numpy as np
import pandas as pd

from steadfit.io.table import read_table

BAD_ROWS = [7, 30, 51]  # positions; row numbers in the clean file are two more


def sales(n=80):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "date": pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 300, n), "D"),
            "region": rng.choice(["NA", "None", "Süd"], n),
            "area": rng.uniform(200, 3000, n).round(2),
            "change": rng.normal(0, 5, n).round(1),
        }
    )
    price = 500 + 2 * frame.area - 30 * frame.change + 400 * (frame.region == "Süd") + rng.normal(0, 40, n)
    price[BAD_ROWS] *= 100
    return frame.assign(date=frame.date.astype("datetime64[us]"), price=price.round(2))


def text(number="{}".format, date="%Y-%m-%d", sep=",", end="\n", frame=None, quoting=csv.QUOTE_MINIMAL):
    frame = sales() if frame is None else frame
    out = io.StringIO()
    writer = csv.writer(out, delimiter=sep, lineterminator=end, quoting=quoting)
    writer.writerow(frame.columns)
    for row in frame.itertuples(index=False):
        spell = {float: number, pd.Timestamp: lambda day: day.strftime(date)}
        writer.writerow([spell.get(type(cell), str)(cell) for cell in row])
    return out.getvalue()


def lines(edit):
    return "\n".join(edit(text().splitlines())) + "\n"


def european(value, thousands="."):
    return f"{value:,.2f}".translate({ord(","): thousands, ord("."): ","})


def workbook(sheets):
    """An xlsx file's bytes, from each sheet's name and rows."""
    import openpyxl

    book, out = openpyxl.Workbook(), io.BytesIO()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(list(row))
    book.save(out)
    return out.getvalue()


def rows():
    return [list(sales().columns), *sales().itertuples(index=False)]


FORMS = {
    "semicolons": lambda: text(sep=";"),
    "tabs": lambda: text(sep="\t"),
    "pipes": lambda: text(sep="|"),
    "sep line": lambda: "sep=;\r\n" + text(sep=";", end="\r\n"),
    "byte-order mark": lambda: "\ufeff" + text(quoting=csv.QUOTE_ALL),
    "windows line ends": lambda: text(end="\r\n"),
    "old mac line ends": lambda: text(end="\r"),
    "doubled line ends": lambda: text(end="\r\r\n"),
    "no last line end": lambda: text().rstrip(),
    "gzip": lambda: gzip.compress(text().encode()),
    "decimal commas": lambda: text(lambda v: str(v).replace(".", ","), sep=";"),
    "quoted decimal commas": lambda: text(lambda v: str(v).replace(".", ",")),
    "thousands commas": lambda: text("{:,.2f}".format),
    "thousands points": lambda: text(european, sep=";"),
    "thousands spaces": lambda: text(lambda v: european(v, "\u202f"), sep=";"),
    "thousands apostrophes": lambda: text(lambda v: f"{v:,.2f}".replace(",", "\u2019")),
    "dollars": lambda: text("${:,.2f}".format),
    "euros": lambda: text(lambda v: european(v) + "\xa0€", sep=";"),
    "currency code": lambda: text("USD {}".format),
    "percent": lambda: text("{}%".format),
    "unit": lambda: text("{} kg".format),
    "exponents": lambda: text("{:.10E}".format),
    "parentheses": lambda: text(lambda v: f"(${-v:,.2f})" if v < 0 else f"${v:,.2f} "),
    "unicode minus": lambda: text(lambda v: str(v).replace("-", "\u2212")),
    "trailing minus": lambda: text(lambda v: f"{-v}-" if v < 0 else v),
    "padding": lambda: text().replace(",", " ,  "),
    "padding with tabs": lambda: text().replace(",", ",\t"),
    "space before quotes": lambda: text("{:,.2f}".format, quoting=csv.QUOTE_ALL).replace('","', '", "'),
    "day first": lambda: text(date="%d/%m/%Y"),
    "month first": lambda: text(date="%m/%d/%y 12:00 AM"),
    "dotted dates": lambda: text(date="%d.%m.%Y"),
    "month names": lambda: text(date="%d-%b-%y"),
    "long dates": lambda: text(date="%A, %B %d, %Y"),
    "zoned times": lambda: text(date="%Y-%m-%dT02:00:00+02:00"),
    "title": lambda: "Sales, costs, and more, by day, by region, 2024\n\n" + text(),
    "padded title": lambda: "Sales report,,,,\nExported:,2024-11-02,,,\n,,,,\n" + text(),
    "group names": lambda: "When,Where,Size,Size,\n" + text(),
    "units row": lambda: lines(lambda r: [r[0], ",,m2,%,EUR", *r[1:]]),
    "comments": lambda: lines(lambda r: ["# a, b, c, d, e", *r[:9], "#checked", "# 1,2,3,4,5", *r[9:]]),
    "empty rows": lambda: lines(lambda r: ["", r[0], "", *r[1:5], ",,,,", "  ", "", *r[5:], ",,,,", ""]),
    "empty columns": lambda: lines(lambda r: ["," + row.replace(",", ",,", 1) + ",," for row in r]),
    "separator after data only": lambda: lines(lambda r: [r[0], *(row + "," for row in r[1:])]),
    "unnamed index": lambda: sales().to_csv(),
    "index saved twice": lambda: sales().to_csv(index_label="Unnamed: 0"),
    "repeated header": lambda: lines(lambda r: [*r[:40], "\ufeff" + r[0], *r[40:]]),
    "total": lambda: text() + "Total,,125000.5,3.5,999999\n",
    "footer": lambda: text() + "\nSource: accounts, 2024\nPrices include tax,,,,\n(80 rows)",
    "label case": lambda: text().replace("Süd", " SÜD", 2).replace("Süd", "su\u0308d ", 1),
    "header padding": lambda: text().replace("area,change", '" area\n",change\xa0'),
    "xlsx": lambda: workbook({"Sales": rows()}),
    "xlsx with titles": lambda: workbook(
        {
            "Cover": [["Annual report"]],
            "Sales": [[], [None, "Sales"], [], *([None, *row] for row in rows()), [None, "Total", None, 5.5]],
        }
    ),
    "xlsx of text": lambda: workbook({"Sales": csv.reader(io.StringIO(text("{:,.2f}".format)))}),
    "parquet": lambda: sales().to_parquet(row_group_size=30),
    "parquet with an index": lambda: sales().set_axis(np.arange(80) ** 2).to_parquet(),
    "parquet of text": lambda: sales().astype(str).astype({"region": "category"}).to_parquet(),
}


def save(folder, content, name="sales.csv"):
    path = folder / name
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def read(path, **options):
    """The whole table as a frame, and its notes as one text."""
    table = read_table(path, **options)
    return pd.concat(table.batches(table.columns)), " ".join(table.notes)
