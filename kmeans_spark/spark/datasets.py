"""Opens anything that `fit` takes as a Dataset."""

from __future__ import annotations

from typing import Any

from kmeans_spark.core.dataset import Dataset, InMemory
from kmeans_spark.core.metrics import Metric
from kmeans_spark.core.screening import Screen
from kmeans_spark.errors import InputError
from kmeans_spark.spark.columns import Columns
from kmeans_spark.spark.distributed import open_source
from kmeans_spark.spark.frames import FrameSource
from kmeans_spark.spark.kinds import is_rdd, is_spark_frame
from kmeans_spark.spark.local import feature_names, local_block
from kmeans_spark.spark.rdds import RddSource
from kmeans_spark.spark.warm_up import start_workers


def open_dataset(data: Any, columns: Columns, metric: Metric, skip_invalid: bool = False) -> Dataset:
    if is_spark_frame(data):
        screen = Screen(metric, skip_invalid, columns.features, columns.weight)
        dataset = open_source(FrameSource(data, columns, screen), metric)
        if dataset.whole is None:  # they start during the sample and the search
            start_workers(data, "kmeans_spark.core.kmeans.lloyd_distributed")
        return dataset
    if is_rdd(data):
        if columns.weight or not isinstance(columns.features, str):
            raise InputError("weightCol and featuresCols name columns, and an RDD has none.")
        return open_source(RddSource(data, Screen(metric, skip_invalid)), metric)
    screen = Screen(metric, skip_invalid, feature_names(data, columns), columns.weight)
    return InMemory(screen(local_block(data, columns)), metric)
