"""Starts Spark, counts one row and stops: the least that any job takes. The other peers start as it does."""

import os

import psutil
from pyspark.sql import DataFrame, SparkSession

CUSTOMERS = "id long, " + ", ".join(f"x{i} double" for i in range(20))


def builder() -> SparkSession.Builder:
    """Tuned for one machine, with a heap that holds MLlib's caches."""
    return SparkSession.builder.config(
        map={
            "spark.driver.memory": f"{max(psutil.virtual_memory().total // 3 >> 30, 1)}g",
            "spark.sql.shuffle.partitions": 2 * (os.cpu_count() or 1),
            "spark.sql.execution.arrow.pyspark.enabled": True,
            "spark.driver.host": "127.0.0.1",
            "spark.connect.grpc.binding.address": "127.0.0.1",
            "spark.ui.enabled": False,
            "spark.ui.showConsoleProgress": False,
            "spark.log.level": "ERROR",
        }
    )


def read(path: str, csv_schema: str) -> DataFrame:
    reader = builder().master("local[*]").getOrCreate().read
    return (
        reader.csv(path, csv_schema, header=True, escape='"')
        if path.endswith(".csv")
        else reader.parquet(path)
    )


if __name__ == "__main__":
    with builder().master("local[*]").getOrCreate() as spark:
        spark.range(1).count()
