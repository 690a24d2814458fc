"""Turns Arrow columns into blocks. Workers import this, so it needs no Spark session."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import scipy

from kmeans_spark.core.block import Block, Matrix, as_rows, block_values
from kmeans_spark.core.screening import Screen
from kmeans_spark.errors import InputError
from kmeans_spark.spark.unpacking import unpack


class Cells(NamedTuple):
    """A feature column. `values` and the sparse rows' `indices` lie end to end; a dense row's size is -1."""

    values: np.ndarray
    lengths: np.ndarray
    indices: np.ndarray
    sizes: np.ndarray


@dataclass(frozen=True)
class Layout:
    """The columns that travel: the features, a weight, labels.

    Features are one binary column if packed. Else they are `values`, and for vectors `indices` and `size`.
    A null row has no values, and becomes a row of NaN.
    """

    screen: Screen
    vectors: bool
    dtype: type
    labels: tuple[str, ...] = ()
    width: int = 0

    def blocks(self, batches: Iterable[pa.RecordBatch]) -> Iterator[Block]:
        """Screened blocks of a useful size."""
        waiting: list[Block] = []
        size = block_values(self.width)
        for batch in batches:
            # Pieces of a large batch stay in the processor's cache from unpacking to summing.
            step = max(1, batch.num_rows // (1 + batch.nbytes // (16 * size)))
            for start in range(0, batch.num_rows, step):
                waiting.append(self.block(batch.slice(start, step).columns))
                if 2 * sum(block.stored_values + len(block) for block in waiting) >= size:
                    yield self.screen(Block.concat(waiting))
                    waiting = []
        if waiting:
            yield self.screen(Block.concat(waiting))

    def block(self, columns: Sequence[pa.Array]) -> Block:
        """Not yet screened."""
        first, *rest = columns
        if pa.types.is_binary(first.type) or pa.types.is_large_binary(first.type):
            cells = Cells(*unpack(first, self.vectors, self.dtype))
        else:
            indices = _numbers(rest.pop(0).flatten()) if self.vectors else np.empty(0, np.int32)
            sizes = _numbers(rest.pop(0)) if self.vectors else np.full(len(first), -1)
            cells = Cells(_numbers(first.flatten()), _numbers(first.value_lengths()), indices, sizes)
        weights = _numbers(rest.pop(0)) if self.screen.weight else None
        labels = []
        for name, column in zip(self.labels, rest, strict=False):
            if column.null_count:
                raise InputError(f"Column {name!r} holds a null.")
            labels.append(_numbers(column))
        return Block(self._rows(cells), weights, np.column_stack(labels) if labels else None)

    def _rows(self, cells: Cells) -> Matrix:
        (values, lengths, indices, sizes), width = cells, self.width
        widths = np.maximum(lengths, sizes)
        present = widths > 0
        if (wrong := present & (widths != width)).any():
            self.screen.check_width(int(widths[wrong][0]), width)
        if len(values) == len(widths) * width:
            return values.reshape(-1, width)
        starts = np.concatenate([[0], np.cumsum(lengths)])
        if len(indices) < len(values):  # dense rows among them
            indices = np.arange(len(values)) - np.repeat(starts[:-1], lengths)
            indices[np.repeat(sizes >= 0, lengths)] = cells.indices
        rows = scipy.sparse.csr_matrix((values, indices, starts), shape=(len(widths), width))
        if not present.all():
            nulls = np.flatnonzero(~present)
            rows = rows + scipy.sparse.csr_matrix(
                (np.full(len(nulls), np.nan), (nulls, 0 * nulls)), rows.shape
            )
        return as_rows(rows)


def _numbers(column: pa.Array) -> np.ndarray:
    """Without a copy, unless there are nulls: they become NaN."""
    return column.to_numpy(zero_copy_only=False)
