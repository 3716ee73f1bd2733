"""Files of many blocks: early rows never decide how later ones are read, and memory stays bounded."""

import csv
import io

import numpy as np
import pandas as pd
import pytest
from sales_files import FORMS, read, sales, save

from steadfit import DataError
from steadfit.io import delimited, labels, parquet, records, store
from steadfit.io.table import read_table


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr(records, "PIECE_BYTES", 600)
    monkeypatch.setattr(delimited, "PIECE_BYTES", 600)
    monkeypatch.setattr(parquet, "BATCH_CELLS", 100)
    monkeypatch.setattr(store, "MEMORY_BYTES", 1000)


def file_of(tmp_path, cells, sep=";"):
    return save(tmp_path, f"i{sep}v\n" + "".join(f"{i}{sep}{cell}\n" for i, cell in enumerate(cells)))


@pytest.mark.parametrize("form", ["old mac line ends", "empty rows", "footer", "euros", "label case", "gzip"])
def test_blocks_and_the_spool_change_nothing(tmp_path, form):
    table = read_table(save(tmp_path, FORMS[form]()))
    first, second = list(table.batches()), pd.concat(table.batches())
    assert len(first) > 3
    assert all(batch.dtypes.equals(second.dtypes) for batch in first)
    pd.testing.assert_frame_equal(second.reset_index(drop=True).astype({"region": str}), sales())


@pytest.mark.parametrize("seed", range(12))
def test_pieces_agree_with_pythons_csv_reader(tmp_path, seed):
    rng = np.random.default_rng(seed)
    end = ["\n", "\r\n", "\r"][seed % 3]
    cells = ["a", '"b,c"', f'"d{end}{end}e"', '5" f', '"g""h"', '""""', f'"i,{end}"', '"j"""', '",k"', 'l""']
    content = "i,v,w" + end + "".join(f"{i},{','.join(rng.choice(cells, 2))}{end}" for i in range(300))
    frame, _ = read(save(tmp_path, content))
    expected = list(csv.reader(io.StringIO(content, newline="")))[1:]
    assert list(frame.index) == list(range(2, 302))
    assert frame.w.tolist() == [" ".join(row[2].split()) for row in expected]


@pytest.mark.parametrize(
    ("early", "late", "first", "last"),
    [
        ("7", "1.5", 7, 1.5),
        ("7", "1,5", 7, 1.5),
        ("1.234", "1.000,5", 1234, 1000.5),
        ("1,234", "1,000.5", 1234, 1000.5),
        ("7", "$8", 7, 8),
        ("01/02/2024", "01/31/2024", pd.Timestamp("2024-01-02"), pd.Timestamp("2024-01-31")),
        ("NA", "EU", "NA", "EU"),
        ("1", "4+", "1", "4+"),
    ],
)
def test_late_rows_decide_too(tmp_path, early, late, first, last):
    values = read(file_of(tmp_path, [early] * 300 + [late] * 30))[0].v
    assert (values.iloc[0], values.iloc[-1]) == (first, last)


@pytest.mark.parametrize("late", [["many"] * 300, ["many"] * 12, ["2024-01-31"] * 900, ["1,5", "2"] * 50])
def test_a_change_of_type_says_where(tmp_path, late):
    with pytest.raises(DataError, match="'v' changes type at row 502"):
        read(file_of(tmp_path, [*np.arange(500) + 0.5, *late]))


@pytest.mark.parametrize(
    ("cell", "message"),
    [("1;2", "row 402 has 3 cells"), ('"open', "quote in row 402"), ("\udce9", "--encoding")],
)
def test_late_damage_says_where(tmp_path, cell, message):
    content = "i;v\n" + "1;2\n" * 400 + f"1;{cell}\n" + "1;2\n" * 400
    with pytest.raises(DataError, match=message):
        read(save(tmp_path, content.encode(errors="surrogateescape")))


@pytest.mark.parametrize("stray", ["inf", "oops", "2,5"])
def test_a_late_stray_among_plain_numbers_is_reported(tmp_path, stray):
    frame, notes = read(file_of(tmp_path, [1.5] * 400 + [stray, "NA", " 2.5 "] + [1.5] * 400))
    assert list(frame.index[frame.v.isna()]) == [402, 403]
    assert frame.v[404] == 2.5
    assert f"row 402 ('{stray}')" in notes


def test_a_csv_is_parsed_once(tmp_path):
    path = save(tmp_path, FORMS["semicolons"]())
    table = read_table(path)
    path.unlink()
    assert sum(map(len, table.batches(["price"]))) == 80


def test_text_with_too_many_labels_stays_text(tmp_path, monkeypatch):
    monkeypatch.setattr(labels, "MAX_SPELLINGS", 50)
    values = read(file_of(tmp_path, [f" id{i}" for i in range(299)] + [""]))[0].v
    assert values.iloc[200] == "id200"
    assert values.isna().sum() == 1


def test_a_parquet_folder_is_read_in_natural_order(tmp_path):
    for part in range(11):
        sales()[8 * part : 8 * part + 8].to_parquet(tmp_path / f"part.{part}.parquet", index=False)
    (tmp_path / "_SUCCESS").touch()
    frame, _ = read(tmp_path)
    assert frame.price.tolist() == sales().price.tolist()
    assert list(frame.index) == list(range(1, 81))


def test_partition_folders_are_columns(tmp_path):
    sales().assign(year=np.arange(80) % 2 + 2023).to_parquet(tmp_path, partition_cols=["region", "year"])
    frame, _ = read(tmp_path)
    assert frame.sort_values("price").region.tolist() == sales().sort_values("price").region.tolist()
    assert set(frame.year) == {2023.0, 2024.0}


def test_parquet_files_that_disagree_say_where(tmp_path):
    sales().astype({"area": "float32"}).to_parquet(tmp_path / "a.parquet")
    sales().astype({"area": str}).to_parquet(tmp_path / "b.parquet")
    with pytest.raises(DataError, match=r"'area' changes type at row 81, where b\.parquet begins"):
        read(tmp_path)
    sales().drop(columns="area").to_parquet(tmp_path / "b.parquet")
    with pytest.raises(DataError, match=r"'area' comes or goes at row 81"):
        read(tmp_path)


def test_parquet_types(tmp_path):
    frame = pd.DataFrame(
        {
            "count": pd.array([1, None], "Int64"),
            "flag": [True, False],
            "code": [2**60 + 1, 7],
            "wait": pd.to_timedelta([90, 1], "s"),
            "when": pd.to_datetime(["2024-01-01 02:00+02:00"] * 2),
            "zip": pd.Categorical(["02134", "10001"]),
            "tags": [[1], [2]],
        }
    )
    table = read_table(save(tmp_path, frame.to_parquet()), categorical=["code"])
    first = next(table.batches()).iloc[0].tolist()
    assert first == [1, "true", str(2**60 + 1), 90, pd.Timestamp("2024-01-01"), "02134"]
    assert table.describe("count").n_filled == 1
    with pytest.raises(DataError, match="'tags' holds lists"):
        table.batches(["tags"])
