"""--output-table on Spark's own catalog. Other catalogs are in tests/cluster/test_catalogs.py."""

import pytest

from kmeans_spark.errors import InputError
from kmeans_spark.io.store.catalog import CatalogTable
from kmeans_spark.io.store.locations import Location
from kmeans_spark.io.store.runs import start_run


@pytest.fixture
def publish(spark, tmp_path):
    def publish(run_id, table="segments", folder="out", job="segment"):
        with start_run(str(tmp_path / folder), job, spark, run_id=run_id, table=table) as run:
            rows = spark.sql(f"select 0 cluster, '{run_id}' run")
            rows.write.parquet((run.folder / "assignments").uri)
            run.publish()

    yield publish
    for table in ("segments", "mine"):
        spark.sql(f"drop table if exists {table}")


def table_and_latest(spark, tmp_path):
    return spark.table("segments").first().run, (tmp_path / "out/LATEST").read_text().strip()


def before_latest_is_written(monkeypatch, action):
    write = Location.write_text

    def disturbed(file, text):
        if file.name == "LATEST":
            monkeypatch.undo()
            action()
        write(file, text)

    monkeypatch.setattr(Location, "write_text", disturbed)


def fill_the_disk():
    raise OSError("no space left")


def test_the_table_is_ours_from_any_folder_and_its_copy_is_the_user_s(spark, publish):
    publish("jan"), publish("feb", "default.SEGMENTS", folder="elsewhere")
    spark.sql("create table mine using parquet as select * from segments")
    with pytest.raises(InputError, match="did not write"):
        publish("mar", "mine")
    assert spark.table("mine").first().run == "feb"


def test_a_table_of_version_0_1_is_ours_where_a_run_names_it(spark, publish, tmp_path):
    with start_run(str(tmp_path / "out"), "segment", run_id="old") as run:
        (run.folder / "summary.json").write_json({"settings": {"output_table": "segments"}})
        run.publish()
    for table in ("segments", "mine"):
        rows = spark.sql("select 0 cluster").withMetadata("cluster", {"written_by": "kmeans-spark"})
        rows.write.saveAsTable(table)
    with pytest.raises(InputError, match="did not write"):
        publish("jan", "mine")
    publish("jan")
    assert table_and_latest(spark, tmp_path) == ("jan", "jan")


def test_a_run_that_fails_after_writing_the_table_puts_it_back(spark, publish, tmp_path, monkeypatch):
    before_latest_is_written(monkeypatch, fill_the_disk)
    with pytest.raises(OSError, match="no space"):
        publish("jan")
    assert not spark.catalog.tableExists("segments")
    publish("jan")
    before_latest_is_written(monkeypatch, fill_the_disk)
    with pytest.raises(OSError, match="no space"):
        publish("feb")
    assert table_and_latest(spark, tmp_path) == ("jan", "jan")


def test_the_newer_run_wins_though_the_older_writes_the_table_last(spark, publish, tmp_path, monkeypatch):
    write = CatalogTable.write

    def overtaken(table, run):
        monkeypatch.undo()
        publish("newer")
        write(table, run)

    monkeypatch.setattr(CatalogTable, "write", overtaken)
    publish("older")
    assert table_and_latest(spark, tmp_path) == ("newer", "newer")


def test_a_job_that_does_not_own_the_folder_still_writes_its_table(spark, publish, tmp_path):
    publish("jan", table=None), publish("scored", job="score")
    assert table_and_latest(spark, tmp_path) == ("scored", "jan")
