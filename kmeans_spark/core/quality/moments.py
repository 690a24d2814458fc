"""The measures that follow from each cluster's mean and scatter, exactly, in two passes."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy

from kmeans_spark.core.block import Matrix, is_sparse, squared_lengths

# |x|² + |y|² - 2x·y leaves rounding noise for equal rows. Norms this much smaller push it below 0.
NORM_SHRINK = 1 - 1e-14
_TILE_CELLS = 1 << 16  # distances at a time, which stay in the cache


def number_labels(labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct labels in order, and each row's position among them."""
    if len(labels) and labels.min() >= 0 and labels.max() < _TILE_CELLS:
        # Cluster numbers are small, and counting them is ten times quicker than sorting.
        present = np.bincount(labels) > 0
        return np.flatnonzero(present), (np.cumsum(present) - 1)[labels]
    return np.unique(labels, return_inverse=True)


def membership(groups: np.ndarray, weights: np.ndarray, count: int) -> scipy.sparse.csc_array:
    """The (count, rows) matrix whose product with rows gives each group's weighted sum."""
    return scipy.sparse.csc_array((weights, groups, np.arange(len(groups) + 1)), shape=(count, len(groups)))


def silhouette_values(own: np.ndarray, nearest: np.ndarray, others: np.ndarray) -> np.ndarray:
    """From a row's summed distance to its cluster, its mean distance to the nearest other cluster,
    and the weight of the other rows of its cluster. A row that is alone scores 0."""
    with np.errstate(divide="ignore", invalid="ignore"):
        within = own / others
        values = (nearest - within) / np.maximum(nearest, within)
    return np.where((others > 0) & np.isfinite(values), values, 0.0)


@dataclass(frozen=True)
class Moments:
    """A row per cluster that has rows, in order of `ids`. `scatter` is the sum of w|x - mean|²."""

    ids: np.ndarray
    sizes: np.ndarray
    weights: np.ndarray
    means: np.ndarray
    scatter: np.ndarray

    @classmethod
    def of(cls, rows: Matrix, weights: np.ndarray, labels: np.ndarray) -> Moments:
        ids, clusters = number_labels(labels)
        anchors: Any = 0.0
        if not is_sparse(rows):
            # Measuring from a member of the cluster keeps the digits that a far origin would cancel.
            members = np.empty(len(ids), np.intp)
            members[clusters] = np.arange(len(clusters))
            anchors = rows[members].astype(float)
            spread = anchors.take(clusters, axis=0)
            rows = np.subtract(rows, spread, out=spread)
        totals = np.bincount(clusters, weights, len(ids))
        sums = membership(clusters, weights, len(ids)) @ rows
        shifts = (sums.toarray() if is_sparse(sums) else sums) / totals[:, None]
        squares = np.bincount(clusters, weights * squared_lengths(rows), len(ids))
        scatter = squares - totals * squared_lengths(shifts)
        scatter[scatter < squares * (1 - NORM_SHRINK)] = 0
        return cls(ids, np.bincount(clusters, minlength=len(ids)), totals, anchors + shifts, scatter)

    def merge(self, other: Moments) -> Moments:
        ids = np.union1d(self.ids, other.ids)
        a, b = self._over(ids), other._over(ids)
        weights = a.weights + b.weights
        gaps, share = b.means - a.means, b.weights / weights
        scatter = a.scatter + b.scatter + squared_lengths(gaps) * a.weights * share
        return Moments(ids, a.sizes + b.sizes, weights, a.means + gaps * share[:, None], scatter)

    def _over(self, ids: np.ndarray) -> Moments:
        if len(ids) == len(self.ids):
            return self
        parts = []
        for part in (self.sizes, self.weights, self.means, self.scatter):
            parts.append(np.zeros((len(ids), *part.shape[1:]), part.dtype))
            parts[-1][np.searchsorted(ids, self.ids)] = part
        return Moments(ids, *parts)

    def positions(self, labels: np.ndarray) -> np.ndarray:
        """Where each label is in `ids`, or -1 for one that is not."""
        ids, clusters = number_labels(labels)
        return np.where(np.isin(ids, self.ids), np.searchsorted(self.ids, ids), -1)[clusters]

    def between(self) -> float:
        """The scatter of the means: what the clusters explain."""
        overall = np.average(self.means, axis=0, weights=self.weights)
        return float(self.weights @ squared_lengths(self.means - overall))

    def calinski_harabasz(self) -> float:
        within, k = self.scatter.sum(), len(self.ids)
        if within == 0:
            return 1.0  # as scikit-learn
        # A weight counts as that many rows, unless the weights are mere shares.
        rows = max(self.weights.sum(), self.sizes.sum())
        return float(self.between() * (rows - k) / (within * (k - 1)))


