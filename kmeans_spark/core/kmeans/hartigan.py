"""Hartigan's method (1975): a row changes cluster where that pays once both means have followed it.

A row pulls its own mean towards itself, the more so the smaller the cluster and the wider the rows. Lloyd's
steps take that pull for closeness and stall; these moves allow for it (Telgarsky and Vattani, 2010).
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from kmeans_spark.core.block import Block, squared_lengths
from kmeans_spark.core.differences import distances_to
from kmeans_spark.core.kernels.compiling import kernel
from kmeans_spark.core.kernels.nearest import (
    TILE,
    ScaledCenters,
    make_buffers,
    scale_centers,
    score_tile,
    squared_norms,
)
from kmeans_spark.core.kernels.row_operations import add_offset, distance, kernel_rows, offset_dot, read_only
from kmeans_spark.core.kernels.threads import over_ranges
from kmeans_spark.core.kmeans.merging import cheapest_merges

_SWEEPS, _TOL = 40, 3e-4  # tuned, as for Lloyd's steps in the search
_CHUNK_ROWS = 2048  # tuned: rows between two looks at where the means have gone
_NO_MASS = 1e-150
_TINY, _HUGE = 1e-20, 1e30  # squared distances between which float32 neither underflows nor overflows


class _Clusters(NamedTuple):
    """`sums` are of weight * (row - origin), and `lengths` each row's squared distance from the origin."""

    labels: np.ndarray
    weights: np.ndarray
    lengths: np.ndarray
    origin: np.ndarray
    sums: np.ndarray
    mass: np.ndarray
    spherical: bool


