"""Headers, row numbers and damaged files."""

import gzip

import pytest
from sales_files import FORMS, read, save, text

from steadfit import DataError


@pytest.mark.parametrize(
    ("content", "columns", "rows"),
    [
        ("city,y\nA,oops\n" + "B,2\n" * 20 + "New York,\n", ["city", "y"], list(range(2, 24))),
        ("Author,Ann\nx,y\n1,2\n3,4\nAll in euros,\nby weight,\n", ["x", "y"], [3, 4]),
        ("c,y,z\nA,1,2\nB,2,3\n,,\nNotes,,\nin euros,,\n", ["c", "y", "z"], [2, 3]),
        ("c,y,z\nA,1,2\n\nB,2,\nC,3,\n", ["c", "y", "z"], [2, 4, 5]),
        ("shop,2024-01,2024-02\nA,1,2\nB,3,4\n", ["shop", "2024-01", "2024-02"], [2, 3]),
        ("x\n1\n", ["x"], [2]),
        ("x\n1,5\n2,5\n", ["x"], [2, 3]),
        ("Title\n\nx\n1\n2\n", ["x"], [4, 5]),
        ("Author,Ann\nRows,2\n\nx,y\n1,2\n\n3,4\n", ["x", "y"], [5, 7]),
        ("Rows,2\n\ncity,y\nA,2\nB,4\nC,5\n", ["city", "y"], [4, 5, 6]),
        ("x,y\nkg,cm\n1,2\n3,4\n", ["x", "y"], [3, 4]),
        (",y\n0,2.5\n1,4\n", ["y"], [2, 3]),
        ("id,2019,2020\n1,2.5,3\n2,4,5\n", ["id", "2019", "2020"], [2, 3]),
        ("0,1,2\n1.5,2,3\n2,4,5\n", ["0", "1", "2"], [2, 3]),
        ("# x,y\n1,2\n3,4\n", ["x", "y"], [2, 3]),
        ("a,b,c\nNA,NA,NA\n1,,\n1,2,3\n4,5,6\n", ["a", "b", "c"], [2, 3, 4, 5]),
        ("city,kind\nA,x\nB,y\n", ["city", "kind"], [2, 3]),
        ('a,b\n"two\n\nlines",1\n5" nail,2\n', ["a", "b"], [2, 3]),
        ("Price, EUR;Area, m2\n1,5;2,5\n2,5;3,5\n", ["Price, EUR", "Area, m2"], [2, 3]),
        ("brand,y\nTotal,1\nShell,2\nTotal,3\n", ["brand", "y"], [2, 3, 4]),
        ("rating,y\nGood,1\nPoor,2\nAverage,3\n", ["rating", "y"], [2, 3, 4]),
        ("shop,y\nA,1\nB,3\nTotal,4\nAverage,2\n", ["shop", "y"], [2, 3]),
        ("shop,kind,y\nA,a,1\nB,b,3\nAverage,,2\n", ["shop", "kind", "y"], [2, 3]),
        ("x,y\n1,1\n2,3\nMean,2\n", ["x", "y"], [2, 3]),
        ("Exported,2024-01-31,14:02\n\nx,y,z\n1,2,3\n4,5,6\n", ["x", "y", "z"], [4, 5]),
        ("Shop,North,Ann\n,,\nx,y,z\n1,2,3\n4,5,6\n", ["x", "y", "z"], [4, 5]),
        ("Shop:,North,Owner:,Ann\nw,x,y,z\n0,1,2,3\n4,5,6,7\n", ["w", "x", "y", "z"], [3, 4]),
        ("Sales,,,\nRows,2,Sum,9\nshop,x,y,z\nA,1,2,3\nB,4,5,6\n", ["shop", "x", "y", "z"], [4, 5]),
        ("x,y,z\n\nkg,cm,s\n1,2,3\n4,5,6\n", ["x", "y", "z"], [4, 5]),
        ("x,y,z\n1,2,3\n\nx,y,z\n4,5,6\n7,8,9\n", ["x", "y", "z"], [2, 5, 6]),
        ("city,y\nA,1\n\ncity,y\nA,2\nB,3\n", ["city", "y"], [2, 5, 6]),
        ("price,10%,50%\n1,2,3\n4,5,6\n", ["price", "10%", "50%"], [2, 3]),
        ("x\n1,5 €\n1 200,25 €\n", ["x"], [2, 3]),
        ("colour,y\n#f00,1\n#0f0,2\n", ["colour", "y"], [2, 3]),
        ("A\nB\nC\nx,y,z\n1,2,3\n", ["x", "y", "z"], [5]),
    ],
)
def test_header_and_row_numbers(tmp_path, content, columns, rows):
    frame, _ = read(save(tmp_path, content))
    assert list(frame.columns) == columns
    assert list(frame.index) == rows


def test_sheet_rows_are_numbered_as_in_the_sheet(tmp_path):
    frame, notes = read(save(tmp_path, FORMS["xlsx with titles"]()))
    assert list(frame.index) == list(range(5, 85))
    assert "row 2 ('Sales')" in notes
    assert "row 85 ('Total')" in notes
    assert "'Cover'" in notes


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("\ufeff\n \n,,\n", "is empty"),
        ("x,y\n", "no rows of data"),
        ("x,y", "no rows of data"),
        ("1.5,2\n3,4\n", "no header"),
        ("x,y,x\n1,2,3\n", "columns 1 and 3 are both named 'x'"),
        ("x,y\n1,2\n3,4,5\n6,7\n", "row 3 has 3 cells where the header has 2"),
        ("x,y\n3,4,5\n1,2\n6,7\n", "row 2 has 3 cells where the header has 2"),
        ("x,y,z\n1,2,3\n4,5\n6,7,8\n", "row 3 has 2 cells"),
        ("x,y\n1,5,2,5\n3,5,4,5\n", "row 2 has 4 cells where the header has 2"),
        ("x,y\n1,2,5\n3,4,5\n", "row 2 has 3 cells where the header has 2"),
        ("x,y,z\n1,2\n3,4\n5,6\n", "row 2 has 2 cells where the header has 3"),
        ("x,y,z\n1,2,3\n4,5,6\n7.2", "row 4 has 1 cell.*truncated"),
        ("c,y,z\nNew York,2,3\nNew York,5,6\nNew Yo", "row 4 has 1 cell.*truncated"),
        ('x,y\n1,a\n2,"b\n3,c\n', "quote in row 3"),
        ('x,y\n1,a\n2,"b\n3,c\n4,"d"\n5,e\n', "quote in row 3"),
        ('x,"y\n1,2\n', "quote in row 1"),
        (bytes(range(256)) * 9, "binary"),
        ('[{"x":1,"y":2},{"x":3,"y":4}]', "is JSON"),
        (bytes(4096), "binary"),
        (b"\xd0\xcf\x11\xe0" + bytes(99), r"\.xls"),
        (gzip.compress(text().encode(), mtime=0)[:-99], "truncated"),
    ],
    ids=lambda value: ascii(value)[:30],
)
def test_bad_files_name_the_cause(tmp_path, content, message):
    with pytest.raises(DataError, match=message):
        read(save(tmp_path, content))


@pytest.mark.parametrize("form", ["xlsx", "parquet"])
def test_truncated_binary_formats(tmp_path, form):
    with pytest.raises(DataError, match="truncated"):
        read(save(tmp_path, FORMS[form]()[:-200]))


def test_missing_file_and_empty_folder(tmp_path):
    with pytest.raises(DataError, match="No such file"):
        read(tmp_path / "none.csv")
    with pytest.raises(DataError, match="no Parquet"):
        read(tmp_path)
