"""The textbook silhouette, from all pairs of some rows, for several labellings at once."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import scipy

from kmeans_spark.core.block import Block, Matrix, is_sparse, squared_lengths
from kmeans_spark.core.kernels.compiling import kernel
from kmeans_spark.core.kernels.threads import over_ranges, single_threaded_blas
from kmeans_spark.core.quality.moments import NORM_SHRINK, Moments, membership, silhouette_values

_JACKKNIFE_GROUPS = 20  # the standard error is then itself good to about a sixth
_TILE_ROWS = 64  # tuned
_CACHED_ROWS = 1024  # by _TILE_ROWS doubles, half a megabyte

Distances = Callable[[slice], np.ndarray]


@dataclass(frozen=True)
class Silhouette:
    mean: float
    error: float
    by_cluster: np.ndarray


def textbook_silhouettes(
    block: Block, labels: np.ndarray, moments: Sequence[Moments], distance: str, share: float
) -> list[Silhouette]:
    """One for each column of `labels`. The block is `share` of the rows that `moments` describe.

    A sample's error comes from which rows are scored and from which rows they are compared with.
    Leaving out each of several groups of rows in turn (the jackknife) measures both.
    """
    weights = block.row_weights
    groups = 1 if share >= 1 else _JACKKNIFE_GROUPS
    # Rows that agree in every labelling form a cell, and their distances are summed only once.
    group = np.empty(len(weights), np.intp)
    group[np.lexsort(labels.T)] = np.arange(len(weights)) % groups
    cells, cell = np.unique(np.column_stack([labels, group]), axis=0, return_inverse=True)
    tallies = [
        _Tally(
            each,
            each.positions(labels[:, i]),
            each.positions(cells[:, i]),
            cells[:, -1],
            group,
            weights,
            groups,
        )
        for i, each in enumerate(moments)
    ]
    sums_of = _cell_sums(block.rows.astype(float), distance, cell.ravel(), weights, len(cells))
    batch = _TILE_ROWS * max(1, min(32, 8192 // len(cells)))

    def score(start: int, stop: int) -> list[np.ndarray]:
        totals = [np.zeros(tally.shape) for tally in tallies]
        for part in _slices(slice(start, stop), batch):
            cell_sums = np.hstack([sums_of(tile) for tile in _slices(part, _TILE_ROWS)])
            for tally, total in zip(tallies, totals, strict=True):
                total += tally.sums(part, cell_sums)
        return totals

    with single_threaded_blas():
        by_thread = over_ranges(score, len(block), block.stored_values + 8 * len(block))
    return [tally.result(sum(sums), share) for tally, *sums in zip(tallies, *by_thread, strict=True)]


def _slices(whole: slice, step: int) -> list[slice]:
    return [slice(start, min(start + step, whole.stop)) for start in range(whole.start, whole.stop, step)]


class _Tally:
    """Weighted silhouette sums by cluster. Version 0 has all rows; version g + 1 leaves out group g."""

    def __init__(
        self,
        moments: Moments,
        clusters: np.ndarray,
        cell_clusters: np.ndarray,
        cell_groups: np.ndarray,
        group: np.ndarray,
        weights: np.ndarray,
        groups: int,
    ) -> None:
        k = len(moments.ids)
        self._shares = moments.weights / moments.weights.sum()
        self._clusters, self._group, self._weights, self._groups = clusters, group, weights, groups
        self._from_cells = membership(cell_groups * k + cell_clusters, np.ones(len(cell_groups)), groups * k)
        self._totals = self._versions(np.bincount(group * k + clusters, weights, groups * k))
        self.shape = self._totals.shape

    def _versions(self, by_group: np.ndarray) -> np.ndarray:
        by_group = by_group.reshape(self._groups, -1, *by_group.shape[1:])
        whole = by_group.sum(axis=0, keepdims=True)
        return whole if self._groups == 1 else np.concatenate([whole, whole - by_group])

    def sums(self, part: slice, cell_sums: np.ndarray) -> np.ndarray:
        clusters, weights = self._clusters[part], self._weights[part]
        index = np.arange(len(clusters))
        sums = self._versions(self._from_cells @ cell_sums)  # versions, clusters, rows
        own = sums[:, clusters, index]
        with np.errstate(divide="ignore", invalid="ignore"):
            sums /= self._totals[:, :, None]
        sums[:, clusters, index] = np.inf
        values = silhouette_values(own, np.fmin.reduce(sums, axis=1), self._totals[:, clusters] - weights)
        values[self._group[part] + 1 == np.arange(len(values))[:, None]] = 0
        return (membership(clusters, weights, len(self._shares)) @ values.T).T

    def result(self, sums: np.ndarray, share: float) -> Silhouette:
        by_cluster = sums / np.where(self._totals > 0, self._totals, 1)
        mean, *partial = by_cluster @ self._shares
        if not partial:
            return Silhouette(float(mean), 0.0, by_cluster[0])
        variance = (self._groups - 1) * np.var(partial)
        # The least of several noisy mean distances is too low on average.
        bias = (self._groups - 1) * (np.mean(partial) - mean)
        return Silhouette(float(mean), float(np.sqrt((variance + bias**2) * (1 - share))), by_cluster[0])


def _cell_sums(rows: Matrix, distance: str, cell: np.ndarray, weights: np.ndarray, cells: int) -> Distances:
    """For some rows, their weighted distances to all rows, summed by cell: (cells, some rows)."""
    if distance == "manhattan" or is_sparse(rows):
        to_cells = membership(cell, weights, cells)
        distances = _manhattan(rows) if distance == "manhattan" else _sparse_euclidean(rows)
        return lambda part: to_cells @ distances(part)
    rows = rows - np.median(rows, axis=0)
    norms = squared_lengths(rows)[:, None] * NORM_SHRINK
    ones, weights = np.ones_like(norms), np.array(weights, float)
    left, right = np.hstack([rows, norms, ones]), np.hstack([-2 * rows, ones, norms])

    def sums(part: slice) -> np.ndarray:
        found, columns = np.zeros((cells, part.stop - part.start)), np.ascontiguousarray(right[part].T)
        for others in _slices(slice(0, len(left)), _CACHED_ROWS):
            _add_roots(left[others] @ columns, cell[others], weights[others], found)
        return found

    return sums


@kernel(fastmath=True)
def _add_roots(squares: np.ndarray, cell: np.ndarray, weights: np.ndarray, sums: np.ndarray) -> None:
    for i in range(len(squares)):
        target, weight = sums[cell[i]], weights[i]
        for j in range(squares.shape[1]):
            target[j] += weight * np.sqrt(max(squares[i, j], 0.0))


def _sparse_euclidean(rows: Matrix) -> Distances:
    norms, columns = squared_lengths(rows)[:, None] * NORM_SHRINK, scipy.sparse.csr_array(rows.T)

    def distances(part: slice) -> np.ndarray:
        tile = (-2 * rows[part] @ columns).T.toarray(order="C") + norms + norms[part].T
        return np.sqrt(np.maximum(tile, 0, out=tile), out=tile)

    return distances


def _manhattan(rows: Matrix) -> Distances:
    if not is_sparse(rows):
        return lambda part: scipy.spatial.distance.cdist(rows, rows[part], "cityblock")
    columns = scipy.sparse.csc_array(rows)
    lengths = np.asarray(abs(rows).sum(axis=1)).ravel()

    def to_row(index: int) -> np.ndarray:
        # Only the columns that both rows use differ from the sum of the two lengths.
        stored = slice(*rows.indptr[index : index + 2])
        shared = columns[:, rows.indices[stored]]
        own = np.repeat(rows.data[stored], np.diff(shared.indptr))
        overlap = np.abs(shared.data) + np.abs(own) - np.abs(shared.data - own)
        both = (lengths + lengths[index]) * NORM_SHRINK
        return np.maximum(both - np.bincount(shared.indices, overlap, len(lengths)), 0)

    return lambda part: np.column_stack([to_row(index) for index in range(len(lengths))[part]])
