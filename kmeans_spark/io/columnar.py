"""Parquet and ORC."""

from __future__ import annotations

import io

import pyarrow as pa
import pyarrow.parquet as pq
from py4j.protocol import Py4JJavaError
from pyspark.errors import PySparkException
from pyspark.sql import DataFrame

from kmeans_spark.io.sources import Files
from kmeans_spark.io.store.filesystems import scheme_of
from kmeans_spark.io.store.locations import Location
from kmeans_spark.spark.sql import identifier

# Spark refuses the nanosecond timestamps that pandas writes, unless told to read them as integers.
_NANOS_AS_LONG = "spark.sql.legacy.parquet.nanosAsLong"


def read_columnar(source: Files, form: str) -> DataFrame:
    def load() -> DataFrame:
        rows = source.reader().format(form).load(source.patterns, mergeSchema=True)
        return rows.toDF(*rows.columns)  # Spark Connect would put off its errors.

    try:
        rows = load()
    except (PySparkException, Py4JJavaError) as error:
        if "TIMESTAMP(NANOS" not in str(error):
            raise
        source.spark.conf.set(_NANOS_AS_LONG, True)
        rows = load()
    if form != "parquet" or source.spark.conf.get(_NANOS_AS_LONG) != "true":
        return rows
    times = _nanosecond_columns(source.files[0])
    return rows.selectExpr(*(times.get(name, identifier(name)) for name in rows.columns)).toDF(*rows.columns)


def _nanosecond_columns(file: Location) -> dict[str, str]:
    """For each, the SQL that makes its integers into timestamps again."""
    footer = pq.ParquetFile(str(file) if scheme_of(file.uri) == "file" else io.BytesIO(file.read_bytes()))
    as_integers = {each.path for each in footer.schema if each.physical_type == "INT64"}
    columns = {}
    for field in footer.schema_arrow:
        if field.name in as_integers and pa.types.is_timestamp(field.type) and field.type.unit == "ns":
            micros = f"({identifier(field.name)} DIV 1000)"
            local = f"TIMESTAMP_NTZ'1970-01-01' + INTERVAL '0.000001' SECOND * {micros}"
            columns[field.name] = f"timestamp_micros({micros})" if field.type.tz else local
    return columns
