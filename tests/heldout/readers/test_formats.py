"""Workbooks, Parquet, Feather, folders and frames."""

import hashlib
import shutil
from datetime import date, datetime
from decimal import Decimal
from uuid import UUID

import dask.dataframe as dd
import duckdb
import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from bridgecontract import InputError
from bridgecontract.heldout.readers import frames
from bridgecontract.heldout.readers.tables import open_table
from bridgecontract.heldout.source import Column

ROWS = pd.DataFrame(
    {
        "y": [Decimal("0.000"), Decimal("1.000"), Decimal("1.000")],
        "p.*": [Decimal("0.300"), Decimal("0.700"), Decimal("0.110")],
        "month": pd.to_datetime(["2026-01-01", "2026-02-01", "2026-02-01"]),
        "wrong": [True, False, False],
    }
)
ASKED = {"labels": "y", "scores": "p.*", "groups": "Month", "comparator": "wrong"}
CELLS = {
    "labels": [0, 1, 1],
    "scores": [0.3, 0.7, 0.11],
    "groups": ["2026-01-01", "2026-02-01", "2026-02-01"],
    "comparator": [1, 0, 0],
}
FRAMES = {
    "pandas": lambda rows: rows,
    "categories": lambda rows: rows.astype("category"),
    "arrow": pa.table,
    "polars": pl.from_pandas,
    "lazy polars": lambda rows: pl.from_pandas(rows).lazy(),
    "duckdb": lambda rows: duckdb.from_arrow(pa.table(rows)),
}


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr(frames, "CHUNK_ROWS", 2)


@pytest.mark.parametrize("kind", FRAMES)
def test_decimals_dates_and_booleans_in_frames(kind, read):
    assert read(FRAMES[kind](ROWS), **ASKED) == CELLS


@pytest.mark.parametrize("form", ["parquet", "feather", "excel"])
def test_decimals_dates_and_booleans_in_files(form, read, tmp_path):
    getattr(ROWS, f"to_{form}")(path := tmp_path / "rows.xlsx")
    assert read(path, **ASKED) == CELLS
    assert read(path, scores="p.*", where={"y": 1, "wrong": False})["scores"] == [0.7, 0.11]


def test_odd_columns_of_pandas(read):
    rows = pd.DataFrame(
        {
            "mixed": ["a", 1, None],
            "period": pd.period_range("2026-01", periods=3, freq="M"),
            "band": pd.cut([1, 1, 3], [0, 2, 4]),
            "id": [1.0, 2.5, np.nan],
        }
    )
    assert read(rows, labels="mixed", groups="period", guess="band", ids="id") == {
        "labels": ["a", "1", None],
        "groups": ["2026-01", "2026-02", "2026-03"],
        "guess": ["(0, 2]", "(0, 2]", "(2, 4]"],
        "ids": [b"1", b"2.5", b""],
    }


def test_uuids_and_sparse_columns(read):
    ids = pa.table({"id": pa.array([UUID(int=7).bytes], pa.uuid())})
    assert read(ids, ids="id") == {"ids": [str(UUID(int=7)).encode()]}
    assert read(pd.DataFrame({"x": pd.arrays.SparseArray([0, 0.5])}), scores="x")["scores"] == [
        0,
        0.5,
    ]


def test_a_folder_of_parts(read, tmp_path):
    ROWS.assign(site=["a b", "c", "c"]).to_parquet(tmp_path, partition_cols=["site"])
    (tmp_path / "_SUCCESS").touch()
    assert read(tmp_path, **ASKED) == CELLS
    assert read(tmp_path, groups="site")["groups"] == ["a b", "c", "c"]
    assert read(tmp_path, scores="p.*", where="site=c")["scores"] == [0.7, 0.11]

    def digest():
        with open_table(tmp_path, [Column("labels", "y", "names")]) as source:
            return source.digest()

    both = digest()
    shutil.rmtree(tmp_path / "site=c")
    (part,) = tmp_path.glob("*/*.parquet")
    assert both != digest() == f"sha256:{hashlib.sha256(part.read_bytes()).hexdigest()}"
    (tmp_path / "notes.csv").write_text("y\n1\n")
    with pytest.raises(InputError, match=r"only Parquet parts.*notes.csv"):
        read(tmp_path, **ASKED)
    (tmp_path / "_delta_log").mkdir()
    with pytest.raises(InputError, match="rows that were deleted"):
        read(tmp_path, **ASKED)


def test_the_sheet_that_has_the_columns(read, tmp_path):
    book, path = openpyxl.Workbook(), tmp_path / "rows.xlsx"
    book.active.append(["Notes"])
    sheet = book.create_sheet("Test")
    days = [date(2026, 1, 1), datetime(2026, 1, 1)]
    for row in (
        [],
        [None, "Results"],
        [None, "Day", "Loss"],
        [None, days[0], 1.125],
        [],
        [None, days[1], "0,5"],
    ):
        sheet.append(row)
    book.save(path)
    expected = {"groups": ["2026-01-01"] * 2, "scores": [1.125, 0.5]}
    assert read(path, groups="day", scores="loss") == expected
    book.copy_worksheet(sheet).append([None, days[0], "#DIV/0!"])
    book.save(path)
    with pytest.raises(InputError, match=r"sheets \['Test', 'Test Copy'\].*sheet="):
        read(path, scores="loss")
    assert read(path, groups="day", scores="loss", sheet="test") == expected
    assert np.isnan(read(path, scores="loss", sheet="Test Copy")["scores"][-1])
    with pytest.raises(InputError, match="'Test': row 4, column 'day': '2026-01-01' is not a num"):
        read(path, scores="day", sheet="Test")


@pytest.fixture(scope="module")
def spark():
    sql = pytest.importorskip("pyspark.sql")
    if not shutil.which("java"):
        pytest.skip("Spark needs Java")
    builder = sql.SparkSession.builder.master("local[1]").config("spark.ui.enabled", "false")
    session = builder.config("spark.driver.host", "127.0.0.1").getOrCreate()
    yield session
    session.stop()


@pytest.mark.parametrize("engine", ["dask", "spark"])
def test_partitions(engine, read, request):
    rows = pd.DataFrame({"y": [0, 1, 1], "p.*": [0.3, 0.7, 0.11], "word": list("abc")})
    if engine == "dask":
        frame = dd.from_pandas(rows, npartitions=2)
    else:
        frame = request.getfixturevalue("spark").createDataFrame(rows.to_dict("records"))
    assert read(frame, labels="y", scores="p.*", ids="word") == {
        "labels": [0, 1, 1],
        "scores": [0.3, 0.7, 0.11],
        "ids": [b"a", b"b", b"c"],
    }
    with pytest.raises(InputError, match=r"the row \{'y': 0, 'word': 'a'\}, column 'word'"):
        read(frame, labels="y", scores="word")
