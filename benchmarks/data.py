"""One shape's rows in each form that is timed, and costs computed without the engine."""

from __future__ import annotations

import math
import os
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from pyspark.ml.linalg import VectorUDT
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql.types import StructType
from scipy import sparse
from sklearn.metrics import pairwise_distances_argmin, pairwise_distances_argmin_min

from benchmarks.shapes import Shape
from benchmarks.suite import Settings, timed

_FILE_BYTES = 100 << 20


class Data(ExitStack):
    """Its DataFrames have `features`, a vector, and `row`, the index into `rows`."""

    def __init__(self, shape: Shape, settings: Settings, spark: SparkSession | None) -> None:
        super().__init__()
        self.shape, self.settings, self.spark = shape, settings, spark
        self.rows, self.groups = shape.draw(settings.seed)
        self.options = {"k": shape.k, "seed": settings.seed}
        self._floors: dict[bool, float] = {}

    def cost(self, centers: Any, metric: str = "euclidean", power: int = 2) -> float:
        _, distances = pairwise_distances_argmin_min(self.rows, np.array(centers, float), metric=metric)
        return float(np.sum(distances**power))

    def model_cost(self, model: Any) -> float:
        return self.cost(model.clusterCenters())

    def partition_cost(self, labels: np.ndarray) -> float:
        """For trees, where a row's cluster need not be that of the nearest centre."""
        clusters = (self.rows[labels == label] for label in np.unique(labels))
        return float(sum(len(rows) * rows.var(axis=0).sum() for rows in clusters))

    def labels(self, model: Any) -> np.ndarray:
        predictions = model.transform(self.frame).select("row", "prediction").toPandas()
        return predictions.sort_values("row")["prediction"].to_numpy()

    def lost_groups(self, centers: Any) -> str:
        """Names a fault where well separated groups do not get a centre each."""
        if self.shape.kind != "separated":
            return ""
        means = np.array([self.rows[self.groups == group].mean(axis=0) for group in np.unique(self.groups)])
        lost = len(means) - len(set(pairwise_distances_argmin(np.array(centers), means)))
        return f"{lost} true clusters not found" if lost else ""

    @cached_property
    def files(self) -> str:
        """A folder of Parquet files, of equal size for each core."""
        folder = self.enter_context(tempfile.TemporaryDirectory(dir=self.settings.folder))
        cores = os.cpu_count() or 1
        files = cores * math.ceil(8 * self.rows.size / cores / _FILE_BYTES)
        for number, part in enumerate(np.array_split(np.arange(self.shape.rows), files)):
            table = pa.table({"row": part, "features": _vectors(self.rows[part])})
            pq.write_table(table, f"{folder}/{number}.parquet", use_dictionary=False)
        return folder

    @cached_property
    def stored(self) -> DataFrame:
        assert self.spark
        schema = StructType().add("row", "long").add("features", VectorUDT())
        return self.spark.read.schema(schema).parquet(self.files)

    @cached_property
    def frame(self) -> DataFrame:
        # Spark would also serve `stored` from this cache if both had the same plan.
        return self.enter_context(cached(self.stored.select("features", "row")))

    def floor(self, from_files: bool) -> float:
        """The time of one read into Python, which any engine written in Python must spend."""

        def drain(batches: Any) -> Any:
            yield pa.record_batch([[sum(batch.num_rows for batch in batches)]], ["rows"])

        if from_files not in self._floors:
            vector = F.unwrap_udt(F.col("features"))
            parts = ("indices", "values") if sparse.issparse(self.rows) else ("values",)
            values = (self.stored if from_files else self.frame).select(
                *(vector[part].alias(part) for part in parts)
            )
            read = timed("floor", lambda: values.mapInArrow(drain, "rows long").collect(), self.settings)
            self._floors[from_files] = read.seconds
        return self._floors[from_files]


@contextmanager
def cached(frame: DataFrame) -> Iterator[DataFrame]:
    try:
        frame.cache().count()
        yield frame
    finally:
        frame.unpersist(blocking=True)


def _vectors(rows: Any) -> pa.StructArray:
    """The struct in which Spark stores a vector."""
    count, width = rows.shape
    if sparse.issparse(rows):
        rows = rows.sorted_indices()
        kind, size = np.zeros(count, np.int8), np.full(count, width, np.int32)
        indices, values = (pa.ListArray.from_arrays(rows.indptr, part) for part in (rows.indices, rows.data))
    else:
        kind, size = np.ones(count, np.int8), pa.nulls(count, pa.int32())
        indices = pa.nulls(count, pa.list_(pa.int32()))
        values = pa.ListArray.from_arrays(np.arange(count + 1, dtype=np.int32) * width, rows.ravel())
    return pa.StructArray.from_arrays([kind, size, indices, values], ["type", "size", "indices", "values"])
