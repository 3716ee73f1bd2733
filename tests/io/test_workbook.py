"""Sheets, typed cells, and the limits on a workbook's size."""

import io
import subprocess
import sys
import zipfile

import pytest
from sales_files import read, rows, save, workbook

from steadfit import DataError, OptionError


def test_sheets_by_name_or_number(tmp_path):
    path = save(tmp_path, workbook({"Old": rows()[:9], "New": rows()}), "book.xlsx")
    assert [len(read(path, sheet=sheet)[0]) for sheet in (None, "new", 2, "1")] == [8, 80, 80, 8]
    with pytest.raises(OptionError, match="'Old' and 'New'"):
        read(path, sheet="Next")


@pytest.mark.parametrize("decimal", [None, ","])
def test_typed_numbers_are_never_ambiguous(tmp_path, decimal):
    path = save(tmp_path, workbook({"A": [["x", "y"], [1.234, 1.234], [2.5, "n/a"], [3, "12"]]}))
    frame, _ = read(path, decimal=decimal)
    assert frame.fillna(0).to_numpy().T.tolist() == [[1.234, 2.5, 3], [1.234, 0, 12]]


def test_an_empty_workbook_and_another_zip(tmp_path):
    with pytest.raises(DataError, match="is empty"):
        read(save(tmp_path, workbook({"A": []})))
    with zipfile.ZipFile(tmp_path / "data.zip", "w") as archive:
        archive.writestr("data.csv", "x,y\n1,2\n")
    with pytest.raises(DataError, match="Unpack it"):
        read(tmp_path / "data.zip")


def swollen(path):
    path.write_bytes(workbook({"A": rows()}))
    with zipfile.ZipFile(path, "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/worksheets/sheet2.xml", b" " * 1000)
        archive.getinfo("xl/worksheets/sheet2.xml").file_size = 2 * 10**9


def with_far_cell(path):
    import openpyxl

    book = openpyxl.load_workbook(io.BytesIO(workbook({"A": rows()})))
    book.active["XFD1048576"] = 1
    book.save(path)


def too_wide(path):
    path.write_text(",".join(f"x{i}" for i in range(50_000)) + "\n" + ",".join(["1"] * 50_000))


def one_endless_line(path):
    path.write_bytes(b"a" * 20_000_000)


@pytest.mark.skipif(sys.platform != "linux", reason="caps memory with RLIMIT_DATA")
@pytest.mark.parametrize(
    ("make", "message"),
    [
        (swollen, "1,000 MB"),
        (with_far_cell, "50,000,000 cells"),
        (too_wide, "20,000"),
        (one_endless_line, "line end"),
    ],
)
def test_past_a_limit_the_refusal_is_quick_and_small(tmp_path, make, message):
    make(tmp_path / "big.xlsx")
    capped = (
        "import resource, sys; from steadfit.cli import main; "
        "resource.setrlimit(resource.RLIMIT_DATA, (2**31, 2**31)); "
        "resource.setrlimit(resource.RLIMIT_CPU, (20, 20)); "
        "main(['fit', sys.argv[1], '-r', 'price'])"
    )
    done = subprocess.run(
        [sys.executable, "-c", capped, tmp_path / "big.xlsx"], capture_output=True, text=True
    )
    assert done.returncode == 3
    assert message in done.stderr


def test_a_cell_merged_downwards_fills_its_rows(tmp_path):
    import openpyxl

    book = openpyxl.load_workbook(
        io.BytesIO(workbook({"A": [[None, "shop", "y"], [None, "a", 1], [None, None, 2]]}))
    )
    book.active.merge_cells("B2:B3")
    book.save(tmp_path / "book.xlsx")
    assert read(tmp_path / "book.xlsx")[0].shop.tolist() == ["a", "a"]
