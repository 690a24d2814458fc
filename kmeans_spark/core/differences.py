"""Distances summed column by column, where a matrix product does not apply or would lose digits."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from kmeans_spark.core.block import Matrix, squared_lengths
from kmeans_spark.core.kernels.compiling import kernel
from kmeans_spark.core.kernels.nearest import TIE
from kmeans_spark.core.kernels.row_operations import distance, kernel_rows, read_only
from kmeans_spark.core.kernels.threads import over_ranges

TABLE_CELLS = 1_000_000  # distances held at a time: 8 MB
_TILE = 128  # tuned: rows that one loop runs across


def distances_to(rows: Matrix, centers: np.ndarray, labels: np.ndarray, squared: bool = False) -> np.ndarray:
    """The Manhattan or squared distance from each row to the centre that its label names."""
    view, found = kernel_rows(rows), np.empty(len(labels))
    norms = squared_lengths(centers) if squared else np.abs(centers).sum(axis=1, dtype=np.float64)
    targets = read_only(np.asarray(centers, np.float64)), norms, read_only(np.asarray(labels, np.int32))
    work = 16 * rows.size / max(len(labels), 1)
    over_ranges(lambda *ends: _distances_to(view, *ends, *targets, squared, found), len(labels), work)
    return found


def difference_table(rows: Matrix, centers: np.ndarray, squared: bool = False) -> np.ndarray:
    """(centres, rows) sums of absolute differences. Dense rows may ask for `squared` ones instead."""
    count = rows.shape[0]
    if not isinstance(rows, np.ndarray):
        return np.array([distances_to(rows, center[None], np.zeros(count, np.int32)) for center in centers])
    table, arrays = np.empty((len(centers), count)), (read_only(rows), read_only(centers))
    over_ranges(
        lambda start, stop: _fill_table(*arrays, start, stop, squared, table), count, 4 * centers.size
    )
    return table


def two_nearest(
    table_of: Callable[[Matrix, np.ndarray], np.ndarray], rows: Matrix, centers: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each row's nearest centre, its distance to it, and its distance to the second nearest."""
    step = max(_TILE, TABLE_CELLS // len(centers))
    starts = range(0, max(rows.shape[0], 1), step)
    parts = [_two_lowest(table_of(rows[start : start + step], centers)) for start in starts]
    labels, lowest, second = map(np.concatenate, zip(*parts, strict=True))
    return labels, lowest, second


@kernel
def _two_lowest(table: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each column of `table`: where its lowest value first is, that value, and the next lowest."""
    count = table.shape[1]
    labels, lowest, second = np.zeros(count, np.int32), np.full(count, np.inf), np.full(count, np.inf)
    for j in range(len(table)):
        for i in range(count):
            value, low = table[j, i], lowest[i]
            second[i] = min(second[i], max(value, low))
            labels[i] = j if value < low * (1 - TIE) else labels[i]
            lowest[i] = min(low, value)
    return labels, lowest, second


@kernel
def _fill_table(
    rows: np.ndarray, centers: np.ndarray, start: int, stop: int, squared: bool, table: np.ndarray
) -> None:
    """Runs across a tile of rows, which vectorises whatever the width is."""
    width = rows.shape[1]
    tile, sums = np.empty((width, _TILE)), np.empty(_TILE)
    for first in range(start, stop, _TILE):
        count = min(_TILE, stop - first)
        for slot in range(count):
            for column in range(width):
                tile[column, slot] = rows[np.uintp(first + slot), column]
        for j in range(len(centers)):
            for slot in range(count):
                sums[slot] = 0.0
            for column in range(width):
                value = centers[j, column]
                if squared:
                    for slot in range(count):
                        sums[slot] += (tile[column, slot] - value) ** 2
                else:
                    for slot in range(count):
                        sums[slot] += abs(tile[column, slot] - value)
            for slot in range(count):
                table[j, np.uintp(first + slot)] = sums[slot]


@kernel
def _distances_to(
    rows: Any,
    start: int,
    stop: int,
    centers: np.ndarray,
    norms: np.ndarray,
    labels: np.ndarray,
    squared: bool,
    out: np.ndarray,
) -> None:
    for i in range(start, stop):
        out[i] = distance(rows, i, centers, labels[i], norms[labels[i]], squared)
