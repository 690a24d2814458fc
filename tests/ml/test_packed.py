"""Rows sent as Spark's own bytes must be the rows that were put in."""

import numpy as np
import pyarrow as pa
import pytest
from pyspark.ml.linalg import Vectors

from kmeans_spark.core.frontier import Frontier
from kmeans_spark.core.metrics import METRICS
from kmeans_spark.core.screening import Screen
from kmeans_spark.spark.columns import Columns
from kmeans_spark.spark.frames import FrameSource
from kmeans_spark.spark.packed import pack
from kmeans_spark.spark.passes import fold_batches
from kmeans_spark.spark.unpacking import UnknownLayout, unpack

WIDTH = 131  # odd, and past two words of null bits


def received(frame):
    """Unscreened, so that nulls show as NaN."""
    data = FrameSource(frame, Columns(weight="w"), Screen(METRICS["euclidean"], weight="w"))
    layout, packed = data._layout, data._packed
    return fold_batches(
        packed,
        lambda block: Frontier.of(block, np.zeros(len(block)), 1, len(block)),
        1,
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


def words(*numbers):
    return pa.array([np.array(numbers, np.int64).tobytes()])


@pytest.mark.parametrize(
    ("cell", "vectors"),
    [
        (words(2, 7, 7), False),  # no null bits
        (words(2, 0, 7, 7, 7), False),  # a longer header
        (words(-1, 0), False),
        (pa.array([b"12345"]), False),
        (words(6, 1, 0, 0, 24 << 32 | 40, 1, 0, 7), True),  # length and offset swapped
        (words(6, 1, 0, 0, 40 << 32 | 32, 2, 0, 7), True),  # past the cell's end
        (words(12, 1, 40 << 32 | 24, 0, 0, 1, 0, 7), True),  # the fields in another order
        (words(0, 0, 9, 40 << 32 | 8, 48 << 32 | 24, 0, 1, 0, 7), True),  # a value with no index
    ],
)
def test_another_layout_is_never_read(cell, vectors):
    assert unpack(words(6, 1, 0, 0, 40 << 32 | 24, 1, 0, 7), True, np.float64)[1] == [1]
    with pytest.raises(UnknownLayout):
        unpack(cell, vectors, np.float64)


@pytest.mark.parametrize("first_seen", ["driver", "worker"])
def test_a_spark_with_another_layout_sends_lists(spark, monkeypatch, first_seen):
    def other_layout(frame):
        return pack(frame).selectExpr("concat(c0, unhex(repeat('00', 8))) AS c0")

    monkeypatch.setattr("kmeans_spark.spark.frames.pack", other_layout)
    frame = spark.range(10, numPartitions=1).selectExpr("id AS x", "array(id) AS features")
    columns = Columns("features" if first_seen == "driver" else ("x",))
    source = FrameSource(frame, columns, Screen(METRICS["euclidean"]))
    found = source.fold(lambda block: Frontier.of(block, np.zeros(len(block)), 1, len(block)))
    assert found.block.rows.ravel().tolist() == list(range(10))