@dataclass(frozen=True)
class Spread:
    """Per cluster, the weighted sums of the distance to the mean and of the squared-distance silhouette."""

    weights: np.ndarray
    distances: np.ndarray
    silhouettes: np.ndarray

    @classmethod
    def of(cls, rows: Matrix, weights: np.ndarray, labels: np.ndarray, moments: Moments) -> Spread:
        clusters, k = moments.positions(labels), len(moments.ids)
        if (clusters < 0).any():
            known = np.flatnonzero(clusters >= 0)
            rows, weights, clusters = rows[known], weights[known], clusters[known]
        to_mean, nearest = _squared_distances(rows, clusters, moments)
        totals = moments.weights[clusters]
        values = silhouette_values(to_mean * totals + moments.scatter[clusters], nearest, totals - weights)
        terms = (weights, weights * np.sqrt(to_mean), weights * values)
        return cls(*(np.bincount(clusters, term, k) for term in terms))

    def merge(self, other: Spread) -> Spread:
        return Spread(
            self.weights + other.weights,
            self.distances + other.distances,
            self.silhouettes + other.silhouettes,
        )

    def silhouette(self) -> float:
        return float(self.silhouettes.sum() / self.weights.sum())

    def davies_bouldin(self, moments: Moments) -> float:
        radii = self.distances / moments.weights
        worst = []
        for radius, mean in zip(radii, moments.means, strict=True):
            gaps = scipy.spatial.distance.cdist(mean[None], moments.means)[0]
            worst.append(((radius + radii) / np.where(gaps > 0, gaps, np.inf)).max())
        return float(np.mean(worst))


def _squared_distances(rows: Matrix, clusters: np.ndarray, moments: Moments) -> tuple[np.ndarray, np.ndarray]:
    """Each row's squared distance to its own mean, and the least mean squared distance to the rows
    of another cluster, which is the squared distance to that cluster's mean plus its variance."""
    dense = not is_sparse(rows)
    origin = np.median(moments.means, axis=0) if dense else 0.0
    means = moments.means - origin
    mean_norms = squared_lengths(means) * NORM_SHRINK
    offsets = (mean_norms + moments.scatter / moments.weights)[:, None]
    doubled = np.asfortranarray(-2 * means)
    to_mean, nearest = np.empty((2, len(clusters)))
    step = max(256, _TILE_CELLS // len(means))
    for start in range(0, len(clusters), step):
        part = slice(start, start + step)
        tile, own = rows[part] - origin if dense else rows[part], clusters[part]
        norms, cells = squared_lengths(tile) * NORM_SHRINK, (own, np.arange(len(own)))
        # Clusters by rows, so that the minimum runs along contiguous memory.
        scores = doubled @ tile.T
        if dense:
            tile -= means.take(own, axis=0)
            to_mean[part] = squared_lengths(tile)
        else:
            to_mean[part] = scores[cells] + norms + mean_norms[own]
        scores += offsets
        scores[cells] = np.inf
        nearest[part] = scores.min(axis=0) + norms
    return np.maximum(to_mean, 0), np.maximum(nearest, 0)
