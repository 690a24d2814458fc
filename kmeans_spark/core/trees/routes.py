"""The ways in which a row finds its leaf. `core.trees.model` says how nodes and splits are numbered."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import scipy

from kmeans_spark.core.block import Matrix, is_sparse, squared_lengths
from kmeans_spark.core.kernels.compiling import kernel
from kmeans_spark.core.kernels.row_operations import dot, kernel_rows
from kmeans_spark.core.kernels.threads import over_ranges
from kmeans_spark.core.metrics import Euclidean

_CHUNK_CELLS = 1 << 21  # products held at a time: 16 MB


class Router(ABC):
    @abstractmethod
    def route(self, rows: Matrix) -> np.ndarray:
        """The node of each row."""

    @abstractmethod
    def keep(self, splits: np.ndarray, places: np.ndarray) -> Router:
        """The router of a tree with only these splits, in which node i has become `places[i]`."""


def forks_of(parents: np.ndarray) -> np.ndarray:
    """For each node the split that divides it, or -1."""
    forks = np.full(2 * len(parents) + 1, -1, np.int32)
    forks[parents] = np.arange(len(parents))
    return forks


@dataclass(frozen=True, eq=False)
class Planes(Router):
    """A row descends: at split i it goes right if row . normals[i] > thresholds[i]."""

    parents: np.ndarray
    normals: np.ndarray
    thresholds: np.ndarray

    @staticmethod
    def between(parents: np.ndarray, centers: np.ndarray) -> Planes:
        """Sends a row to the nearer child at each split. `centers` has a row for every node."""
        left, right = centers[1::2], centers[2::2]
        return Planes(parents, right - left, np.einsum("ij,ij->i", right - left, (left + right) / 2))

    def route(self, rows: Matrix) -> np.ndarray:
        view, forks, count = kernel_rows(rows), forks_of(self.parents), rows.shape[0]
        planes = (
            np.require(self.normals, requirements=["C", "W"]),
            np.require(self.thresholds, requirements=["C", "W"]),
        )
        parts = over_ranges(
            lambda start, stop: _descend(view, start, stop, forks, *planes),
            count,
            32 * rows.size / max(count, 1),
        )
        return np.concatenate(parts)

    def keep(self, splits: np.ndarray, places: np.ndarray) -> Planes:
        return Planes(places[self.parents[splits]], self.normals[splits], self.thresholds[splits])


@kernel
def _descend(
    rows: Any, start: int, stop: int, forks: np.ndarray, normals: np.ndarray, thresholds: np.ndarray
) -> np.ndarray:
    nodes = np.empty(stop - start, np.int32)
    for i in range(start, stop):
        node = 0
        while forks[node] >= 0:
            split = forks[node]
            node = 2 * split + 1 + (dot(rows, i, normals, split) > thresholds[split])
        nodes[i - start] = node
    return nodes


@dataclass(frozen=True, eq=False)
class Anchors(Router):
    """A row takes the node of the nearest of `points`."""

    nodes: np.ndarray
    points: np.ndarray

    @staticmethod
    def at(points: Matrix, nodes: np.ndarray) -> Anchors:
        if is_sparse(points):
            return SparseAnchors(nodes, points.data.copy(), points.indices.copy(), points.indptr.copy())
        return Anchors(nodes, np.array(points, np.float64))

    def route(self, rows: Matrix) -> np.ndarray:
        return self.nodes[Euclidean().nearest(rows, self.points).labels]

    def keep(self, splits: np.ndarray, places: np.ndarray) -> Anchors:
        return replace(self, nodes=places[self.nodes])


@dataclass(frozen=True, eq=False)
class SparseAnchors(Anchors):
    """`points`, `columns` and `starts` are the three arrays of a CSR matrix."""

    columns: np.ndarray
    starts: np.ndarray

    def route(self, rows: Matrix) -> np.ndarray:
        count, width = rows.shape
        points = scipy.sparse.csr_matrix(
            (self.points, self.columns, self.starts), shape=(len(self.nodes), width)
        )
        halves, factors = squared_lengths(points) / 2, points.T.tocsr()
        nearest, step = np.empty(count, np.intp), max(1, _CHUNK_CELLS // len(self.nodes))
        for start in range(0, count, step):
            products = (scipy.sparse.csr_matrix(rows[start : start + step]) @ factors).toarray()
            nearest[start : start + step] = (halves - products).argmin(axis=1)
        return self.nodes[nearest]
