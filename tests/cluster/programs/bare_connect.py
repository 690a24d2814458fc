"""Uses the library as a Connect client that cannot cache, as on serverless Spark.

usage: bare_connect.py URL same|other     the client's platform, beside the workers'
"""

import json
import sys
import sysconfig

from pyspark.sql import SparkSession

from kmeans_spark import InputError, KMeans, KMeansModel, evaluate, select_k
from kmeans_spark.spark import distributed


def refuse(*arguments, **options):
    raise RuntimeError("PERSIST TABLE is not supported on serverless compute")


spark = SparkSession.builder.remote(sys.argv[1]).getOrCreate()
frame = spark.range(1000, numPartitions=2).selectExpr("array_repeat(id % 2 * 9 + id / 1e6, 300) AS features")
for name in ("cache", "persist", "unpersist", "checkpoint", "localCheckpoint"):
    setattr(type(frame), name, refuse)
distributed.COLLECT_ROWS = 0
if sys.argv[2] == "other":
    sysconfig.get_platform = lambda: "another"
try:
    choice = select_k(frame, [2, 3], KMeans())
except InputError as error:
    print("FINDINGS", json.dumps(str(error)))
    sys.exit()
for _ in range(2):
    choice.model.write().overwrite().save("model")
predictions = KMeansModel.load("model").transform(frame)
found = {
    "k": choice.k,
    "sizes": choice.model.summary.clusterSizes,
    "predicted": [row["count"] for row in predictions.groupBy("prediction").count().collect()],
    "silhouette": round(evaluate(predictions).silhouette, 2),
}
print("FINDINGS", json.dumps(found))
