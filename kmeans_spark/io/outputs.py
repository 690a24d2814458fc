"""Rows on their way out: Parquet as it is, and CSV that a spreadsheet cannot run."""

from __future__ import annotations

import csv
import io
import os
import re
from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING

import pyarrow as pa

from kmeans_spark.errors import InputError
from kmeans_spark.io.csv_text import ADDED_QUOTE, csv_header, csv_lines
from kmeans_spark.io.store.filesystems import draft_of, local_path, scheme_of
from kmeans_spark.io.store.locations import Location
from kmeans_spark.spark.rows import LocalRows, Rows, Tables
from kmeans_spark.spark.runtime import Runtime

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, SparkSession

CSV_OPTIONS = {
    "header": "true",
    "escape": '"',
    "ignoreLeadingWhiteSpace": "false",
    "ignoreTrailingWhiteSpace": "false",
}
LONGEST_HEADER = 1 << 20


def write_assignments(rows: Rows, types: pa.Schema, run: Location, format: str, runtime: Runtime) -> None:
    if format == "parquet":
        return write_rows(rows, types, run / "assignments", format, runtime)
    _write_csv(rows, types, run / "assignments.csv", runtime)


def write_rows(rows: Rows, types: pa.Schema, folder: Location, format: str, runtime: Runtime) -> None:
    """A folder of parts, which has one even for no rows."""
    if format == "csv":
        _write_csv(rows, types, folder / "part-00000.csv", runtime)
    elif isinstance(rows, LocalRows):
        _write_parquet(rows, types, content := pa.BufferOutputStream())
        (folder / "part-00000.parquet").write_bytes(content.getvalue().to_pybytes())
    elif scheme_of(folder.uri) == "file":
        written = rows.map_partitions(partial(_write_part, folder.uri, types)).collect()
        if {part["name"][0].as_py() for part in written} - {entry.name for entry in folder.entries()}:
            raise InputError(
                f"the executors do not share {folder} with the driver; "
                "give an --output on HDFS, an object store or a shared mount"
            )
    else:
        return runtime.frame(rows, types).write.parquet(folder.uri)
    (folder / "_SUCCESS").write_bytes(b"")


def _write_part(folder: str, types: pa.Schema, tables: Tables) -> Iterator[pa.Table]:
    """A task writes to a disk far faster than the JVM would. One that is repeated replaces its part."""
    from pyspark import TaskContext

    context = TaskContext.get()
    assert context is not None
    path = local_path(f"{folder}/part-{context.partitionId():05}.parquet")
    os.makedirs(os.path.dirname(path), exist_ok=True)
    with open(draft := draft_of(path), "wb") as file:
        _write_parquet(tables, types, file)
        file.flush()
        os.fsync(file.fileno())
    os.replace(draft, path)
    yield pa.table({"name": [os.path.basename(path)]})


def _write_parquet(tables: Tables, types: pa.Schema, sink: object) -> None:
    from pyarrow.parquet import ParquetWriter

    repeating = [field.name for field in types if not pa.types.is_floating(field.type)]
    with ParquetWriter(sink, types, use_dictionary=repeating) as writer:
        for table in tables:
            writer.write_table(table.select(types.names).cast(types))


def _write_csv(rows: Rows, types: pa.Schema, file: Location, runtime: Runtime) -> None:
    header = csv_header(types.names)
    texts = rows.map(lambda table: pa.table({"place": [1], "text": [csv_lines(table.select(types.names))]}))
    if isinstance(texts, LocalRows):
        return file.write_text("\n".join([header, *(table["text"][0].as_py() for table in texts), ""]))
    from pyspark.sql import functions as F

    first = runtime.spark.range(1).select(F.lit(0), F.lit(header))
    frame = runtime.frame(texts, pa.schema([("place", pa.int64()), ("text", pa.string())])).union(first)
    parts = file.parent / f"{file.name}.parts"
    # Unlike coalesce, repartition leaves the work before it parallel.
    frame.repartition(1).sortWithinPartitions("place").select("text").write.text(parts.uri, "none")
    (part,) = (entry.name for entry in parts.entries() if entry.name.startswith("part-"))
    (parts / part).move_to(file)
    parts.remove()


def read_assignments(run: Location, spark: SparkSession | None) -> DataFrame | None:
    """For a catalog table. From CSV, the input's columns are text."""
    from pyspark.sql import functions as F
    from pyspark.sql import types as T

    from kmeans_spark.spark.columns import column

    names = {entry.name for entry in run.entries()}
    if spark is None or not names & {"assignments", "assignments.csv"}:
        return None
    if "assignments" in names:
        return spark.read.parquet((run / "assignments").pattern)
    file = run / "assignments.csv"
    header = next(csv.reader(io.StringIO(file.read_bytes(LONGEST_HEADER).decode(errors="replace"))))
    types: dict[str, T.DataType] = dict.fromkeys(["cluster", "previous_cluster"], T.IntegerType())
    types |= dict.fromkeys(["distance", "novelty"], T.DoubleType())
    columns = [re.sub(ADDED_QUOTE, "", name) for name in header]
    schema = T.StructType([T.StructField(name, types.get(name, T.StringType())) for name in columns])
    rows = spark.read.options(**CSV_OPTIONS).csv(file.pattern, schema, multiLine=True)
    unquoted = {
        name: F.regexp_replace(column(name), ADDED_QUOTE, "") for name in columns if name not in types
    }
    return rows.withColumns(unquoted)
