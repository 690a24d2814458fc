"""Fits and writes once undisturbed, then once under each fault.

usage: faults.py FOLDER FAULT...

A fault strikes in every read of the input: in the first attempt at one partition, after half its rows.
"""

import json
import sys
import time
import uuid
from contextlib import suppress
from pathlib import Path

import pandas as pd
import psutil
from pyspark import TaskContext
from pyspark.sql import SparkSession
from pyspark.sql import functions as F

from kmeans_spark import KMeans

ROWS = 240_000  # too many to be collected


def kill_python_workers():
    """Each Python worker of this executor, the one that is fitting among them."""
    this = psutil.Process()
    for worker in [*(other for other in this.parent().children() if other != this), this]:
        with suppress(psutil.NoSuchProcess):
            worker.kill()


def kill_executor():
    next(each for each in psutil.Process().parents() if each.name() == "java").kill()


def straggle():
    """Only a speculative copy of this task can end its stage."""
    time.sleep(3600)


def disturbed(frame, fault, strikes):
    def relay(batches):
        task = TaskContext.get()
        for number, batch in enumerate(batches):
            if (task.partitionId(), task.attemptNumber(), number) == (1, 0, 3) and fault:
                Path(strikes, uuid.uuid4().hex).touch()
                fault()
            yield batch

    return frame.mapInArrow(relay, frame.schema)


def outcome(spark, folder, fault):
    strikes = folder / "strikes"
    strikes.mkdir(parents=True)
    values = [(F.col("id") % 4 * 2 + F.randn(seed)).alias(name) for seed, name in enumerate("xy")]
    frame = disturbed(spark.range(ROWS, numPartitions=4).select("id", *values), fault, str(strikes))
    model = KMeans(k=4, featuresCols=["x", "y"]).fit(frame)
    in_fit = len(list(strikes.iterdir()))
    model.transform(frame).write.parquet((folder / "predictions").as_uri())
    written = pd.read_parquet(folder / "predictions").sort_values("id")
    return {
        "strikes": {"fit": in_fit, "write": len(list(strikes.iterdir())) - in_fit},
        "each_row_once": written.id.tolist() == list(range(ROWS)),
        "labels": int(pd.util.hash_pandas_object(written.prediction, index=False).cumsum().sum()),
        "sizes": model.summary.clusterSizes,
        "cost": model.summary.trainingCost,
        "centers": [value for center in model.clusterCenters() for value in center.tolist()],
    }


if __name__ == "__main__":
    session = SparkSession.builder.getOrCreate()
    session.sparkContext.setLogLevel("ERROR")
    faults = [None, *(globals()[name] for name in sys.argv[2:])]
    names = ["none", *sys.argv[2:]]
    found = {
        name: outcome(session, Path(sys.argv[1], name), each)
        for name, each in zip(names, faults, strict=True)
    }
    print("FINDINGS", json.dumps(found))
