import csv
import uuid

import pandas as pd
import pytest

from kmeans_spark.errors import InputError
from kmeans_spark.io.store.locations import locate
from kmeans_spark.io.store.runs import start_run

FORMULAS = ["=1+1", "+A1", "-2+3", "@SUM(A1)", " =1", "\t=1", "'=1", '=HYPERLINK("x","a,b")']
PLAIN = ["+8613800000000", "-1.5", "00003", "</script><b>", ' a "b", c\\ ', "two\nlines", "客户", "it's"]


def cells(path):
    with open(path, encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file))


@pytest.fixture
def rows(spark):
    values = [(text, 1, -0.5) for text in FORMULAS + PLAIN]
    return spark.createDataFrame(values, "`=i.d` string, cluster int, distance double")


@pytest.fixture
def viewfs(spark, tmp_path):
    """A URI of tmp_path that only this session's settings resolve."""
    table = uuid.uuid4().hex
    spark.conf.set(f"fs.viewfs.mounttable.{table}.link./mount", tmp_path.as_uri())
    yield f"viewfs://{table}/mount"
    spark.conf.unset(f"fs.viewfs.mounttable.{table}.link./mount")


@pytest.mark.parametrize("format", ["parquet", "csv"])
def test_runs_follow_each_other_on_a_uri_that_only_spark_resolves(spark, viewfs, tmp_path, rows, format):
    for run_id in ("jan", "feb", "feb"):
        with start_run(f"{viewfs}/a [b] 100%", "segment", spark, run_id=run_id, keep=2, format=format) as run:
            if run.previous:
                assert sorted(run.previous_assignments().collect()) == sorted(rows.collect())
                assert run.previous_assignments().dtypes == rows.dtypes
            run.write_assignments(rows)
            run.publish()
    output = tmp_path / "a [b] 100%"
    assert (output / "LATEST").read_text().strip() == run.folder.name
    assert sorted(path.name for path in output.iterdir()) == ["LATEST", "feb", run.folder.name]


def test_csv_cells_stay_text_in_a_spreadsheet(spark, tmp_path, rows):
    with start_run(str(tmp_path), "segment", spark, run_id="r", format="csv") as run:
        run.write_assignments(rows)
        run.write_rejected(rows.coalesce(1))
        run.write_table("clusters.csv", pd.DataFrame(rows.collect(), columns=rows.columns))
        run.publish()
    expected = sorted([text, "1", "-0.5"] for text in ["'" + text for text in FORMULAS] + PLAIN)
    files = [*tmp_path.glob("r/*.csv"), *tmp_path.glob("r/rejected/*.csv")]
    assert len(files) == 3
    for header, *body in map(cells, files):
        assert (header, sorted(body)) == (["'=i.d", "cluster", "distance"], expected)


def test_csv_takes_nested_columns_and_no_rows(spark, tmp_path):
    nested = spark.sql("select array(1, 2) a, x'0f' b, date'2024-01-31' d, 0 cluster")
    for run_id, rows, body in [
        ("one", nested, [["[1,2]", "0F", "2024-01-31", "0"]]),
        ("none", nested.limit(0), []),
    ]:
        with start_run(str(tmp_path), "score", spark, run_id=run_id, format="csv") as run:
            run.write_assignments(rows)
            run.publish()
        assert cells(tmp_path / run_id / "assignments.csv") == [nested.columns, *body]


def test_the_output_table_follows_latest(spark, tmp_path):
    for run_id, cluster, expected in [("jan", 1, 1), ("feb", 2, 2), ("jan", 3, 2)]:
        with start_run(str(tmp_path), "segment", spark, run_id=run_id, table="ours") as run:
            run.write_assignments(spark.sql(f"select {cluster} cluster"))
            run.publish()
        assert spark.table("ours").collect() == [(expected,)]
    spark.sql("drop table ours")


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
