"""How far a row is from a centre."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from kmeans_spark.core.assignment import Assignment
from kmeans_spark.core.block import Block, Matrix, squared_lengths
from kmeans_spark.core.dataset import Dataset
from kmeans_spark.core.descent import Descent, MeanDescent
from kmeans_spark.core.differences import distances_to
from kmeans_spark.core.kmeans.passes import finish_means
from kmeans_spark.core.kmeans.starts import Start
from kmeans_spark.core.medians.manhattan import Manhattan
from kmeans_spark.core.metric import Metric, Nearest
from kmeans_spark.core.model import Fit, FitOptions


class Euclidean(Metric):
    """The cost is the squared distance."""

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
        if sparse.issparse(rows):
            products, norms = np.ascontiguousarray((rows @ centers.T).T), squared_lengths(rows)
        else:
            rows, centers = rows - centers[0], centers - centers[0]
            products, norms = centers @ rows.T, squared_lengths(rows)
        products *= -2 * self.cost_per_square
        products += norms * self.cost_per_square
        products += squared_lengths(centers)[:, None] * self.cost_per_square
        return np.maximum(products, 0, out=products)

    def descent(self, block: Block, centers: np.ndarray) -> Descent:
        return MeanDescent(block, centers, self.spherical, self.cost_per_square)

    def finish(self, data: Dataset, starts: Sequence[Start], options: FitOptions) -> list[Fit]:
        return finish_means(data, self, starts, options)


class Cosine(Euclidean):
    """Between unit vectors, 1 - cosine is half the squared distance."""

    name = "cosine"
    spherical = True
    cost_per_square = 0.5

    def prepare(self, rows: Matrix) -> Matrix:
        rows = rows.astype(np.float64, copy=False)
        lengths = np.sqrt(squared_lengths(rows))
        lengths[lengths == 0] = 1
        if not sparse.issparse(rows):
            return rows / lengths[:, None]
        values = rows.data / np.repeat(lengths, np.diff(rows.indptr))
        return sparse.csr_matrix((values, rows.indices, rows.indptr), shape=rows.shape)

    def distances(self, costs: np.ndarray) -> np.ndarray:
        return costs


METRICS: dict[str, Metric] = {metric.name: metric for metric in (Euclidean(), Cosine(), Manhattan())}
