"""Samples by each row's key, so that the order of the rows and how they are divided do not matter."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa

from kmeans_spark.features import keys
from kmeans_spark.features.keys import KEY
from kmeans_spark.features.table.encoding import level_key
from kmeans_spark.io.read.cells import array_of, distinct_cells, is_text
from kmeans_spark.spark.rows import Gathered, Rows

Keys = Callable[[pa.Table], np.ndarray]

DRIVER_KEYS = 1 << 24  # up to this many are compared on the driver, which spares a shuffle
_HARMLESS_COPIES = 100  # of a row: a sample that takes or drops this many together is none the worse
_COPIES = "__copies"


def content_keys(columns: Sequence[str], table: pa.Table) -> np.ndarray:
    """For rows with no id. All ways to type a level give one key."""

    def words(cells: pa.Array) -> np.ndarray:
        if not is_text(cells):
            return (np.nan_to_num(np.asarray(cells), nan=np.inf) + 0.0).view(np.uint64)
        distinct, places = distinct_cells(cells)
        return keys.text_keys(
            pa.array([level_key(text or "") for text in distinct.to_pylist()], pa.string())
        )[places]

    return keys.combined(words(array_of(table, name)) for name in sorted(columns))


@dataclass(frozen=True)
class Sampler:
    """`common` are the keys that very many rows share, in order, and `copies` how many do."""

    rows: Rows
    key: Keys
    columns: Sequence[str]
    common: np.ndarray
    copies: np.ndarray

    def draw(self, seed: int, share: float) -> pa.Table:
        drawn = self.rows.total(partial(_drawn, self.key, self.columns, self.common, seed, share))
        return _sample(drawn.parts, self.common, self.copies, seed, share)


def first_sample(
    rows: Rows, count: int, key: Keys, columns: Sequence[str], seed: int, share: float, least_copies: int
) -> tuple[Sampler, pa.Table, np.ndarray]:
    """A sampler, its draw of this share, and the keys that `least_copies` rows or more have."""
    none = np.empty(0, np.uint64)
    is_few = count <= DRIVER_KEYS

    def look(table: pa.Table) -> list[Gathered]:
        found = key(table)
        return [
            _drawn(lambda _: found, columns, none, seed, share, table),
            Gathered.of(found if is_few else none),
        ]

    drawn, seen = rows.total(look)
    if is_few:
        found = Gathered.of(_repeated(least_copies, np.concatenate(seen.parts)))
    else:
        grouped = rows.map(lambda table: pa.table({KEY: key(table)})).grouped(_stored_keys)
        found = grouped.fold(
            lambda table: Gathered.of(_repeated(least_copies, _stored_keys(table)))
        ) or Gathered([])
    repeated, copies = (np.concatenate(part) for part in zip(*found.parts, strict=True))
    order = np.argsort(repeated)
    order = order[copies[order] > _HARMLESS_COPIES]
    sampler = Sampler(rows, key, columns, repeated[order], copies[order])
    is_whole = not len(order) or share >= 1
    return (
        sampler,
        _sample(drawn.parts, none, none, seed, share) if is_whole else sampler.draw(seed, share),
        repeated,
    )


def _stored_keys(table: pa.Table) -> np.ndarray:
    return np.asarray(array_of(table, KEY))


def _repeated(least: int, found: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    distinct, copies = np.unique(found, return_counts=True)
    return distinct[copies >= least], copies[copies >= least]


def _drawn(
    key: Keys, columns: Sequence[str], common: np.ndarray, seed: int, share: float, table: pa.Table
) -> Gathered:
    """One row for each key that is drawn, with its number of copies."""
    found = key(table)
    chosen = np.flatnonzero((keys.ranks(found, seed) < share) | np.isin(found, common))
    distinct, first, copies = np.unique(found[chosen], return_index=True, return_counts=True)
    rows = table.select(columns).take(chosen[first])
    return Gathered.of(rows.append_column(KEY, pa.array(distinct)).append_column(_COPIES, pa.array(copies)))


def _sample(
    parts: list[pa.Table], common: np.ndarray, copies: np.ndarray, seed: int, share: float
) -> pa.Table:
    """In an order that the seed sets, so that its first rows are a random sample too."""
    table = pa.concat_tables(parts).combine_chunks()
    distinct, first, places = np.unique(_stored_keys(table), return_index=True, return_inverse=True)
    counts = np.bincount(places, np.asarray(table[_COPIES]), len(distinct)).astype(np.int64)
    counts[np.searchsorted(distinct, common)] = np.floor(copies * min(share, 1) + keys.ranks(common, seed))
    rows = np.repeat(first, counts)
    copy = np.arange(len(rows)) - np.repeat(np.cumsum(counts) - counts, counts)
    order = np.argsort(keys.ranks(np.repeat(distinct, counts) + copy.astype(np.uint64), seed), kind="stable")
    return table.drop_columns([KEY, _COPIES]).take(rows[order])
