"""Times one import and fit. usage: MODULE PARQUET-FOLDER K SEED RESULT-FILE"""

import pickle
import sys
import time
from importlib import import_module
from pathlib import Path

from pyspark.ml.linalg import VectorUDT
from pyspark.sql.types import StructType

from benchmarks.peers.start import builder

if __name__ == "__main__":
    module, folder, k, seed, result = sys.argv[1:]
    with builder().master("local[*]").getOrCreate() as spark:
        frame = spark.read.schema(StructType().add("features", VectorUDT())).parquet(folder).cache()
        frame.count()
        start = time.perf_counter()
        model = import_module(module).KMeans(k=int(k), seed=int(seed)).fit(frame)
        assert model.summary.trainingCost >= 0
        seconds = time.perf_counter() - start
        Path(result).write_bytes(pickle.dumps((seconds, model.clusterCenters())))
