"""The vocabulary, counted in Spark, and sparse TF-IDF over it. The definitions are scikit-learn's."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from kmeans_spark.errors import InputError
from kmeans_spark.features.keys import text_keys
from kmeans_spark.features.text.bags import Bags
from kmeans_spark.spark.rows import Rows, Tables

MOST_WORDS = 1_000_000
_TABLES_AT_A_TIME = 32


@dataclass(frozen=True)
class Limits:
    """An int is a number of texts and a float is a share of them. `max_features` goes by total count."""

    min_df: int | float = 1
    max_df: int | float = 1.0
    max_features: int = 50_000

    def __post_init__(self) -> None:
        if self.max_features > MOST_WORDS:
            raise InputError(f"max-features is at most {MOST_WORDS:,}, not {self.max_features:,}")

    def in_texts(self, texts: int) -> tuple[float, float]:
        least, most = (df if isinstance(df, int) else df * texts for df in (self.min_df, self.max_df))
        if most < least:
            raise InputError(f"max-df allows {most:g} texts, fewer than the {least:g} that min-df asks for")
        return least, most


@dataclass(frozen=True)
class Vocabulary:
    words: pa.Array  # sorted, as in a bag
    frequencies: np.ndarray  # how many texts have each word
    texts: int

    def __len__(self) -> int:
        return len(self.words)

    @property
    def idf(self) -> np.ndarray:
        return inverse_frequency(self.frequencies, self.texts)

    def places(self, words: pa.Array) -> np.ndarray:
        """An unknown word's is one past the last."""
        return pc.index_in(words, self.words).fill_null(len(self)).to_numpy()

    def tfidf(self, bags: Bags) -> sparse.csr_matrix:
        return self.weigh(bags, sublinear(bags.counts), self.idf)

    def weigh(
        self, bags: Bags, counts: np.ndarray, weights: np.ndarray, unknown_weight: float = 0
    ) -> sparse.csr_matrix:
        """Each count times its word's weight. Rows have length 1, or no entry at all.

        Words that the vocabulary lacks count towards that length with `unknown_weight`.
        """
        columns = self.places(bags.words.dictionary).take(bags.words.indices.to_numpy())
        values = np.append(weights, unknown_weight).take(columns)
        values *= counts
        filled = np.flatnonzero(np.diff(bags.starts))
        lengths = np.sqrt(np.add.reduceat(values * values, bags.starts[filled]))
        values /= np.repeat(np.where(lengths > 0, lengths, 1), np.diff(bags.starts)[filled])
        values[columns == len(self)] = 0
        matrix = sparse.csr_matrix((values, columns, bags.starts.copy()), (len(bags), len(self) + 1))
        matrix.eliminate_zeros()
        return sparse.csr_matrix((matrix.data, matrix.indices, matrix.indptr), (len(bags), len(self)))


def sublinear(counts: np.ndarray) -> np.ndarray:
    return 1 + np.log(counts)


def inverse_frequency(frequencies: np.ndarray, texts: int) -> np.ndarray:
    return 1 + np.log((1 + texts) / (1 + frequencies))


def count_vocabulary(rows: Rows, texts: int, limits: Limits) -> Vocabulary:
    """One pass. Only the words that may be kept reach the driver."""
    least, most = limits.in_texts(texts)
    totals = rows.map_partitions(_word_totals).grouped(
        lambda table: text_keys(table["word"].combine_chunks())
    )
    found = totals.fold(partial(_MostUsed.of, least, most, limits.max_features))
    if not found or not len(found.totals):
        raise InputError(f"no word is in {least:g} to {most:g} texts: lower min-df or raise max-df")
    kept = found.totals.sort_by("word")
    return Vocabulary(kept["word"].combine_chunks(), kept["texts"].to_numpy(), texts)


@dataclass(frozen=True)
class _MostUsed:
    totals: pa.Table
    limit: int

    @staticmethod
    def of(least: float, most: float, limit: int, totals: pa.Table) -> _MostUsed:
        totals = _summed([totals])
        texts = totals["texts"].to_numpy()
        return _MostUsed(totals[:0], limit).merge(
            _MostUsed(totals.filter((least <= texts) & (texts <= most)), limit)
        )

    def merge(self, other: _MostUsed) -> _MostUsed:
        totals = pa.concat_tables([self.totals, other.totals])
        best = pc.sort_indices(totals, [("uses", "descending"), ("word", "ascending")])[: self.limit]
        return _MostUsed(totals.take(best), self.limit)


def _word_totals(tables: Tables) -> Iterator[pa.Table]:
    parts = []
    for bags in map(Bags.of, tables):
        word = bags.words.indices.to_numpy()
        texts, uses = np.bincount(word), np.bincount(word, bags.counts).astype(np.int64)
        used = np.flatnonzero(texts)
        parts.append(
            pa.table({"word": bags.words.dictionary.take(used), "texts": texts[used], "uses": uses[used]})
        )
        if len(parts) == _TABLES_AT_A_TIME:
            yield _summed(parts)
            parts = []
    if parts:
        yield _summed(parts)


def _summed(totals: list[pa.Table]) -> pa.Table:
    by_word = pa.concat_tables(totals).group_by("word", use_threads=False)
    sums = by_word.aggregate([("texts", "sum"), ("uses", "sum")])
    return pa.table({"word": sums["word"], "texts": sums["texts_sum"], "uses": sums["uses_sum"]})
