"""For spark-submit: the first fit of an application, on cached rows. benchmarks.on_yarn runs it.

usage: yarn_fit.py PARQUET K ours|row|block RESULT.json, where row and block are MLlib's solvers.
"""

import json
import sys
import time
from pathlib import Path

from pyspark.ml.functions import array_to_vector
from pyspark.sql import SparkSession

if __name__ == "__main__":
    source, k, engine, result = sys.argv[1:]
    with SparkSession.builder.config("spark.log.level", "ERROR").getOrCreate() as spark:
        frame = spark.read.parquet(source).select(array_to_vector("values").alias("features")).cache()
        frame.count()
        started = time.perf_counter()
        if engine == "ours":
            from kmeans_spark import KMeans

            model = KMeans(k=int(k), seed=0).fit(frame)
        else:
            from pyspark.ml import clustering

            model = clustering.KMeans(k=int(k), seed=0, solver=engine).fit(frame)
        centers = [center.tolist() for center in model.clusterCenters()]
        Path(result).write_text(json.dumps({"seconds": time.perf_counter() - started, "centers": centers}))
