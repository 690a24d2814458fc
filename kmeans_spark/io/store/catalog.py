"""The catalog table that --output-table names."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from kmeans_spark.errors import InputError

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, SparkSession

TABLE_MARK = {"written_by": "kmeans-spark"}


def check_catalog_table(spark: SparkSession, name: str) -> None:
    """Refuses a name that cannot be written, or whose table the product did not write."""
    from pyspark.errors import AnalysisException

    try:
        exists = spark.catalog.tableExists(name)
        schema = re.sub(r"\.?(`[^`]*`|[^.`]*)$", "", name, count=1)
        if schema and not exists and not spark.catalog.databaseExists(schema):
            raise InputError(f"--output-table {name}: there is no database {schema}")
    except AnalysisException as error:
        raise InputError(f"--output-table {name}: {str(error).strip().splitlines()[0]}") from None
    if exists and not any(TABLE_MARK.items() <= field.metadata.items() for field in spark.table(name).schema):
        raise InputError(f"--output-table {name} exists and kmeans-spark did not write it; name another")


def write_catalog_table(rows: DataFrame, name: str) -> None:
    rows.withMetadata("cluster", TABLE_MARK).write.mode("overwrite").saveAsTable(name)
