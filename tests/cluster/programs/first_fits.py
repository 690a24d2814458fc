"""Fits, predicts and measures rows of each kind, on the driver and on the workers."""

import numpy as np
from pyspark.ml.linalg import Vectors
from pyspark.sql import SparkSession

from kmeans_spark import BisectingKMeans, ClusteringEvaluator, KMeans, evaluate, select_k
from kmeans_spark.spark import distributed

spark = SparkSession.builder.master("local[2]").config("spark.ui.enabled", "false").getOrCreate()
values = ", ".join(f"randn({column}) + id % {column + 2}" for column in range(20))
dense = spark.range(30_000, numPartitions=2).selectExpr(f"array({values}) AS features", "id % 3 AS weight")
single = dense.selectExpr("cast(features AS array<float>) AS features")
random = np.random.default_rng(0)
vectors = [Vectors.sparse(500, np.sort(random.choice(500, 9, False)), random.random(9)) for _ in range(6000)]
sparse = spark.createDataFrame([(vector,) for vector in vectors], ["features"])

for distributed.COLLECT_ROWS in (0, 100_000):
    for frame in (dense, single, sparse):
        evaluate(KMeans(k=7).fit(frame).transform(frame))
    for options in ({"weightCol": "weight"}, {"distanceMeasure": "cosine"}):
        KMeans(k=7, **options).fit(dense)
    ClusteringEvaluator().evaluate(BisectingKMeans().fit(dense).transform(dense))
    select_k(dense, range(2, 5))
