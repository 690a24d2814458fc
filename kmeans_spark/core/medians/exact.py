"""Exact weighted medians of each column of each cluster, for rows in memory."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from kmeans_spark.core.block import Block
from kmeans_spark.core.kernels.compiling import kernel
from kmeans_spark.core.kernels.row_operations import by_storage, kernel_rows
from kmeans_spark.core.kernels.threads import over_ranges

# Weights within this share of one half split a cluster evenly: the median is then midway, as NumPy's is.
EVEN_SPLIT = 1e-10


class Clusters(NamedTuple):
    """The rows of cluster j are `members[starts[j]:starts[j + 1]]`; `weights` follows `members`.

    A cell is one column of one cluster. Cells are numbered as the values of the centres are.
    """

    members: np.ndarray
    starts: np.ndarray
    weights: np.ndarray
    totals: np.ndarray
    width: int
    largest: int


def by_cluster(block: Block, labels: np.ndarray, k: int, chosen: np.ndarray | bool) -> tuple[Any, Clusters]:
    """What `read_cell` needs to read the rows under the mask `chosen`, less those that weigh nothing."""
    members = np.flatnonzero(chosen & (block.row_weights > 0))
    keys = labels[members].astype(np.min_scalar_type(k))  # NumPy sorts short integers in linear time
    members = members[np.argsort(keys, kind="stable")]
    weights, sizes = block.row_weights[members], np.bincount(keys, minlength=k)
    totals = np.bincount(labels[members], weights, k).astype(np.float64)
    clusters = Clusters(members, np.append(0, sizes.cumsum()), weights, totals, block.width, int(sizes.max()))
    dense = isinstance(block.rows, np.ndarray)
    return kernel_rows(block.rows if dense else block.rows[members].T.tocsr()), clusters


def cluster_medians(block: Block, labels: np.ndarray, centers: np.ndarray, stale: np.ndarray) -> np.ndarray:
    """`centers`, with those under the mask `stale` moved to the medians of their rows, if they have any."""
    source, clusters = by_cluster(block, labels, len(centers), stale[labels])
    medians = centers.copy()
    work = 64 * len(clusters.members) * block.stored_values / len(block) / block.width
    over_ranges(lambda start, stop: _fill_medians(source, clusters, start, stop, medians), block.width, work)
    return medians


def _dense_cell(rows: Any, clusters: Clusters, j: int, column: int, out: np.ndarray) -> int:
    first, count = clusters.starts[j], clusters.starts[j + 1] - clusters.starts[j]
    for slot in range(count):
        at = np.uintp(first + slot)
        out[slot, 0], out[slot, 1] = rows[np.uintp(clusters.members[at]), column], clusters.weights[at]
    return count


def _sparse_cell(rows: Any, clusters: Clusters, j: int, column: int, out: np.ndarray) -> int:
    """`rows` is transposed: it lists, for each column, the places in `members` that store a value."""
    first, last = clusters.starts[j], clusters.starts[j + 1]
    at, stop = rows.starts[column], rows.starts[column + 1]
    beyond = stop
    while at < beyond:
        middle = (at + beyond) // 2
        at, beyond = (middle + 1, beyond) if rows.columns[middle] < first else (at, middle)
    count, unstored = 0, clusters.totals[j]
    while at < stop and rows.columns[at] < last:
        out[count, 0], out[count, 1] = rows.values[at], clusters.weights[rows.columns[at]]
        unstored -= out[count, 1]
        at, count = at + 1, count + 1
    if count < last - first and unstored > 0:
        out[count, 0], out[count, 1] = 0.0, unstored
        count += 1
    return count


# Writes a cell's (value, weight) pairs to `out`, and returns how many. Unstored zeros make one pair.
read_cell = by_storage(_dense_cell, _sparse_cell, fastmath=False)


@kernel
def _fill_medians(source: Any, clusters: Clusters, start: int, stop: int, medians: np.ndarray) -> None:
    pairs = np.empty((clusters.largest + 1, 2))
    for j in range(len(medians)):
        if clusters.totals[j] > 0:
            for column in range(start, stop):
                count = read_cell(source, clusters, j, column, pairs)
                medians[j, column] = _select_median(pairs, count, clusters.totals[j], medians[j, column])


@kernel
def _select_median(pairs: np.ndarray, count: int, total: float, pivot: float) -> float:
    """Quickselect by weight, from a guess. Overwrites `pairs`."""
    wanted, tolerance = total / 2, total * EVEN_SPLIT
    floor, ceiling, state = -np.inf, np.inf, 1  # the nearest values known to lie below and above the pairs
    while True:
        below, equal, previous, following = 0.0, 0.0, floor, ceiling
        for at in range(count):
            value, weight = pairs[at, 0], pairs[at, 1]
            below += weight * (value < pivot)
            equal += weight * (value == pivot)
            previous = max(previous, value if value < pivot else floor)
            following = min(following, value if value > pivot else ceiling)
        if abs(below - wanted) <= tolerance:
            return (previous + (pivot if equal > 0 else following)) / 2
        if abs(below + equal - wanted) <= tolerance:
            return (pivot + following) / 2
        if below < wanted < below + equal:
            return pivot
        if below > wanted:
            side, ceiling = -1.0, pivot if equal > 0 else following
        else:
            side, floor, wanted = 1.0, pivot if equal > 0 else previous, wanted - below - equal
        kept = 0
        for at in range(count):
            value = pairs[at, 0]
            pairs[np.uintp(kept), 0], pairs[np.uintp(kept), 1] = value, pairs[at, 1]
            kept += side * (value - pivot) > 0
        count, state = kept, state * 48271 % 2147483647
        pivot = pairs[state % count, 0]