class Partition:
    """Rows in k clusters, whose means follow each move. `mass` is each cluster's weight.

    Threads propose moves against means that stand still, and one thread then makes those that still pay.
    So the result does not depend on the number of threads.
    """

    def __init__(self, block: Block, labels: np.ndarray, k: int, spherical: bool = False) -> None:
        self._block, self._rows = block, kernel_rows(block.rows)
        self.labels, weights = labels.astype(np.int32), read_only(block.row_weights)
        self.mass = np.bincount(labels, weights, k)
        origin = np.zeros((1, block.width))
        if isinstance(block.rows, np.ndarray) and not spherical:  # so that sums keep their digits
            origin[0] = block.rows[np.argmax(labels == self.mass.argmax())]
        lengths = distances_to(block.rows, origin, np.zeros(len(block), np.int32), squared=True)
        self._sums = np.zeros((k, block.width))
        self._clusters = _Clusters(self.labels, weights, lengths, origin, self._sums, self.mass, spherical)
        _add_rows(self._rows, self._clusters)

    @property
    def cost(self) -> float:
        """The sum of squared distances to the means, or to their directions."""
        norms, total = squared_lengths(self._sums), self._clusters.weights @ self._clusters.lengths
        if self._clusters.spherical:
            return float(2 * (total - np.sqrt(norms).sum()))
        return float(total - (norms / np.maximum(self.mass, _NO_MASS)).sum())

    def means(self) -> np.ndarray:
        means = self._sums / np.maximum(self.mass, _NO_MASS)[:, None]
        means += self._clusters.origin
        return means

    def merge_cheapest(self, rivals: np.ndarray, count: int) -> np.ndarray:
        """Makes up to `count` merges, each of some row's cluster with its rival, and drops empty clusters.

        Returns each cluster's new number. One that had no rows gets that of any other.
        """
        places = cheapest_merges(self.means(), self.mass, self.labels, rivals, count)
        for gone in np.flatnonzero(places != np.arange(len(places))):
            self._sums[places[gone]] += self._sums[gone]
            self.mass[places[gone]] += self.mass[gone]
            self.mass[gone] = 0
        kept = self.mass > 0
        numbers = np.maximum(np.cumsum(kept) - 1, 0).astype(np.int32)[places]
        self.labels[:] = numbers[self.labels]
        self._sums, self.mass = self._sums[kept], self.mass[kept]
        self._clusters = self._clusters._replace(sums=self._sums, mass=self.mass)
        return numbers

    def sweep(self) -> float:
        """Offers each row every cluster. Returns the cost saved."""
        block = self._block
        step = max(_CHUNK_ROWS, 8 * block.width * len(block) // max(block.stored_values, 1))
        chunks = (range(start, min(start + step, len(block))) for start in range(0, len(block), step))
        return sum(self._sweep_chunk(chunk) for chunk in chunks)

    def sweep_among(self, candidates: np.ndarray) -> tuple[float, np.ndarray]:
        """Offers row i the clusters `candidates[i]`. Returns the cost saved, and each row's runner-up."""
        # The rows of a cluster share most of their candidates, which then stay in the cache.
        order = np.argsort(self.labels.astype(np.min_scalar_type(len(self.mass))), kind="stable")
        rivals, means = np.empty(len(order), np.int32), self.means()
        precision = self._block.rows.dtype if _TINY < self._clusters.lengths.max() < _HUGE else np.float64
        centers = means.astype(precision, copy=False), squared_lengths(means)

        def propose(start: int, stop: int) -> np.ndarray:
            return _best_among(self._rows, order[start:stop], candidates, *centers, self._clusters, rivals)

        work = 4 * candidates.shape[1] * self._block.stored_values / len(order)
        movers = order[np.concatenate(over_ranges(propose, len(order), work))]
        before = self.labels[movers]
        saved = _make_moves(self._rows, movers, rivals[movers], self._clusters)
        rivals[movers] = np.where(self.labels[movers] == before, rivals[movers], before)
        return saved, rivals

    def _sweep_chunk(self, chunk: range) -> float:
        scaled = scale_centers(self.means(), isinstance(self._rows, np.ndarray))

        def propose(start: int, stop: int) -> np.ndarray:
            return _best_of_all(self._rows, chunk.start + start, chunk.start + stop, scaled, self._clusters)

        targets = np.concatenate(over_ranges(propose, len(chunk), self._sums.size))
        return _make_moves(self._rows, np.arange(chunk.start, chunk.stop), targets, self._clusters)


def hartigan_means(block: Block, labels: np.ndarray, centers: np.ndarray) -> np.ndarray | None:
    """The clusters' means once a sweep of moves saves little, or None if no row moves."""
    partition = Partition(block, labels, len(centers))
    least = _TOL * partition.cost
    for _ in range(_SWEEPS):
        if partition.sweep() <= least:
            break
    if (partition.labels == labels).all():
        return None
    return np.where(partition.mass[:, None] > 0, partition.means(), centers)


@kernel
def _add_rows(rows: Any, clusters: _Clusters) -> None:
    labels, weights, _, origin, sums, _, _ = clusters
    for i in range(len(labels)):
        add_offset(rows, i, weights[i], origin, 0, sums, labels[i])


@kernel(fastmath=True)
def _best_of_all(rows: Any, start: int, stop: int, scaled: ScaledCenters, clusters: _Clusters) -> np.ndarray:
    """The cluster that each row would add least cost to, if it first left its own."""
    labels, weights, mass = clusters.labels, clusters.weights, clusters.mass
    targets, buffers = np.empty(stop - start, np.int32), make_buffers(scaled)
    which, lowest, base = np.empty(TILE, np.uintp), np.empty(TILE), np.empty(TILE)
    for first in range(start, stop, TILE):
        last = min(first + TILE, stop)
        own, weight, best = labels[first:last], weights[first:last], targets[first - start : last - start]
        for slot in range(len(own)):
            which[slot], best[slot], lowest[slot] = first + slot, own[slot], 1e300
        scores, _ = score_tile(rows, which[: len(own)], scaled, buffers)
        for slot in range(len(own)):
            j = own[slot]
            square = distance(rows, which[slot], scaled.centers, j, scaled.norms[j], True)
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
def _best_among(
    rows: Any,
    which: np.ndarray,
    candidates: np.ndarray,
    means: np.ndarray,
    norms: np.ndarray,
    clusters: _Clusters,
    rivals: np.ndarray,
) -> np.ndarray:
    """Fills in the best other cluster of the rows `which`, or their own. Says which would gain by moving."""
    labels, weights, mass = clusters.labels, clusters.weights, clusters.mass
    gains = np.empty(len(which), np.bool_)
    for slot in range(len(which)):
        i = which[slot]
        own, weight, staying, lowest = labels[i], weights[i], 0.0, 1e300
        rivals[i] = own
        for place in range(-1, candidates.shape[1]):
            j = own if place < 0 else candidates[i, place]
            if place >= 0 and j == own:
                continue
            change = -weight if place < 0 else weight
            after = max(mass[j] + change, _NO_MASS)
            cost = distance(rows, i, means, j, norms[j], True) * mass[j] / after
            if clusters.spherical:
                # A cluster costs 2 (mass - |sum|), and |sum|^2 / mass grows by change * (1 - cost).
                squared = max(after * (mass[j] * norms[j] + change * (1 - cost)), 0.0)
                cost = 1 - (np.sqrt(squared) - mass[j] * np.sqrt(norms[j])) / change if weight > 0 else cost
            if place < 0:
                staying = cost
            elif cost < lowest:
                rivals[i], lowest = j, cost
        gains[slot] = lowest < staying
    return gains


@kernel(fastmath=True)
def _make_moves(rows: Any, which: np.ndarray, targets: np.ndarray, clusters: _Clusters) -> float:
    """Makes, one by one, the moves that still pay.

    The cost is a constant less each cluster's |sum|^2 / mass, or on the sphere less its 2 |sum|.
    """
    labels, weights, lengths, origin, sums, mass, spherical = clusters
    norms, saved = squared_norms(sums), 0.0
    for slot in range(len(which)):
        i = which[slot]
        old, new, weight = labels[i], targets[slot], weights[i]
        if old == new or weight <= 0 or mass[old] <= (1 + 1e-6) * weight:
            continue
        own = weight * weight * lengths[i]
        left = norms[old] - 2 * weight * offset_dot(rows, i, origin, sums, old) + own
        joined = norms[new] + 2 * weight * offset_dot(rows, i, origin, sums, new) + own
        if spherical:
            before = 2 * (np.sqrt(max(norms[old], 0.0)) + np.sqrt(max(norms[new], 0.0)))
            gain = 2 * (np.sqrt(max(left, 0.0)) + np.sqrt(max(joined, 0.0))) - before
        else:
            before = norms[old] / mass[old] + norms[new] / max(mass[new], _NO_MASS)
            gain = left / (mass[old] - weight) + joined / (mass[new] + weight) - before
        if gain > 1e-12 * before:
            add_offset(rows, i, -weight, origin, 0, sums, old)
            add_offset(rows, i, weight, origin, 0, sums, new)
            norms[old], norms[new], labels[i] = left, joined, new
            mass[old] -= weight
            mass[new] += weight
            saved += gain
    return saved
