"""Finds near copies of articles without comparing all pairs. An article and its near copies are a story.

1. Signatures are cut into bands. Texts with an equal band meet in a bucket (locality-sensitive hashing).
2. A text is paired only with the first text of each of its buckets, and keeps its likeliest few pairs. So the
   work is linear, however many copies a story has.
3. The two signatures of a pair are compared. The pairs that pass reach the driver, which joins them up.
"""

from __future__ import annotations

import sys
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa
from scipy import sparse

from kmeans_spark.features.keys import mixed
from kmeans_spark.features.text.articles import SIGNATURE, TEXT_KEY, signatures_of
from kmeans_spark.features.text.minhash import EMPTY, overlap
from kmeans_spark.spark.rows import Rows, Tables

ROW = "__row"  # tells apart rows that have the same text

_PAIRS_A_TEXT = 3
_OF_SHORTER, _OF_BOTH = 0.7, 0.45  # the shares of shingles that near copies have in common
_FEWEST_SHARED = 8  # two headlines that differ in one name share fewer
_BUCKET, _OTHER, _OTHER_SIGNATURE = "bucket", "other", "other signature"


@dataclass(frozen=True)
class Stories:
    """Lists only the texts of stories that have several rows. A story goes by the least of its keys."""

    keys: np.ndarray  # sorted
    stories: np.ndarray
    rows: np.ndarray  # how many have each text
    first_rows: np.ndarray  # the least ROW among those

    @property
    def duplicates(self) -> int:
        """Rows that repeat another's text exactly."""
        return int(self.rows.sum()) - len(self.keys)

    @property
    def copies(self) -> int:
        """Rows beyond one a story."""
        return int(self.rows.sum()) - int(np.sum(self.keys == self.stories))

    def largest(self, count: int) -> dict[int, int]:
        """Stories, to their rows."""
        stories, story = np.unique(self.stories, return_inverse=True)
        sizes = np.bincount(story, self.rows).astype(np.int64)
        return {int(stories[i]): int(sizes[i]) for i in np.argsort(-sizes, kind="stable")[:count]}

    def of(self, table: pa.Table) -> np.ndarray:
        keys = table[TEXT_KEY].to_numpy()
        listed, places = self._find(keys)
        stories = keys.copy()
        stories[listed] = self.stories[places]
        return stories

    def stands_for_story(self, table: pa.Table) -> np.ndarray:
        """True for one row of each story."""
        listed, places = self._find(table[TEXT_KEY].to_numpy())
        chosen = np.ones(len(table), bool)
        is_first = (self.rows[places] == 1) | (table[ROW].to_numpy()[listed] == self.first_rows[places])
        chosen[listed] = is_first & (self.keys[places] == self.stories[places])
        return chosen

    def _find(self, keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        places = np.searchsorted(self.keys, keys)
        listed = np.flatnonzero(places < len(self.keys))
        listed = listed[self.keys[places[listed]] == keys[listed]]
        return listed, places[listed]


def numbered(tables: Tables) -> Iterator[pa.Table]:
    """A step that adds ROW."""
    pyspark = sys.modules.get("pyspark")  # a small input never loads it
    context = pyspark and pyspark.TaskContext.get()
    start = context.partitionId() << 36 if context else 0
    for table in tables:
        yield table.append_column(ROW, pa.array(np.arange(start, start + len(table))))
        start += len(table)


def find_stories(rows: Rows) -> Stories:
    """`rows` have TEXT_KEY, SIGNATURE and ROW, and are read three times."""
    from scipy.sparse.csgraph import connected_components

    by_text = partial(_hashes, TEXT_KEY)
    pairs = rows.map(_bands).grouped(partial(_hashes, _BUCKET)).map(_bucket_pairs)
    halves = pairs.grouped(by_text, rows).map(_likeliest_pairs)
    # `rows` come first, so that their tasks keep the numbers that ROW was made from.
    found = rows.grouped(by_text, halves).map(_confirmed).collect()
    if not found:
        return Stories(*[np.empty(0, np.int64)] * 4)
    keys, others, counts, first_rows = (column.to_numpy() for column in pa.concat_tables(found).columns)
    texts, (text, other) = _places(np.stack([keys, others]))
    links = sparse.csr_matrix((np.ones(len(text)), (text, other)), (len(texts), len(texts)))
    components = connected_components(links, directed=False)[1]
    least = texts[np.unique(components, return_index=True)[1]]
    # A text that is only ever the `other` of a pair has one row, or it would be paired with itself.
    rows_of, first_of = np.ones(len(texts), np.int64), np.zeros(len(texts), np.int64)
    rows_of[text], first_of[text] = counts, first_rows
    return Stories(texts, least[components], rows_of, first_of)


def are_near_copies(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    shared, only_first, only_second = overlap(first, second)
    of_shorter = shared + np.minimum(only_first, only_second)
    is_enough = ((shared >= _FEWEST_SHARED) & (shared >= _OF_SHORTER * of_shorter)) | (shared == of_shorter)
    return is_enough & (shared >= _OF_BOTH * (shared + only_first + only_second))


def _hashes(column: str, table: pa.Table) -> np.ndarray:
    return table[column].to_numpy().view(np.uint64)


def _bands(table: pa.Table) -> pa.Table:
    keys, first = np.unique(table[TEXT_KEY].to_numpy(), return_index=True)
    bands = signatures_of(table[SIGNATURE])[first].view(np.uint64)  # four bins each
    buckets = mixed(mixed(bands) + np.arange(bands.shape[1], dtype=np.uint64))
    is_filled = bands != np.full(4, EMPTY, np.uint16).view(np.uint64)
    return pa.table({_BUCKET: buckets[is_filled], TEXT_KEY: np.repeat(keys, is_filled.sum(axis=1))})


def _bucket_pairs(table: pa.Table) -> pa.Table:
    order = np.argsort(table[_BUCKET].to_numpy())
    keys, buckets = table[TEXT_KEY].to_numpy()[order], table[_BUCKET].to_numpy()[order]
    starts = np.flatnonzero(np.append(True, buckets[1:] != buckets[:-1]))
    least = np.repeat(np.minimum.reduceat(keys, starts), np.diff(starts, append=len(keys)))
    return pa.table({TEXT_KEY: keys[least != keys], _OTHER: least[least != keys]})


def _likeliest_pairs(table: pa.Table) -> pa.Table:
    """Those that met in the most buckets. Each takes its signature to where its partner's is."""
    pairs, texts = _pairs_and_texts(table)
    met = pairs.group_by([TEXT_KEY, _OTHER], use_threads=False).aggregate([([], "count_all")])
    keys, others, buckets = (met[name].to_numpy() for name in (TEXT_KEY, _OTHER, "count_all"))
    order = np.lexsort((others, -buckets, keys))
    kept = order[np.arange(len(order)) - np.searchsorted(keys[order], keys[order]) < _PAIRS_A_TEXT]
    signatures = texts[SIGNATURE].take(np.searchsorted(texts[TEXT_KEY].to_numpy(), keys[kept]))
    return pa.table({TEXT_KEY: others[kept], _OTHER: keys[kept], _OTHER_SIGNATURE: signatures})


def _confirmed(table: pa.Table) -> pa.Table:
    """The pairs of near copies, and each repeated text paired with itself."""
    pairs, texts = _pairs_and_texts(table)
    keys, counts, first_rows = (texts[name].to_numpy() for name in (TEXT_KEY, "rows", ROW))
    text, others = np.flatnonzero(counts > 1), keys[counts > 1]
    if len(pairs):
        own = np.searchsorted(keys, pairs[TEXT_KEY].to_numpy())
        is_copy = are_near_copies(
            signatures_of(texts[SIGNATURE])[own], signatures_of(pairs[_OTHER_SIGNATURE])
        )
        text, others = np.append(text, own[is_copy]), np.append(others, pairs[_OTHER].to_numpy()[is_copy])
    return pa.table({TEXT_KEY: keys[text], _OTHER: others, "rows": counts[text], ROW: first_rows[text]})


def _pairs_and_texts(table: pa.Table) -> tuple[pa.Table, pa.Table]:
    """Parts a group's pairs from its rows, and makes of those one for each text, in the order of keys."""
    if _OTHER not in table.column_names:
        table = table.append_column(_OTHER, pa.nulls(len(table), pa.int64()))
    rows = table.select([TEXT_KEY, SIGNATURE, ROW]).filter(table[_OTHER].is_null())
    order = np.lexsort((rows[ROW].to_numpy(), rows[TEXT_KEY].to_numpy()))
    _, first, counts = np.unique(rows[TEXT_KEY].to_numpy()[order], return_index=True, return_counts=True)
    pairs = table.drop_columns([SIGNATURE, ROW]).filter(table[_OTHER].is_valid())
    return pairs, rows.take(order[first]).append_column("rows", pa.array(counts))


def _places(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    distinct, places = np.unique(values.ravel(), return_inverse=True)
    return distinct, places.reshape(values.shape)
