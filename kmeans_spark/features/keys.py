"""A row's key: a hash of its id or its values, the same wherever the row lies in the input."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np
import pyarrow as pa

from kmeans_spark.io.read.cells import array_of, as_ids, content_of, offsets_of

KEY = "__key"
_GOLDEN = 0x9E3779B97F4A7C15


def mixed(words: np.ndarray) -> np.ndarray:
    """The finaliser of SplitMix64 (Steele, Lea and Flood, 2014)."""
    words = words + np.uint64(_GOLDEN)
    words = (words ^ (words >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    words = (words ^ (words >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return words ^ (words >> np.uint64(31))


def text_keys(cells: pa.Array) -> np.ndarray:
    """Each byte times a random word for its position, summed."""
    offsets = offsets_of(cells) - offsets_of(cells)[0]
    lengths = np.diff(offsets)
    positions = np.arange(offsets[-1], dtype=np.int32) - np.repeat(offsets[:-1], lengths)
    factors = mixed(np.arange(lengths.max(initial=0), dtype=np.uint64))
    sums = np.concatenate([np.zeros(1, np.uint64), np.cumsum(factors[positions] * content_of(cells))])
    return mixed(sums[offsets[1:]] - sums[offsets[:-1]])


def id_keys(name: str, table: pa.Table) -> np.ndarray:
    return text_keys(as_ids(array_of(table, name)))


def combined(keys: Iterable[np.ndarray]) -> np.ndarray:
    first, *rest = keys
    for each in rest:
        first = mixed(first) + each
    return mixed(first)


def ranks(keys: np.ndarray, seed: int) -> np.ndarray:
    """A number from 0 to 1 for each key. Those under a share are a random sample of that share."""
    return (mixed(keys ^ mixed(np.array([seed % 2**64], np.uint64))) >> np.uint64(11)) / 2.0**53
