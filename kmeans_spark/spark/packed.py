"""Sends vectors and arrays to Python as the bytes that Spark holds them in.

Spark writes an array to Arrow one value at a time, and a binary cell with one copy. In an UnsafeRow both
are an offset and a length, so the same rows under a schema that says "binary" cross about twice as fast.

The layouts are those documented in Spark's UnsafeRow and UnsafeArrayData, in 8-byte words:

    struct  null bits, then a word for each field: its value, or (offset in bytes << 32 | length)
    array   the count, a null bit for each item, then the items
"""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from kmeans_spark.core.kernels.compiling import kernel
from kmeans_spark.core.kernels.row_operations import read_only

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

# The words of a vector's struct. An array column is its own array.
_ITSELF, _KIND, _SIZE, _INDICES, _VALUES = range(5)


def pack(frame: DataFrame) -> DataFrame:
    """The frame with its first column as bytes. Runs any shuffle that the frame needs."""
    from pyspark.sql.types import BinaryType, StructField, StructType

    first, *others = frame.schema.fields
    schema = StructType([StructField(first.name, BinaryType()), *others])
    session = frame.sparkSession._jsparkSession
    rows = frame._jdf.queryExecution().toRdd()
    packed = session.internalCreateDataFrame(rows, session.parseDataType(schema.json()), False)
    return type(frame)(packed, frame.sparkSession)


def count_rows(frame: DataFrame) -> tuple[int, int]:
    """The rows and partitions, in a third of the time that a query takes over its shuffle."""
    rows = frame.select()._jdf.queryExecution().toRdd()
    return rows.count(), rows.getNumPartitions()


def unpack(column: pa.Array, vectors: bool, dtype: type) -> tuple[np.ndarray, ...]:
    """The fields of `arrow.Cells`."""
    _, offsets, content = column.buffers()
    bounds = np.frombuffer(offsets, np.int64 if pa.types.is_large_binary(column.type) else np.int32)
    bounds = bounds[column.offset :][: len(column) + 1].astype(np.int64) // 8
    words = read_only(np.frombuffer(content or b"", np.int64, bounds[-1]))
    sizes, indices = np.full(len(column), -1), np.empty(0, np.int32)
    if vectors and _sparse_sizes(words, bounds, sizes):
        indices = _arrays(words, words.view(np.int32), bounds, _INDICES, np.int32(0))[0]
    values, lengths = _arrays(
        words, words.view(dtype), bounds, _VALUES if vectors else _ITSELF, dtype(np.nan)
    )
    return values, lengths, indices, sizes


@kernel
def _sparse_sizes(words: np.ndarray, bounds: np.ndarray, sizes: np.ndarray) -> bool:
    found = False
    for row in range(len(sizes)):
        if bounds[row] < bounds[row + 1] and words[bounds[row] + _KIND] & 0xFF == 0:
            sizes[row], found = words[bounds[row] + _SIZE] & 0x7FFFFFFF, True
    return found


@kernel
def _arrays(
    words: np.ndarray, items: np.ndarray, bounds: np.ndarray, field: int, null: float
) -> tuple[np.ndarray, np.ndarray]:
    """The items of each row's array, end to end, and how many each has. `items` views `words`."""
    per_word = 8 // items.itemsize
    lengths = np.zeros(len(bounds) - 1, np.int64)
    found = np.empty((bounds[-1] - bounds[0]) * per_word, items.dtype)
    count = np.int64(0)
    for row in range(len(lengths)):
        start = bounds[row]
        if start == bounds[row + 1] or (field != _ITSELF and words[start] >> (field - 1) & 1):
            continue
        if field != _ITSELF:
            start += words[start + field] >> 35
        length = words[start]
        lengths[row] = length
        null_words = (length + 63) // 64
        first = (start + 1 + null_words) * per_word
        for at in range(length):
            found[np.uintp(count + at)] = items[np.uintp(first + at)]
        for word in range(null_words):
            bits = words[start + 1 + word]
            if bits:
                for at in range(64 * word, min(64 * word + 64, length)):
                    if bits >> (at % 64) & 1:
                        found[count + at] = null
        count += length
    return found[: lengths.sum()], lengths
