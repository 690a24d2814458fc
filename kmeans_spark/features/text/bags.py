"""Bags of words: what is kept of each text once it is split, so that it is split only once.

In a table a bag is two list columns: the text's distinct words in sorted order, and a count for each. The
words are dictionary encoded, so a pass looks up each word once a table.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from kmeans_spark.features.text.tokens import Tokens

WORDS, COUNTS = "__words", "__counts"
LEAD_WORDS = 50  # about a headline and its first paragraph

_LEAD_BITS = 8  # the lowest bits of a stored count are the lead's
_BYTES_AT_A_TIME = 8_000_000


@dataclass(frozen=True)
class Bags:
    """Text i has the entries from `starts[i]` to `starts[i + 1]`."""

    starts: np.ndarray
    words: pa.DictionaryArray
    stored_counts: np.ndarray

    def __len__(self) -> int:
        return len(self.starts) - 1

    @property
    def counts(self) -> np.ndarray:
        return self.stored_counts >> _LEAD_BITS

    @property
    def lead_counts(self) -> np.ndarray:
        """Among the text's first LEAD_WORDS words."""
        return self.stored_counts & (2**_LEAD_BITS - 1)

    @property
    def lead_twice(self) -> np.ndarray:
        return self.counts + self.lead_counts

    @staticmethod
    def count(tokens: Tokens) -> Bags:
        texts = len(tokens.scripts)
        firsts = np.searchsorted(tokens.text, np.arange(texts, dtype=np.int32)).astype(np.int32)
        is_lead = np.arange(len(tokens.text), dtype=np.int32) - firsts[tokens.text] < LEAD_WORDS
        # One sum gives both counts. Going by way of CSC sorts without comparing.
        ones = is_lead.astype(np.uint32) + 2**_LEAD_BITS
        matrix = sparse.csc_matrix((ones, (tokens.text, tokens.word)), (texts, len(tokens.words))).tocsr()
        words = pa.DictionaryArray.from_arrays(matrix.indices.astype(np.int32), tokens.words, safe=False)
        return Bags(matrix.indptr, words, matrix.data)

    @staticmethod
    def of(table: pa.Table) -> Bags:
        words = pc.list_flatten(table[WORDS])
        if not len(words):
            words = pa.chunked_array([pa.array([], words.type)])
        words = words.chunk(0) if words.num_chunks == 1 else words.unify_dictionaries().combine_chunks()
        starts = np.append(0, np.cumsum(bag_sizes(table)))
        return Bags(starts, words, pc.list_flatten(table[COUNTS]).to_numpy())

    def columns(self) -> dict[str, pa.Array]:
        starts = self.starts.astype(np.int32)
        return {
            WORDS: pa.ListArray.from_arrays(starts, self.words),
            COUNTS: pa.ListArray.from_arrays(starts, self.stored_counts),
        }


def bag_sizes(table: pa.Table) -> np.ndarray:
    return pc.list_value_length(table[COUNTS]).to_numpy()


def compacted(table: pa.Table) -> pa.Table:
    """The same rows with only their own words in the dictionary: a filter keeps those of all rows."""
    bags = Bags.of(table)
    indices = bags.words.indices.to_numpy()
    is_used = np.bincount(indices, minlength=len(bags.words.dictionary)) > 0
    places = np.cumsum(is_used, dtype=np.int32) - 1
    words = pa.DictionaryArray.from_arrays(places[indices], bags.words.dictionary.filter(is_used), safe=False)
    column = Bags(bags.starts, words, bags.stored_counts).columns()[WORDS]
    return table.set_column(table.column_names.index(WORDS), WORDS, column)


def slices(*columns: pa.Array, size: int | None = None) -> Iterator[slice]:
    """Runs of about `size` bytes to split together: a batch counts rows, however long those are."""
    ends = np.cumsum(sum(pc.binary_length(each).fill_null(0).to_numpy() for each in columns), dtype=np.int64)
    cuts = [0, *(np.flatnonzero(np.diff(ends // (size or _BYTES_AT_A_TIME))) + 1).tolist(), len(ends)]
    return (slice(start, stop) for start, stop in pairwise(cuts))
