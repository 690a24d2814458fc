"""Only sums transactions by customer: the floor of `segment --rfm`."""

import sys

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from benchmarks.peers.start import read


def totals(path: str) -> DataFrame:
    lines = read(path, "customer long, invoice long, date date, quantity long, price double")
    by_customer = lines.dropna(subset="customer").groupBy("customer")
    return by_customer.agg(
        F.max("date").alias("last"),
        F.count_distinct("invoice").alias("frequency"),
        F.sum(F.col("quantity") * F.col("price")).alias("monetary"),
    )


if __name__ == "__main__":
    totals(sys.argv[1]).write.parquet(sys.argv[2])
