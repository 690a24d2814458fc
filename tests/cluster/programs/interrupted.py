"""Starts a fit that never ends, waits for Ctrl-C, and then needs every core.

usage: interrupted.py FOLDER [CONNECT-URL]. A file appears in FOLDER once a task is running.
"""

import signal
import sys
import time
from pathlib import Path

from pyspark.sql import SparkSession

from kmeans_spark import KMeans

folder, *remote = sys.argv[1:]
signal.signal(signal.SIGINT, signal.default_int_handler)  # tests that run in the background ignore it


def endless(batches):
    Path(folder, "running").touch()
    time.sleep(3600)
    yield from batches


builder = SparkSession.builder.remote(remote[0]) if remote else SparkSession.builder.master("local[2]")
spark = (builder if remote else builder.config("spark.ui.enabled", "false")).getOrCreate()
try:
    KMeans(k=2, featuresCols=["id"]).fit(spark.range(10, numPartitions=2).mapInArrow(endless, "id long"))
except KeyboardInterrupt:
    print("FINDINGS", spark.range(10, numPartitions=2).count())
