"""Finds a few near centres for each row, so that later steps need look at no others."""

from __future__ import annotations

from typing import Any

import numpy as np

from kmeans_spark.core.block import Block
from kmeans_spark.core.kernels.compiling import kernel
from kmeans_spark.core.kernels.nearest import (
    FAR,
    ScaledCenters,
    make_buffers,
    scale_centers,
    score_tile,
    tile_rows,
)
from kmeans_spark.core.kernels.row_operations import kernel_centers, kernel_rows
from kmeans_spark.core.kernels.threads import over_ranges

_BUCKETS = 64


def near_centers(
    block: Block, centers: np.ndarray, count: int, which: np.ndarray | None = None
) -> np.ndarray:
    """`count` centres for each row, or for the rows `which`: the nearest first, to float32's precision.

    Centres are dealt into buckets, and only the nearest of each bucket competes, which vectorises. So a near
    centre is missed where a nearer one shares its bucket. Too few centres are made up by repeats.
    """
    rows, which = (
        kernel_rows(block.rows),
        (np.arange(len(block)) if which is None else which).astype(np.uintp),
    )
    scaled = scale_centers(kernel_centers(centers), isinstance(rows, np.ndarray))
    found = np.empty((len(which), count), np.int32)
    work = len(centers) * block.stored_values / len(block)
    over_ranges(
        lambda start, stop: _fill(rows, which[start:stop], scaled, found[start:stop]), len(which), work
    )
    return found


@kernel(fastmath=True)
def _fill(rows: Any, which: np.ndarray, scaled: ScaledCenters, found: np.ndarray) -> None:
    k = len(scaled.centers)
    tile, buckets, buffers = tile_rows(k), min(k, _BUCKETS), make_buffers(scaled)
    best, low = np.empty(tile, np.int32), np.empty(tile, np.float32)
    lowest, winners = np.empty((buckets, tile), np.float32), np.empty((buckets, tile), np.int32)
    for first in range(0, len(which), tile):
        count = min(tile, len(which) - first)
        scores, _ = score_tile(rows, which[first : first + count], scaled, buffers)
        for bucket in range(buckets):
            for slot in range(count):
                lowest[bucket, slot], winners[bucket, slot] = FAR, bucket
        for j in range(k):
            offset, lows, labels = scaled.offsets[j], lowest[j % buckets], winners[j % buckets]
            for slot in range(count):
                score = scores[j, slot] + offset
                labels[slot] = np.int32(j) if score < lows[slot] else labels[slot]
                lows[slot] = min(lows[slot], score)
        for place in range(found.shape[1]):
            for slot in range(count):
                best[slot], low[slot] = 0, FAR
            for bucket in range(buckets):
                for slot in range(count):
                    best[slot] = np.int32(bucket) if lowest[bucket, slot] < low[slot] else best[slot]
                    low[slot] = min(low[slot], lowest[bucket, slot])
            for slot in range(count):
                found[first + slot, place] = winners[best[slot], slot]
                lowest[best[slot], slot] = FAR
