"""A fit sees the session as any other action does, and changes nothing of the user's."""

import sys
import threading
from contextlib import contextmanager
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from pyspark.errors import PythonException
from pyspark.ml.linalg import Vectors
from pyspark.sql import functions as F
from threadpoolctl import threadpool_info, threadpool_limits

from kmeans_spark import KMeans
from kmeans_spark.core.kernels.threads import single_threaded_blas
from kmeans_spark.core.metrics import METRICS
from kmeans_spark.spark.columns import Columns
from kmeans_spark.spark.datasets import open_dataset
from kmeans_spark.spark.warm_up import start_workers


@contextmanager
def setting(spark, name, value):
    spark.conf.set(name, value)
    try:
        yield
    finally:
        spark.conf.unset(name)


@pytest.mark.parametrize("most_collected", [0, 1000])
def test_settings_hold_before_a_shuffle(spark, tmp_path, monkeypatch, most_collected):
    monkeypatch.setattr("kmeans_spark.spark.distributed.COLLECT_ROWS", most_collected)
    (tmp_path / "sales.csv").write_text("".join(f"{n % 50},1/9/2024 9:30,{n % 50}\n" for n in range(100)))
    with setting(spark, "spark.sql.legacy.timeParserPolicy", "LEGACY"):
        sales = spark.read.csv(
            str(tmp_path), "id int, at timestamp, paid double", timestampFormat="MM/dd/yyyy HH:mm"
        )
        totals = sales.where("at > '2024-01-01'").groupBy("id").agg(F.sum("paid").alias("total"))
        model = KMeans(k=1, featuresCols=["total"]).fit(totals)
    assert (model.summary.clusterSizes, model.clusterCenters()[0][0]) == ([50], pytest.approx(49))


def test_the_users_own_failure_is_raised_as_spark_raises_it(spark):
    failing = F.udf(lambda x: x < 1 / 0, "boolean")
    with pytest.raises(PythonException, match="ZeroDivisionError"):
        KMeans(featuresCols=["id"]).fit(spark.range(3, numPartitions=1).where(failing("id")))


@pytest.mark.parametrize("hidden", [False, True])
def test_the_users_udf_keeps_its_batch_limit(spark, monkeypatch, hidden):
    """The limit that a task works under is the one among its properties."""

    def limit_is_set(ids):
        from pyspark import TaskContext

        limit = TaskContext.get().getLocalProperty("spark.sql.execution.arrow.maxBytesPerBatch")
        return pd.Series(float(limit is not None), ids.index)

    monkeypatch.setattr("kmeans_spark.spark.distributed.COLLECT_ROWS", 0)
    frame = spark.range(10, numPartitions=1).select(F.pandas_udf(limit_is_set, "double")("id").alias("x"))
    data = frame.rdd.toDF(frame.schema) if hidden else frame
    assert KMeans(k=1, featuresCols=["x"]).fit(data).clusterCenters()[0].tolist() == [0]


def test_sparse_rows_are_measured_past_the_first(spark, monkeypatch):
    monkeypatch.setattr("kmeans_spark.spark.distributed.COLLECT_VALUES", 10_000)
    rows = [(Vectors.sparse(5000, range(n), np.ones(n)),) for n in [1] * 16 + [1000] * 24]
    with open_dataset(spark.createDataFrame(rows, ["features"]), Columns(), METRICS["euclidean"]) as data:
        assert (data.whole, data.row_values) == (None, (16 + 24_000) / 40)


def test_blas_gets_its_threads_back_after_fits_that_overlap():
    def threads():
        return {each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas"}

    entered, may_leave = threading.Event(), threading.Event()

    def later_fit():
        with single_threaded_blas():
            entered.set()
            may_leave.wait()

    with threadpool_limits(2, "blas"):
        other = threading.Thread(target=later_fit, daemon=True)
        with single_threaded_blas():
            other.start()
            entered.wait()
            during = threads()
        may_leave.set()
        other.join()
        assert (min(during), threads()) == (1, {2})


def test_workers_have_imported_what_was_asked_before_a_pass(spark, monkeypatch):
    def has_it(batches):
        list(batches)
        yield pa.record_batch([["tabnanny" in sys.modules]], ["found"])

    monkeypatch.setattr("kmeans_spark.spark.warm_up._last_use", WeakKeyDictionary())
    before = set(threading.enumerate())
    start_workers(spark, "tabnanny", "a_module_that_is_not_there")
    (job,) = (each for each in set(threading.enumerate()) - before if each.name == "start_workers")
    job.join()
    start_workers(spark, "tabnanny")
    assert not any(each.name == "start_workers" for each in threading.enumerate())
    assert any(
        row.found for row in spark.range(1, numPartitions=8).mapInArrow(has_it, "found boolean").collect()
    )
