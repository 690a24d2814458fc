"""The texts that a model is learned from, and a sample of them on the driver."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import pyarrow as pa

from kmeans_spark.features.keys import ranks
from kmeans_spark.features.text.articles import CLOSING, OPENING, SCRIPT, TEXT_KEY, VECTOR
from kmeans_spark.features.text.bags import COUNTS, WORDS, bag_sizes, compacted
from kmeans_spark.spark.rows import Rows

SAMPLE_TEXTS = 50_000
SAMPLE_ENTRIES = 2_000_000
COPIES = "__copies"
_SAMPLED = (TEXT_KEY, WORDS, COUNTS, OPENING, CLOSING, VECTOR)


@dataclass(frozen=True)
class Corpus:
    """`rows` are as `articles.split` gives them. They are read several times, so they should be cached."""

    rows: Rows
    seed: int
    census: _Census

    @staticmethod
    def of(rows: Rows, seed: int) -> Corpus:
        census = rows.fold(partial(_Census.of, seed))
        return Corpus(rows, seed, census or _Census(0, 0, 0, np.empty(0), np.empty(0, np.int32), True))

    @property
    def texts(self) -> int:
        return self.census.texts

    @property
    def entries(self) -> int:
        return self.census.entries

    @cached_property
    def sample(self) -> pa.Table:
        """Distinct texts, and the COPIES of each. They are drawn and ordered by their content alone."""
        parts = self.rows.map(partial(_drawn, self.seed, self.census.draws[-1])).collect()
        return _distinct(self.seed, pa.concat_tables(parts).unify_dictionaries().combine_chunks())


@dataclass(frozen=True)
class _Census:
    texts: int
    entries: int
    script: int  # over 0 where most Chinese texts are traditional
    draws: np.ndarray  # the lowest ones, as many as the sample has room for
    sizes: np.ndarray  # the entries of those texts
    is_sampled_whole: bool

    @staticmethod
    def of(seed: int, table: pa.Table) -> _Census:
        sizes = bag_sizes(table)
        script = int(table[SCRIPT].to_numpy().sum())
        return _Census(len(table), int(sizes.sum()), script, draws_of(table, seed), sizes, True)._trimmed()

    def merge(self, other: _Census) -> _Census:
        return _Census(
            self.texts + other.texts,
            self.entries + other.entries,
            self.script + other.script,
            np.append(self.draws, other.draws),
            np.append(self.sizes, other.sizes),
            self.is_sampled_whole and other.is_sampled_whole,
        )._trimmed()

    def _trimmed(self) -> _Census:
        """Keeps the text that fills the sample too, so that no later one can take its place in a merge."""
        draws, first = np.unique(self.draws, return_index=True)
        room = min(SAMPLE_TEXTS, 1 + int(np.searchsorted(np.cumsum(self.sizes[first]), SAMPLE_ENTRIES)))
        is_whole = self.is_sampled_whole and len(draws) <= room
        return _Census(
            self.texts, self.entries, self.script, draws[:room], self.sizes[first[:room]], is_whole
        )


def draws_of(table: pa.Table, seed: int) -> np.ndarray:
    """A number from 0 to 1 for each text, the same wherever the text lies."""
    return ranks(table[TEXT_KEY].to_numpy().view(np.uint64), seed)


def _drawn(seed: int, last: float, table: pa.Table) -> pa.Table:
    table = table.select([name for name in _SAMPLED if name in table.column_names])
    table = table.filter(draws_of(table, seed) <= last)
    table = table.append_column(COPIES, pa.array(np.ones(len(table))))
    return compacted(_distinct(seed, table)) if len(table) else table


def _distinct(seed: int, table: pa.Table) -> pa.Table:
    _, first, same = np.unique(draws_of(table, seed), return_index=True, return_inverse=True)
    copies = np.bincount(same, table[COPIES].to_numpy())
    return table.drop_columns(COPIES).take(first).append_column(COPIES, pa.array(copies))
