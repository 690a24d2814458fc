"""What every metric provides. `core.metrics` lists them."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from kmeans_spark.core.block import Block, Matrix
from kmeans_spark.core.dataset import Dataset
from kmeans_spark.core.descent import Descent
from kmeans_spark.core.kmeans.starts import Start
from kmeans_spark.core.model import Fit, FitOptions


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
        """Exact; the first centre wins a tie."""

    @abstractmethod
    def costs_to(self, rows: Matrix, centers: np.ndarray, labels: np.ndarray) -> np.ndarray:
        """The exact cost of each row at the centre that its label names."""

    @abstractmethod
    def pairwise(self, rows: Matrix, centers: np.ndarray) -> np.ndarray:
        """(centres, rows) costs, to the precision of a matrix product."""

    @abstractmethod
    def descent(self, block: Block, centers: np.ndarray) -> Descent:
        """Lloyd's steps on rows in memory."""

    @abstractmethod
    def finish(self, data: Dataset, starts: Sequence[Start], options: FitOptions) -> list[Fit]:
        """Lloyd's steps from each start on rows that are elsewhere, in shared passes."""
