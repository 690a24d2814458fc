"""Rows on their way out: Parquet as it is, CSV that a spreadsheet cannot run, catalog tables."""

from __future__ import annotations

import csv
import io
import re
from typing import TYPE_CHECKING, Any

from kmeans_spark.io.store.locations import Location

if TYPE_CHECKING:
    import pandas as pd
    from pyspark.sql import Column, DataFrame, SparkSession
    from pyspark.sql.types import StructField

# The start of a cell that a spreadsheet would evaluate; a signed number is not one. Leading
# apostrophes count too, so that adding one more can be undone. Valid in Python and in Java.
FORMULA = r"(?![+-][0-9]*\.?[0-9]+(?:[eE][+-]?[0-9]+)?$)'*(?:[\t\r]|\s*[=+\-@])"
CSV_OPTIONS = {
    "header": "true",
    "escape": '"',
    "ignoreLeadingWhiteSpace": "false",
    "ignoreTrailingWhiteSpace": "false",
}
LONGEST_HEADER = 1 << 20


def csv_bytes(table: pd.DataFrame) -> bytes:
    text = table.rename(columns=_as_text).map(_as_text).to_csv(index=False, lineterminator="\r\n")
    # Excel reads UTF-8 only after a byte order mark.
    return text.encode("utf-8" if text.isascii() else "utf-8-sig")


def write_rows(rows: DataFrame, folder: Location, format: str) -> None:
    if format == "parquet":
        rows.write.parquet(folder.uri)
    else:
        cells = rows.select(*(_cell(field) for field in rows.schema))
        cells.write.options(**CSV_OPTIONS).csv(folder.uri)


def write_assignments(rows: DataFrame, run: Location, format: str) -> None:
    if format == "parquet":
        return write_rows(rows, run / "assignments", format)
    parts = run / "assignments.parts"
    # Unlike coalesce, repartition leaves the work before it parallel.
    write_rows(rows.repartition(1), parts, format)
    (part,) = (entry.name for entry in parts.entries() if entry.name.startswith("part-"))
    (parts / part).move_to(run / "assignments.csv")
    parts.remove()


def read_assignments(run: Location, spark: SparkSession | None) -> DataFrame | None:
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
    added_quote = f"^'(?={FORMULA})"
    types: dict[str, T.DataType] = {"cluster": T.IntegerType(), "distance": T.DoubleType()}
    columns = [re.sub(added_quote, "", name) for name in header]
    schema = T.StructType([T.StructField(name, types.get(name, T.StringType())) for name in columns])
    rows = spark.read.options(**CSV_OPTIONS).csv(file.pattern, schema, multiLine=True)
    unquoted = {
        name: F.regexp_replace(column(name), added_quote, "") for name in columns if name not in types
    }
    return rows.withColumns(unquoted)


def _as_text(value: Any) -> Any:
    return "'" + value if isinstance(value, str) and re.match(FORMULA, value) else value


def _cell(field: StructField) -> Column:
    from pyspark.sql import functions as F
    from pyspark.sql import types as T

    from kmeans_spark.spark.columns import column

    value = column(field.name)
    if isinstance(field.dataType, T.BinaryType):
        value = F.hex(value)
    elif isinstance(field.dataType, T.ArrayType | T.MapType | T.StructType):
        value = F.to_json(value)
    elif not isinstance(field.dataType, T.NumericType):
        value = F.regexp_replace(value.cast("string"), f"^(?={FORMULA})", "'")
    return value.alias(_as_text(field.name))
