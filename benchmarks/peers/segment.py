"""Scales, fits k=2..10 with MLlib, keeps the best silhouette and writes the assignments."""

import sys

from pyspark.ml.clustering import KMeans
from pyspark.ml.evaluation import ClusteringEvaluator
from pyspark.ml.feature import StandardScaler, VectorAssembler
from pyspark.sql import DataFrame

from benchmarks.peers.start import CUSTOMERS, read


def segment(customers: DataFrame, output: str) -> None:
    """The first column is the id."""
    id, *columns = customers.columns
    vectors = VectorAssembler(inputCols=columns, outputCol="raw").transform(customers)
    scaler = StandardScaler(inputCol="raw", outputCol="features", withMean=True).fit(vectors)
    rows = scaler.transform(vectors).select(id, "features").cache()
    models = [KMeans(k=k, seed=0, solver="block", predictionCol="cluster").fit(rows) for k in range(2, 11)]
    evaluator = ClusteringEvaluator(predictionCol="cluster")
    best = max(models, key=lambda model: evaluator.evaluate(model.transform(rows)))
    best.transform(rows).select(id, "cluster").write.parquet(f"{output}/assignments")


if __name__ == "__main__":
    segment(read(sys.argv[1], CUSTOMERS), sys.argv[2])
