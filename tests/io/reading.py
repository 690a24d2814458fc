"""Reads an input as the jobs do, and hands back plain Python values."""

import pyarrow as pa

from kmeans_spark.io.read.cells import REASON, usable
from kmeans_spark.io.read.options import ReadOptions
from kmeans_spark.io.read.reading import read_table
from kmeans_spark.spark.runtime import Runtime


def no_spark():
    raise AssertionError("Spark was asked for")


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return str(path)


def read(source, spark=None, **options):
    return read_table(str(source), ReadOptions(**options), Runtime(no_spark, spark))


def cells(table):
    return pa.concat_tables(table.rows.collect())


def rows(table, *names):
    """The usable ones, sorted."""
    found = usable(cells(table)).select(names or table.columns)
    return sorted(zip(*(column.to_pylist() for column in found.columns), strict=True), key=repr)


def values(table, name, kind="number", earlier=None):
    return table.schema.format(name, kind, earlier).read(usable(cells(table)), name).to_pylist()


def reasons(table):
    return sorted(cells(table)[REASON].drop_null().to_pylist())
