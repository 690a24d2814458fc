"""Tables of each kind of catalog as a job's input and as its --output-table."""

import json
import sys

import harness
import pyspark
import pytest
import servers
from harness import COMMAND, confs, findings, run
from servers import PASSWORD

pytestmark = pytest.mark.long

on_spark_3_5 = pytest.mark.skipif(
    not pyspark.__version__.startswith("3.5"), reason="needs its jars' Spark: scripts/test --spark 3.5"
)
JDBC_DRIVER = "org.postgresql:postgresql:42.7.15"
RUN_SQL = """
import json, sys
from pyspark.sql import SparkSession

settings, statements = json.loads(sys.argv[1])
spark = SparkSession.builder.master("local[2]").config(map=settings).getOrCreate()
print("\\nFINDINGS", json.dumps([spark.sql(statement).collect() for statement in statements][-1]))
"""


class Catalog:
    """The jobs get `settings` and `packages` as options; `sql` is the user's own Spark."""

    def __init__(self, folder, settings, packages=None):
        self.folder, self.packages = folder, packages
        self.settings = {"spark.sql.warehouse.dir": str(folder / "warehouse"), **settings}

    def sql(self, *statements, **settings):
        settings |= self.settings | {"spark.ui.enabled": "false", "spark.jars.packages": self.packages or ""}
        return findings(
            run(sys.executable, "-c", RUN_SQL, json.dumps([settings, statements]), cwd=self.folder)
        )

    def segment(self, source, table, *options, status=0):
        options = *options, *confs(self.settings), *(["--packages", self.packages] if self.packages else [])
        job = COMMAND, "segment", source, "--id", "id", "--k", 3, "--output", "out", "--output-table", table
        log = run(*job, *options, cwd=self.folder, status=status)
        written = [file.read_bytes() for file in (self.folder / "out").rglob("*") if file.is_file()]
        assert not any(PASSWORD.encode() in content for content in (log.encode(), *written))
        return log

    def assert_table_is_latest(self, rows):
        expected = harness.assignments(self.folder / "out")
        assert sorted(rows) == expected[["id", "cluster"]].values.tolist()


@pytest.mark.parametrize(
    "kind", ["hive", pytest.param("iceberg", marks=on_spark_3_5), pytest.param("delta", marks=on_spark_3_5)]
)
def test_tables_in_and_out_twice(inputs, tmp_path, kind):
    settings, packages, database, form = {
        "hive": ({}, None, "crm", "STORED AS ORC"),
        "iceberg": (
            {
                "spark.sql.catalog.lake": "org.apache.iceberg.spark.SparkCatalog",
                "spark.sql.catalog.lake.type": "hadoop",
                "spark.sql.catalog.lake.warehouse": str(tmp_path / "lake"),
            },
            "org.apache.iceberg:iceberg-spark-runtime-3.5_2.12:1.10.1",
            "lake.crm",
            "USING iceberg",
        ),
        "delta": (
            {
                "spark.sql.extensions": "io.delta.sql.DeltaSparkSessionExtension",
                "spark.sql.catalog.spark_catalog": "org.apache.spark.sql.delta.catalog.DeltaCatalog",
                "spark.sql.sources.default": "delta",
                "spark.databricks.delta.snapshotPartitions": "2",
            },
            "io.delta:delta-spark_2.12:3.3.3",
            "crm",
            "USING delta",
        ),
    }[kind]
    catalog, hive = Catalog(tmp_path, settings, packages), {"spark.sql.catalogImplementation": "hive"}
    source, ours, mine = (f"{database}.{name}" for name in ("customers", "segments", "mine"))
    file = (
        "CREATE TEMPORARY VIEW file (visits DOUBLE, basket DOUBLE, months DOUBLE, id STRING) USING csv "
        f"OPTIONS (path '{inputs}/customers.csv', header true)"
    )
    catalog.sql(
        file,
        f"CREATE DATABASE {database}",
        f"CREATE TABLE {source} {form} AS SELECT * FROM file",
        **hive,
    )
    catalog.segment(source, ours)
    harness.assert_three_kinds_found(tmp_path / "out")
    delete = f"DELETE FROM {source} WHERE id >= '00500'"
    catalog.sql(
        file,
        f"INSERT OVERWRITE {source} SELECT * FROM file WHERE id < '00500'" if kind == "hive" else delete,
        f"CREATE TABLE {mine} {form} AS SELECT * FROM {ours}",
        **hive,
    )
    # With the runs gone, only the table itself can say whose it is.
    (tmp_path / "out").rename(tmp_path / "elsewhere")
    assert "did not write it" in catalog.segment(source, mine, status=2)
    catalog.segment(source, ours)
    rows = catalog.sql(f"SELECT id, cluster FROM {ours}", **hive)
    catalog.assert_table_is_latest(rows)
    assert len(rows) == 500


def test_postgresql_through_a_jdbc_catalog(inputs, tmp_path):
    with servers.postgresql() as (port, sql):
        sql("CREATE TABLE customers (visits numeric(8, 3), basket float8, months real, id varchar(9))")
        sql(f"\\copy customers FROM '{inputs}/customers.csv' CSV HEADER")
        url = f"jdbc:postgresql://127.0.0.1:{port}/postgres?user=tester&password={PASSWORD}"
        settings = {
            "spark.sql.catalog.pg": "org.apache.spark.sql.execution.datasources.v2.jdbc.JDBCTableCatalog",
            "spark.sql.catalog.pg.driver": "org.postgresql.Driver",
            "spark.sql.catalog.pg.url": url,
        }
        catalog = Catalog(tmp_path, settings, JDBC_DRIVER)
        catalog.segment("pg.public.customers", "pg.public.segments")
        harness.assert_three_kinds_found(tmp_path / "out")

        sql("CREATE TABLE mine AS SELECT * FROM segments")
        sql("CREATE VIEW shown AS SELECT id, cluster FROM segments")
        sql("DELETE FROM customers WHERE id >= '00500'")
        assert "did not write it" in catalog.segment("pg.public.customers", "pg.public.mine", status=2)
        catalog.segment("pg.public.customers", "pg.public.segments")
        rows = json.loads(sql("SELECT json_agg(json_build_array(id, cluster)) FROM shown"))
        catalog.assert_table_is_latest(rows)
        assert len(rows) == 500

        for broken in (url + "-wrong", url.replace("postgresql", "nosuch")):
            catalog.settings["spark.sql.catalog.pg.url"] = broken
            catalog.segment("pg.public.customers", "pg.public.segments", status=2)
