"""Hands centres to MLlib's own model class, which the JVM can save and load without this package."""

from __future__ import annotations

from pyspark.ml import clustering
from pyspark.sql import SparkSession

from kmeans_spark.errors import InputError
from kmeans_spark.ml.model import ClusteringModel
from kmeans_spark.spark.kinds import spark_context


def to_mllib(model: ClusteringModel) -> clustering.KMeansModel:
    measure = model.core.metric.name
    if measure not in ("euclidean", "cosine"):
        raise InputError(f"MLlib has no {measure} distance, so its model would predict other clusters.")
    context = spark_context(SparkSession.builder.getOrCreate())
    if context is None:
        raise InputError(
            "toMLlib needs a JVM in this process, and Spark Connect has none. "
            "Save the model, then load and convert it in a classic session."
        )
    from pyspark.mllib.common import _py2java
    from pyspark.mllib.linalg import DenseVector

    assert context._jvm and context._gateway
    spark = context._jvm.org.apache.spark
    array = context._gateway.new_array(spark.mllib.linalg.Vector, model.core.k)
    for number, center in enumerate(model.core.centers):
        array[number] = _py2java(context, DenseVector(center))
    cost, steps = (model.summary.trainingCost, model.summary.numIter) if model.hasSummary else (0.0, -1)
    parent = spark.mllib.clustering.KMeansModel(array, measure, cost, steps)
    theirs = clustering.KMeansModel(spark.ml.clustering.KMeansModel(model.uid, parent))
    theirs._set(
        featuresCol=model.getFeaturesCol(), predictionCol=model.getPredictionCol(), distanceMeasure=measure
    )
    if model.core.k > 1:  # MLlib's parameter refuses 1, though its model does not
        theirs._set(k=model.core.k)
    theirs._transfer_params_to_java()
    return theirs
