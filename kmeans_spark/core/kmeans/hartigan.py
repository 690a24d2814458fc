"""Hartigan's method (1975): a row changes cluster where that pays once both means have followed it.

A row pulls its own mean towards itself, the more so the smaller the cluster and the wider the rows. Lloyd's
steps take that pull for closeness and stall; these moves allow for it (Telgarsky and Vattani, 2010).
"""

from __future__ import annotations

from typing import Any

import numpy as np
from scipy import sparse

from kmeans_spark.core.block import Block, squared_lengths
from kmeans_spark.core.kernels.compiling import kernel
from kmeans_spark.core.kernels.nearest import (
    TILE,
    ScaledCenters,
    make_buffers,
    scale_centers,
    score_tile,
    squared_norms,
)
from kmeans_spark.core.kernels.row_operations import add_offset, distance, dot, kernel_rows
from kmeans_spark.core.kernels.threads import over_ranges

_SWEEPS, _TOL = 40, 3e-4
_NO_MASS = 1e-150
_CHUNK_ROWS = 2048  # between two looks at where the means have gone


def hartigan_means(block: Block, labels: np.ndarray, centers: np.ndarray) -> np.ndarray | None:
    """The clusters' means once a sweep of moves saves little, or None if no row moves."""
    origin = 0 if sparse.issparse(block.rows) else centers[0]  # so that sums keep their digits
    rows = block.rows - origin
    view, weights, moved = kernel_rows(rows), np.array(block.row_weights), labels.astype(np.int32)
    members = sparse.csr_matrix((weights, (labels, np.arange(len(block)))), (len(centers), len(block)))
    sums, mass = Block(members @ rows).dense(), np.bincount(labels, weights, len(centers))
    lengths, zeros = squared_lengths(rows), np.zeros(sums.shape)
    cost = weights @ lengths - (squared_lengths(sums) / np.maximum(mass, _NO_MASS)).sum()
    step = max(_CHUNK_ROWS, 8 * block.width * len(block) // max(block.stored_values, 1))
    for _ in range(_SWEEPS):
        saved = 0.0
        for start in range(0, len(block), step):
            targets = _targets(view, range(start, min(start + step, len(block))), weights, moved, sums, mass)
            saved += _make_moves(view, start, targets, weights, lengths, moved, sums, mass, zeros)
        if saved <= _TOL * cost:
            break
    if (moved == labels).all():
        return None
    return np.where(mass[:, None] > 0, origin + sums / np.maximum(mass, _NO_MASS)[:, None], centers)


def _targets(
    rows: Any, chunk: range, weights: np.ndarray, labels: np.ndarray, sums: np.ndarray, mass: np.ndarray
) -> np.ndarray:
    scaled = scale_centers(sums / np.maximum(mass, _NO_MASS)[:, None], isinstance(rows, np.ndarray))

    def of_part(start: int, stop: int) -> np.ndarray:
        return _cheapest(rows, chunk.start + start, chunk.start + stop, scaled, weights, labels, mass)

    return np.concatenate(over_ranges(of_part, len(chunk), sums.size))


@kernel(fastmath=True)
def _cheapest(
    rows: Any,
    start: int,
    stop: int,
    scaled: ScaledCenters,
    weights: np.ndarray,
    labels: np.ndarray,
    mass: np.ndarray,
) -> np.ndarray:
    """The cluster that each row would add least cost to, if it first left its own."""
    targets, buffers = labels[start:stop].copy(), make_buffers(scaled)
    for first in range(start, stop, TILE):
        last = min(first + TILE, stop)
        scores, _ = score_tile(rows, np.arange(first, last).astype(np.uintp), scaled, buffers)
        own, weight, best = labels[first:last], weights[first:last], targets[first - start : last - start]
        lowest, base = np.full(len(own), 1e300), np.empty(len(own))
        for slot, j in enumerate(own):
            square = distance(rows, np.uintp(first + slot), scaled.centers, j, scaled.norms[j], True)
            base[slot] = square * scaled.scale**2 - scores[j, slot] - scaled.offsets[j]
        for j in range(len(mass)):
            offset, before = scaled.offsets[j], mass[j]
            for slot in range(len(own)):
                after = before - weight[slot] if own[slot] == j else before + weight[slot]
                cost = (base[slot] + scores[j, slot] + offset) * before / max(after, _NO_MASS)
                best[slot] = j if cost < lowest[slot] else best[slot]
                lowest[slot] = min(cost, lowest[slot])
    return targets


@kernel(fastmath=True)
def _make_moves(
    rows: Any,
    start: int,
    targets: np.ndarray,
    weights: np.ndarray,
    lengths: np.ndarray,
    labels: np.ndarray,
    sums: np.ndarray,
    mass: np.ndarray,
    zeros: np.ndarray,
) -> float:
    """Makes, one by one, the moves that still pay. The cost is a constant less each |sum|^2 / mass."""
    norms, saved = squared_norms(sums), 0.0
    for i in range(start, start + len(targets)):
        old, new, weight = labels[i], targets[i - start], weights[i]
        if old == new or weight <= 0 or mass[old] <= (1 + 1e-6) * weight:
            continue
        left = norms[old] - 2 * weight * dot(rows, i, sums, old) + weight**2 * lengths[i]
        joined = norms[new] + 2 * weight * dot(rows, i, sums, new) + weight**2 * lengths[i]
        before = norms[old] / mass[old] + norms[new] / max(mass[new], _NO_MASS)
        gain = left / (mass[old] - weight) + joined / (mass[new] + weight) - before
        if gain > 1e-12 * before:
            add_offset(rows, i, -weight, zeros, old, sums)
            add_offset(rows, i, weight, zeros, new, sums)
            norms[old], norms[new], labels[i] = left, joined, new
            mass[old] -= weight
            mass[new] += weight
            saved += gain
    return saved
