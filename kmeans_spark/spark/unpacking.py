"""Reads the cells that `spark.packed` sends.

The layouts are those documented in Spark's UnsafeRow and UnsafeArrayData, in 8-byte words:

    struct  null bits, then a word for each field: its value, or (offset in bytes << 32 | length)
    array   the count, a null bit for each item, then the items

Every cell is checked: its counts and offsets must account for exactly the bytes that it has.
"""

from __future__ import annotations

import numpy as np
import pyarrow as pa

from kmeans_spark.core.kernels.compiling import kernel
from kmeans_spark.core.kernels.row_operations import read_only
from kmeans_spark.errors import InputError

# The words of a vector's struct. An array column is its own array.
_ITSELF, _KIND, _SIZE, _INDICES, _VALUES, _HEADER = range(6)
# The null bits of each kind of vector: a dense one has no size and no indices.
_SPARSE_NULLS, _DENSE_NULLS = 0, 0b0110


class UnknownLayout(InputError):
    """This Spark holds its rows in another way."""


def unpack(column: pa.Array, vectors: bool, dtype: type) -> tuple[np.ndarray, ...]:
    """The fields of `arrow.Cells`."""
    _, offsets, content = column.buffers()
    bounds = np.frombuffer(offsets, np.int64 if pa.types.is_large_binary(column.type) else np.int32)
    bounds = bounds[column.offset :][: len(column) + 1].astype(np.int64)
    if np.bitwise_or.reduce(bounds) % 8:
        raise UnknownLayout
    bounds //= 8
    words = read_only(np.frombuffer(content or b"", np.int64, bounds[-1]))
    sizes, indices = np.full(len(column), -1), np.empty(0, np.int32)
    has_sparse = vectors and _sparse_sizes(words, bounds, sizes)
    field = _VALUES if vectors else _ITSELF
    values, lengths = _arrays(words, words.view(dtype), bounds, field, dtype(np.nan))
    if has_sparse:
        indices, counts = _arrays(words, words.view(np.int32), bounds, _INDICES, np.int32(0))
        if (counts != np.where(sizes < 0, 0, lengths)).any():
            raise UnknownLayout
    return values, lengths, indices, sizes


@kernel
def _sparse_sizes(words: np.ndarray, bounds: np.ndarray, sizes: np.ndarray) -> bool:
    found = False
    for row in range(len(sizes)):
        start = bounds[row]
        if start == bounds[row + 1]:
            continue
        if bounds[row + 1] - start < _HEADER:
            raise UnknownLayout
        kind = words[start + _KIND] & 0xFF
        if kind == 0 and words[start] == _SPARSE_NULLS:
            sizes[row], found = words[start + _SIZE] & 0x7FFFFFFF, True
        elif kind != 1 or words[start] != _DENSE_NULLS:
            raise UnknownLayout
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
        start, stop = bounds[row], bounds[row + 1]
        if start == stop or (field != _ITSELF and words[start] >> (field - 1) & 1):
            continue
        if field != _ITSELF:
            offset, size = words[start + field] >> 35, (words[start + field] & 0xFFFFFFFF) >> 3
            if offset < _HEADER or size < 1 or start + offset + size > stop:
                raise UnknownLayout
            start, stop = start + offset, start + offset + size
        length = words[start]
        null_words = (length + 63) >> 6
        item_words = length if per_word == 1 else (length + 1) >> 1
        if length >> 31 or start + 1 + null_words + item_words != stop:
            raise UnknownLayout
        lengths[row] = length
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
    return found[:count], lengths
