import csv
from datetime import date

import pyarrow as pa
import pytest

from kmeans_spark.errors import InputError
from kmeans_spark.io.csv_text import csv_bytes, without_added_quotes
from kmeans_spark.io.outputs import read_assignments, write_assignments, write_rows
from kmeans_spark.io.store.locations import locate
from kmeans_spark.io.store.runs import start_run
from kmeans_spark.spark.rows import LocalRows
from kmeans_spark.spark.runtime import Runtime
from kmeans_spark.spark.spark_rows import SparkRows

FORMULAS = ["=1+1", "+A1", "-2+3", "@SUM(A1)", " =1", "\t=1", "'=1", '=HYPERLINK("x","a,b")']
PLAIN = ["+8613800000000", "-1.5", "00003", "</script><b>", ' a "b", c\\ ', "two\nlines", "客户", "it's"]


def cells(path):
    with open(path, encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file))


ROWS = pa.table(
    {"=i.d": FORMULAS + PLAIN, "cluster": pa.array([1] * 16, pa.int32()), "distance": [-0.5] * 16}
)


@pytest.fixture(params=["here", "in Spark"])
def rows_of(request, spark):
    return lambda *tables: (
        LocalRows(tables) if request.param == "here" else SparkRows.of(LocalRows(tables), spark)
    )


@pytest.fixture
def runtime(spark):
    return Runtime(None, spark)


@pytest.mark.parametrize("format", ["parquet", "csv"])
def test_assignments_come_back_from_a_uri_that_only_spark_resolves(spark, viewfs, runtime, rows_of, format):
    folder = locate(f"{viewfs}/a [b] 100%", spark)
    write_assignments(rows_of(ROWS[:5], ROWS[5:]), ROWS.schema, folder, format, runtime)
    found = read_assignments(folder, spark)
    assert found.dtypes == [("=i.d", "string"), ("cluster", "int"), ("distance", "double")]
    assert sorted(found.collect()) == sorted(tuple(row.values()) for row in ROWS.to_pylist())


def test_csv_cells_stay_text_in_a_spreadsheet(tmp_path, runtime, rows_of):
    write_assignments(rows_of(ROWS), ROWS.schema, locate(tmp_path), "csv", runtime)
    write_rows(rows_of(ROWS), ROWS.schema, locate(tmp_path / "rejected"), "csv", runtime)
    (tmp_path / "clusters.csv").write_bytes(csv_bytes(ROWS.to_pydict()))
    expected = sorted([text, "1", "-0.5"] for text in ["'" + text for text in FORMULAS] + PLAIN)
    files = list(tmp_path.glob("**/*.csv"))
    assert len(files) == 3
    for header, *body in map(cells, files):
        assert (header, sorted(body)) == (["'=i.d", "cluster", "distance"], expected)
    assert sorted(without_added_quotes(pa.array([row[0] for row in body])).to_pylist()) == sorted(
        FORMULAS + PLAIN
    )


def test_csv_takes_nested_columns_and_no_rows(tmp_path, runtime, rows_of):
    nested = pa.table({"a": [[1, 2]], "b": [b"\x0f"], "d": [date(2024, 1, 31)], "cluster": [0]})
    for name, rows, body in [("one", nested, [["[1,2]", "0F", "2024-01-31", "0"]]), ("none", nested[:0], [])]:
        write_assignments(rows_of(rows), nested.schema, locate(tmp_path / name), "csv", runtime)
        assert cells(tmp_path / name / "assignments.csv") == [nested.column_names, *body]


def test_a_table_that_is_not_ours_is_refused(spark, tmp_path):
    spark.sql("select 7 cluster").write.saveAsTable("theirs")
    for name, message in [("theirs", "did not write"), ("nowhere.t", "no database"), ("a; drop", "a; drop")]:
        with pytest.raises(InputError, match=message), start_run(str(tmp_path), "segment", spark, table=name):
            pass
    assert spark.table("theirs").collect() == [(7,)]
    spark.sql("drop table theirs")


@pytest.mark.parametrize("way", ["no spark", "local", "viewfs"])
def test_small_files(spark, viewfs, tmp_path, way):
    folder = (
        locate(viewfs if way == "viewfs" else tmp_path, None if way == "no spark" else spark) / "新 folder"
    )
    file = folder / "deep/file"
    assert not file.exists() and folder.entries() == []
    with pytest.raises(FileNotFoundError):
        file.read_bytes()
    file.write_bytes(b"old"), file.write_bytes(bytes(range(256)))
    assert file.read_bytes() == (tmp_path / "新 folder/deep/file").read_bytes() == bytes(range(256))
    assert (file.read_bytes(2), len(file.read_bytes(999)), file.size()) == (b"\0\1", 256, 256)
    assert folder.walk() == ["deep/file"] and folder.is_dir()
    folder.remove(), folder.remove()
    assert not any(tmp_path.iterdir())


def test_an_unknown_scheme_is_named(spark):
    for session in (spark, None):
        with pytest.raises(InputError, match="nosuch://"):
            locate("nosuch://bucket/out", session)
