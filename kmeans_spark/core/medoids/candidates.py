"""Picks the rows that are worth trying as medoids: those near the middle of a cluster."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from kmeans_spark.core.block import Block, fingerprints, is_sparse
from kmeans_spark.core.medians.exact import cluster_medians
from kmeans_spark.core.medoids.swaps import Swaps, distance_table
from kmeans_spark.core.metrics import Euclidean
from kmeans_spark.core.quality.moments import membership

_PER_CLUSTER = 32  # tuned: rows on a shortlist
_MOST_VALUES = 4_000_000  # in all shortlists, which bounds a task's result
_WEISZFELD_STEPS = 4  # tuned: only the rows near the middle are wanted, not the point itself


def middles(swaps: Swaps) -> np.ndarray:
    """For each cluster, about the point that would serve it best if it did not have to be a row."""
    points, metric, labels = swaps.points, swaps.metric, swaps.labels
    centers = metric.prepare(swaps.medoids)
    if not isinstance(metric, Euclidean):
        return cluster_medians(points, labels, centers, np.ones(len(centers), bool))
    if metric.spherical:
        return metric.prepare(_means(points, labels, points.row_weights, centers))
    for _ in range(_WEISZFELD_STEPS):  # towards the geometric median (Weiszfeld, 1937)
        distances = metric.distances(metric.costs_to(points.rows, centers, labels))
        pulls = np.divide(points.row_weights, distances, out=np.zeros(len(points)), where=distances > 0)
        centers = _means(points, labels, pulls, centers)
    return centers


def _means(points: Block, labels: np.ndarray, weights: np.ndarray, otherwise: np.ndarray) -> np.ndarray:
    k = len(otherwise)
    sums = membership(labels, weights, k) @ points.rows
    totals = np.bincount(labels, weights, k)[:, None]
    sums = sums.toarray() if is_sparse(sums) else sums
    return np.divide(sums, totals, out=otherwise.copy(), where=totals > 0)


@dataclass(frozen=True)
class Shortlist:
    """Up to `length` distinct rows of each cluster, those with the lowest `costs`. Two of them merge."""

    block: Block
    labels: np.ndarray
    costs: np.ndarray
    length: int

    @staticmethod
    def length_for(k: int, width: int) -> int:
        return int(np.clip(_MOST_VALUES / (k * width), 2, _PER_CLUSTER))

    @staticmethod
    def of(block: Block, labels: np.ndarray, costs: np.ndarray, length: int) -> Shortlist:
        near = np.zeros(len(block), bool)
        costs = np.where(block.row_weights > 0, costs, np.inf)
        for members in _members(labels):
            near[members] = costs[members] <= np.unique(costs[members])[:length].max(initial=0)
        near = np.flatnonzero(near & (costs < np.inf))
        # These tell copies from mere ties, and order ties whatever the partitions.
        marks = fingerprints(block.rows[near])
        order = np.lexsort((marks, costs[near], labels[near]))
        keys = np.column_stack([labels[near], costs[near], marks])[order]
        near = near[order][np.diff(keys, axis=0, prepend=np.nan).any(axis=1)]
        near = near[np.arange(len(near)) - np.searchsorted(labels[near], labels[near]) < length]
        return Shortlist(Block(block.rows[near]), labels[near], costs[near], length)

    def merge(self, other: Shortlist) -> Shortlist:
        labels, costs = np.append(self.labels, other.labels), np.append(self.costs, other.costs)
        return Shortlist.of(Block.concat([self.block, other.block]), labels, costs, self.length)

    def best(self, swaps: Swaps, count: int) -> Block:
        """The `count` rows that would best serve each cluster of `swaps`, the very best first."""
        points, metric, ranks = swaps.points, swaps.metric, np.zeros(len(self.labels), np.int64)
        for j, members in enumerate(_members(swaps.labels)):
            listed = np.flatnonzero(self.labels == j)
            if len(listed) and len(members):
                table = distance_table(metric, points.rows[members], metric.prepare(self.block.dense(listed)))
                ranks[listed[np.argsort(table @ points.row_weights[members])]] = np.arange(len(listed))
        order = np.argsort(ranks, kind="stable")
        return self.block.take(order[ranks[order] < count])


def _members(labels: np.ndarray) -> list[np.ndarray]:
    sizes = np.bincount(labels)
    order = np.argsort(labels.astype(np.min_scalar_type(len(sizes))), kind="stable")
    return np.split(order, sizes.cumsum()[:-1])
