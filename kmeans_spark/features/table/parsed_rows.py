"""Customers with their cells parsed, once, and held for the passes of a fit."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from kmeans_spark.core.block import Block
from kmeans_spark.core.dataset import Dataset
from kmeans_spark.core.metrics import METRICS
from kmeans_spark.errors import InputError
from kmeans_spark.features.keys import id_keys
from kmeans_spark.features.row_counts import Reasons, RowCounts
from kmeans_spark.features.table.column_stats import Stats, column_stats
from kmeans_spark.features.table.customers import Customers
from kmeans_spark.features.table.preparation import TablePreparation
from kmeans_spark.features.table.sampling import Sampler, content_keys, first_sample
from kmeans_spark.features.tallies import repeated_id
from kmeans_spark.io.read.cells import REASON, array_of, as_ids, usable
from kmeans_spark.io.read.values import ColumnFormat, parsed
from kmeans_spark.spark.distributed import is_small, open_source
from kmeans_spark.spark.rows import Rows
from kmeans_spark.spark.runtime import Runtime

_SAMPLE_ROWS, _SAMPLE_CELLS = 100_000, 4_000_000


@dataclass(frozen=True)
class ParsedRows:
    """`rows` are the usable ones: `parsed(name)` for each column of `formats`, the id, the label, and
    the computed columns. `with_cells` has all the input's columns too, and reads the input again.
    """

    rows: Rows
    with_cells: Rows
    count: int
    counts: RowCounts
    formats: Mapping[str, ColumnFormat]
    stats: Mapping[str, Stats]

    @staticmethod
    def of(customers: Customers, formats: Mapping[str, ColumnFormat], runtime: Runtime) -> ParsedRows:
        """`formats` is by the names that the model has, which the input may spell in another letter case."""
        table = customers.table
        sources = {
            parsed(name): (table.names.find(name, "--model"), format) for name, format in formats.items()
        }
        kept = [*dict.fromkeys(filter(None, [customers.id, customers.label, *customers.computed])), REASON]
        held, width = table.rows.map(partial(_parsed, sources, kept)), len(sources) + len(kept)
        has_text = any(table.types.field(name).type == pa.string() for name, _ in sources.values())
        is_cheap = table.is_quick_to_read and not has_text and 2 * width > len(table.columns)
        if is_small(table.count, width) or not is_cheap:
            held = runtime.hold(held, table.count, width)
        columns = list(sources)
        seen, stats = held.total(lambda part: [Reasons.of(part), column_stats(usable(part).select(columns))])
        counts = RowCounts(
            seen.counts, table.rows, pa.schema(f for f in table.types if f.name not in customers.derived)
        )
        counts.require_rows()
        with_cells = table.rows.map(usable).map(partial(_parsed, sources, table.columns))
        by_name = dict(zip(formats, stats, strict=True))
        return ParsedRows(
            held.map(usable), with_cells, counts.used, customers.transactions or counts, formats, by_name
        )

    def sampled(self, names: Sequence[str], id: str | None, seed: int) -> SampledRows:
        """Draws a sample of these columns, and refuses an id that several rows have."""
        columns = list(map(parsed, names))
        key = partial(id_keys, id) if id else partial(content_keys, columns)
        size = min(_SAMPLE_ROWS, _SAMPLE_CELLS / len(names))
        share = 1.0 if is_small(self.count, len(names)) else size / self.count
        sampler, sample, repeated = first_sample(
            self.rows, self.count, key, columns, seed, share, 2 if id else 100
        )
        if id and len(repeated):
            _refuse_repeated_ids(self.rows, id, repeated[:1000])
        return SampledRows(self.rows, self.count, sampler, sample, seed)


@dataclass(frozen=True)
class SampledRows:
    """`sample` was drawn with `seed`, and its first rows are a random sample too."""

    rows: Rows
    count: int
    sampler: Sampler
    sample: pa.Table
    seed: int

    def dataset(self, preparation: TablePreparation, metric: str) -> Dataset:
        return open_source(_EncodedSource(self, preparation), METRICS[metric])


class _EncodedSource:
    """Features are worked out in the process that needs them, so they are never stored."""

    def __init__(self, rows: SampledRows, preparation: TablePreparation) -> None:
        self._rows, self._encode = rows, preparation.encode
        self.count, self.width = rows.count, len(preparation.axes)
        self.row_values = float(self.width)

    def fold(self, function: Callable[[Block], Any]) -> Any:
        encode = self._encode
        return self._rows.rows.fold(lambda table: function(Block(encode(table))))

    def draw(self, seed: int, share: float) -> Block:
        rows, size = self._rows, max(1, round(share * self.count))
        is_at_hand = len(rows.sample) == self.count or (seed == rows.seed and size <= 1.02 * len(rows.sample))
        return Block(self._encode(rows.sample[:size] if is_at_hand else rows.sampler.draw(seed, share)))

    def close(self) -> None:
        pass


def _parsed(
    sources: Mapping[str, tuple[str, ColumnFormat]], kept: Sequence[str], table: pa.Table
) -> pa.Table:
    values = {target: format.read(table, name) for target, (name, format) in sources.items()}
    return pa.table({name: table[name] for name in kept} | values)


def _refuse_repeated_ids(rows: Rows, id: str, keys: np.ndarray) -> None:
    """Unless two ids merely share a hash."""
    suspects = rows.map(lambda table: table.select([id]).filter(np.isin(id_keys(id, table), keys))).collect()
    if repeated := repeated_id(as_ids(array_of(pa.concat_tables(suspects), id))):
        raise InputError(
            f"--id: {id} {repeated}, and an id must be unique; if rows are transactions, use --rfm"
        )
