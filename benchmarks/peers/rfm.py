"""Builds recency, frequency and monetary value, and segments their logarithms with MLlib."""

import sys

from pyspark.sql import functions as F

from benchmarks.peers.segment import segment
from benchmarks.peers.sums import totals

if __name__ == "__main__":
    customers = totals(sys.argv[1]).cache()
    as_of = customers.agg(F.max("last")).collect()[0][0]
    customers = customers.withColumn("recency", F.datediff(F.lit(as_of), "last"))
    logarithms = [F.log1p(name).alias(name) for name in ("recency", "frequency", "monetary")]
    segment(customers.select("customer", *logarithms), sys.argv[2])
