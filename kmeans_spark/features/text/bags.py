"""Bags of words: what is kept of each text once it is split, so that it is split only once.

A bag is two binary values, which Spark caches and hands over far faster than arrays of strings: the text's
distinct words in sorted order, and a count for each.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from scipy import sparse

from kmeans_spark.features.text.tokens import Tokenizer, Tokens, split_lines
from kmeans_spark.spark.udf import arrow_column

LEAD_WORDS = 50  # about a headline and its first paragraph

_SCHEMA = "words binary, counts binary"
_SEPARATOR = b"\n"
_COUNTS = np.dtype([("all", "<u4"), ("lead", "u1")])
_BYTES_AT_A_TIME = 8_000_000  # Spark's batches count rows, however long those are


@dataclass(frozen=True)
class Bags:
    """Text i has the entries from `starts[i]` to `starts[i + 1]`."""

    starts: np.ndarray
    words: pa.DictionaryArray
    counts: np.ndarray
    lead_counts: np.ndarray  # among the text's first LEAD_WORDS words

    def __len__(self) -> int:
        return len(self.starts) - 1

    @staticmethod
    def unpack(words: pa.Array, counts: pa.Array) -> Bags:
        sizes = pc.binary_length(counts).to_numpy() // _COUNTS.itemsize
        entries = np.frombuffer(b"".join(counts.to_pylist()), _COUNTS)
        flat = split_lines(_SEPARATOR.join([*words.filter(sizes > 0).to_pylist(), b""]))
        return Bags(np.append(0, np.cumsum(sizes)), flat, entries["all"], entries["lead"])

    @staticmethod
    def of_series(words: Iterable[bytes], counts: Iterable[bytes]) -> Bags:
        return Bags.unpack(pa.array(words, pa.binary()), pa.array(counts, pa.binary()))

    @staticmethod
    def of(rows: pa.RecordBatch | pa.Table) -> Bags:
        """From rows that have the fields of a bag as columns."""
        words, counts = (pa.chunked_array(rows[name]).combine_chunks() for name in ("words", "counts"))
        return Bags.unpack(words, counts)


@dataclass(frozen=True)
class Corpus:
    """`bags` has the fields of a bag as columns. It is read several times, so it should be cached."""

    bags: DataFrame
    texts: int
    entries: int
    distinct_texts: int
    distinct_entries: int
    partitions: int

    @staticmethod
    def of(bags: DataFrame) -> Corpus:
        entries = (F.length("counts") / _COUNTS.itemsize).cast("long").alias("entries")
        bag, task = F.xxhash64("words", "counts").alias("bag"), F.spark_partition_id().alias("task")
        copies = bags.select(bag, entries, task).groupBy("bag", "entries")
        totals = copies.agg(F.count("*").alias("copies"), F.max("task").alias("task")).selectExpr(
            "sum(copies)", "sum(copies * entries)", "count(*)", "sum(entries)", "max(task) + 1"
        )
        return Corpus(bags, *(total or 0 for total in totals.collect()[0]))


def bag_of(text: Column, tokenizer: Tokenizer) -> Column:
    def pack(texts: pa.Array) -> pa.Array:
        return pack_bags(texts.cast(pa.large_string()), tokenizer).to_struct_array().combine_chunks()

    return arrow_column(pack, _SCHEMA, text)


def is_empty(bag: Column) -> Column:
    return F.length(bag["counts"]) == 0


def pack_bags(texts: pa.Array, tokenizer: Tokenizer) -> pa.Table:
    ends = np.cumsum(pc.binary_length(texts).fill_null(0).to_numpy())
    cuts = [0, *(np.flatnonzero(np.diff(ends // _BYTES_AT_A_TIME)) + 1), len(texts)]
    parts = (texts[start:stop] for start, stop in pairwise(cuts))
    return pa.concat_tables(_packed(tokenizer.tokens(part), len(part)) for part in parts)


def _packed(tokens: Tokens, texts: int) -> pa.Table:
    position = np.arange(len(tokens.text)) - np.searchsorted(tokens.text, np.arange(texts))[tokens.text]
    # One sum gives both counts, the lead's in the lowest byte. Going by way of CSC sorts without comparing.
    ones = 256 + (position < LEAD_WORDS).astype(np.int64)
    matrix = sparse.csc_matrix((ones, (tokens.text, tokens.word)), (texts, len(tokens.words))).tocsr()
    entries = np.empty(matrix.nnz, _COUNTS)
    entries["all"], entries["lead"] = np.divmod(matrix.data, 256)
    starts = matrix.indptr.astype(np.int32)
    words = pa.ListArray.from_arrays(starts, tokens.words.take(matrix.indices).view(pa.binary()))
    buffers = [None, pa.py_buffer(starts * _COUNTS.itemsize), pa.py_buffer(entries.tobytes())]
    counts = pa.Array.from_buffers(pa.binary(), texts, buffers)
    return pa.table({"words": pc.binary_join(words, _SEPARATOR), "counts": counts})
