"""Rows sent as Spark's own bytes must be the rows that were put in."""

import numpy as np
import pytest
from pyspark.ml.linalg import Vectors

from kmeans_spark.core.frontier import Frontier
from kmeans_spark.core.metrics import METRICS
from kmeans_spark.core.screening import Screen
from kmeans_spark.spark.columns import Columns
from kmeans_spark.spark.frames import FrameSource
from kmeans_spark.spark.passes import fold_batches

WIDTH = 131  # odd, and past two words of null bits


def received(frame):
    """Unscreened, so that nulls show as NaN."""
    data = FrameSource(frame, Columns(weight="w"), Screen(METRICS["euclidean"], weight="w"))
    layout, (packed, partitions) = data._layout, data._all_rows
    return fold_batches(
        packed,
        lambda block: Frontier.of(block, np.zeros(len(block)), 1, len(block)),
        partitions,
        lambda batches: [layout.block(batch.columns) for batch in batches],
    ).block


def test_dense_sparse_empty_and_null_vectors(spark):
    rows = np.random.default_rng(0).normal(size=(6, WIDTH))
    rows[1, 3:], rows[2, :-1], rows[3] = 0, 0, 0
    vectors = [Vectors.dense(row) for row in rows]
    for i in (1, 2, 3):
        vectors[i] = Vectors.sparse(WIDTH, np.flatnonzero(rows[i]), rows[i][rows[i] != 0])
    vectors[4], rows[4] = None, [np.nan] + [0] * (WIDTH - 1)
    frame = spark.createDataFrame(list(zip(vectors, range(6), strict=True)), ["features", "w"])
    block = received(frame.coalesce(1))
    np.testing.assert_array_equal(block.dense(), rows)
    assert block.weights.tolist() == list(range(6))


@pytest.mark.parametrize("kind", ["double", "float", "int"])
def test_arrays_with_null_items(spark, kind):
    rows = np.arange(3.0 * WIDTH).reshape(3, WIDTH)
    rows[0, 63] = rows[1, 64] = rows[2, 0] = rows[2, -1] = np.nan
    cells = [([None if np.isnan(value) else int(value) for value in row], 1) for row in rows]
    frame = spark.createDataFrame(cells, "features array<int>, w int").coalesce(1)
    block = received(frame.selectExpr(f"cast(features as array<{kind}>) as features", "w"))
    np.testing.assert_array_equal(block.dense(), rows)
