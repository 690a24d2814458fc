"""The catalog table that --output-table names.

The comment on its `cluster` column names the table and the run. A copy of the table has the comment too, but
under another name, and so is the user's. A JDBC catalog keeps no comments: there the runs' records tell.
"""

from __future__ import annotations

import hashlib
import re
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from kmeans_spark.errors import InputError
from kmeans_spark.io import outputs
from kmeans_spark.io.store import records
from kmeans_spark.io.store.locations import Location
from kmeans_spark.redaction import without_secrets

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, SparkSession

SESSION_CATALOG = "spark_catalog"
_NAME_PART = r"`(?:[^`]|``)*`|[^.`]+"


@dataclass
class CatalogTable:
    spark: SparkSession
    name: str

    def check(self, output: Location) -> None:
        """Refuses a name that cannot be written, or whose table the product did not write."""
        from py4j.protocol import Py4JJavaError
        from pyspark.errors import PySparkException

        try:
            exists = self.exists()
            database = ".".join(re.findall(_NAME_PART, self.name)[:-1])
            is_catalog = self._full_name[:-1] == [self._full_name[0]]
            if database and not (exists or is_catalog or self.spark.catalog.databaseExists(database)):
                raise InputError(f"--output-table {self.name}: there is no database {database}")
        except (PySparkException, Py4JJavaError) as error:
            cause = error.java_exception.getMessage() if isinstance(error, Py4JJavaError) else str(error)
            line = without_secrets(cause.strip().splitlines()[0])
            raise InputError(f"--output-table {self.name}: {line}") from None
        if exists and self.run_held() is None and not self._is_recorded_in(output):
            raise InputError(
                f"--output-table {self.name} exists and kmeans-spark did not write it; name another"
            )

    def exists(self) -> bool:
        return self.spark.catalog.tableExists(self.name)

    def run_held(self) -> str | None:
        """The folder of the run whose rows the table holds, if it says so."""
        if not self.exists():
            return None
        self.spark.catalog.refreshTable(self.name)
        comments = (field.metadata.get("comment", "") for field in self.spark.table(self.name).schema)
        return next((text.removeprefix(self._mark) for text in comments if text.startswith(self._mark)), None)

    def rows_of(self, run: Location) -> DataFrame:
        rows = outputs.read_assignments(run, self.spark)
        if rows is None:
            raise FileNotFoundError(f"{run} holds no assignments")
        return rows

    def write(self, run: Location) -> None:
        from pyspark.sql import functions as F

        rows = self.rows_of(run).withMetadata("cluster", {"comment": self._mark + run.name})
        if self._full_name[0] == SESSION_CATALOG:
            rows.write.saveAsTable(self.name, mode="overwrite", overwriteSchema=True)
        elif self.exists() and self.run_held() is None and self.spark.table(self.name).dtypes == rows.dtypes:
            # A database's table keeps its grants, and the views on it, only if it is not dropped.
            rows.writeTo(self.name).overwrite(F.lit(True))
        else:
            rows.writeTo(self.name).createOrReplace()

    def drop(self) -> None:
        self.spark.sql(f"DROP TABLE IF EXISTS {self.name}")  # `check` has had Spark parse it as one name

    @cached_property
    def _full_name(self) -> list[str]:
        """The catalog, the database and the table."""
        parts = [part.strip("`") for part in re.findall(_NAME_PART, self.name)]
        if len(parts) == 1:
            parts.insert(0, self.spark.catalog.currentDatabase())
        elif parts[0] == SESSION_CATALOG or self.spark.conf.get(f"spark.sql.catalog.{parts[0]}", None):
            return parts
        return parts if len(parts) > 2 else [self.spark.catalog.currentCatalog(), *parts]

    @property
    def _mark(self) -> str:
        """With a digest for the name, as a Hive metastore keeps 256 characters of a comment."""
        digest = hashlib.sha256(".".join(self._full_name).lower().encode()).hexdigest()[:12]
        return f"Written by kmeans-spark (table {digest}), run "

    def _is_recorded_in(self, output: Location) -> bool:
        schema = self.spark.table(self.name).schema
        # Runs of version 0.1 marked the table in this way, and named it in their summary only.
        has_old_mark = any(field.metadata.get("written_by") == "kmeans-spark" for field in schema)
        for record in records.finished_runs(output):
            if (record.table, record.table_columns) == (self.name, schema.names):
                return True
            if has_old_mark and not record.table and "summary.json" in record.files:
                settings = (output / record.folder / "summary.json").read_json().get("settings", {})
                if settings.get("output_table") == self.name:
                    return True
        return False
