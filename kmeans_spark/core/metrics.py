"""How far a row is from a centre. A metric knows no solver."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np
import scipy

from kmeans_spark.core.assignment import Assignment
from kmeans_spark.core.block import Block, Matrix, is_sparse, squared_lengths
from kmeans_spark.core.differences import difference_table, distances_to, two_nearest


class Nearest(NamedTuple):
    labels: np.ndarray
    costs: np.ndarray


class Metric(ABC):
    """A cost is what a fit sums and lowers. Every method but `prepare` takes prepared rows."""

    name: str
    spherical = False

    def prepare(self, rows: Matrix) -> Matrix:
        return rows

    def distances(self, costs: np.ndarray) -> np.ndarray:
        """Costs as users read them."""
        return costs

    @abstractmethod
    def nearest(self, rows: Matrix, centers: np.ndarray) -> Nearest:
        """Exact; the first centre wins a tie, or a difference that is only rounding."""

    @abstractmethod
    def costs_to(self, rows: Matrix, centers: np.ndarray, labels: np.ndarray) -> np.ndarray:
        """The exact cost of each row at the centre that its label names."""

    @abstractmethod
    def pairwise(self, rows: Matrix, centers: np.ndarray) -> np.ndarray:
        """(centres, rows) costs, to the precision of a matrix product."""


class Euclidean(Metric):
    """The cost is the squared distance, which means make least."""

    name = "euclidean"
    cost_per_square = 1.0

    def distances(self, costs: np.ndarray) -> np.ndarray:
        return np.sqrt(costs)

    def nearest(self, rows: Matrix, centers: np.ndarray) -> Nearest:
        assignment = Assignment(Block(rows))
        assignment.update(centers, tally=False)
        assignment.squares *= self.cost_per_square
        return Nearest(assignment.labels, assignment.squares)

    def costs_to(self, rows: Matrix, centers: np.ndarray, labels: np.ndarray) -> np.ndarray:
        return distances_to(rows, centers, labels, squared=True) * self.cost_per_square

    def pairwise(self, rows: Matrix, centers: np.ndarray) -> np.ndarray:
        if is_sparse(rows):
            products, norms = np.ascontiguousarray((rows @ centers.T).T), squared_lengths(rows)
        else:
            rows, centers = rows - centers[0], centers - centers[0]
            products, norms = centers @ rows.T, squared_lengths(rows)
        products *= -2 * self.cost_per_square
        products += norms * self.cost_per_square
        products += squared_lengths(centers)[:, None] * self.cost_per_square
        return np.maximum(products, 0, out=products)


class Cosine(Euclidean):
    """Between unit vectors, 1 - cosine is half the squared distance."""

    name = "cosine"
    spherical = True
    cost_per_square = 0.5

    def prepare(self, rows: Matrix) -> Matrix:
        rows = rows.astype(np.float64, copy=False)
        lengths = np.sqrt(squared_lengths(rows))
        lengths[lengths == 0] = 1
        if not is_sparse(rows):
            return rows / lengths[:, None]
        values = rows.data / np.repeat(lengths, np.diff(rows.indptr))
        return scipy.sparse.csr_matrix((values, rows.indices, rows.indptr), shape=rows.shape)

    def distances(self, costs: np.ndarray) -> np.ndarray:
        return costs


class Manhattan(Metric):
    """The cost is the sum of absolute differences, which coordinate medians make least."""

    name = "manhattan"

    def nearest(self, rows: Matrix, centers: np.ndarray) -> Nearest:
        return Nearest(*two_nearest(difference_table, rows, centers)[:2])

    def costs_to(self, rows: Matrix, centers: np.ndarray, labels: np.ndarray) -> np.ndarray:
        return distances_to(rows, centers, labels)

    def pairwise(self, rows: Matrix, centers: np.ndarray) -> np.ndarray:
        return difference_table(rows, centers)


METRICS: dict[str, Metric] = {metric.name: metric for metric in (Euclidean(), Cosine(), Manhattan())}
