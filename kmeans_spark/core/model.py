"""What a fit is asked, and what it returns."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

import numpy as np

from kmeans_spark.core.block import Matrix
from kmeans_spark.core.metrics import Metric


@dataclass(frozen=True)
class FitOptions:
    """`init` is "search" or one of `core.kmeans.seeding`. `lloyd` asks for textbook steps over all rows."""

    seed: int = 0
    init: str = "search"
    initial_centers: np.ndarray | None = None
    restarts: int = 1
    max_iter: int = 300
    tol: float = 1e-4
    lloyd: bool = False


@dataclass(frozen=True, eq=False)
class Model:
    centers: np.ndarray
    metric: Metric

    @property
    def k(self) -> int:
        return len(self.centers)

    @property
    def width(self) -> int:
        return int(self.centers.shape[1])

    def assign(self, rows: Matrix) -> tuple[np.ndarray, np.ndarray]:
        """The label and cost of each row. Rows are valid and prepared, as a Dataset gives them."""
        return self.metric.nearest(rows, self.centers)


@dataclass(frozen=True, eq=False)
class Fit:
    """`sizes` and `cluster_costs` are those of the model over all rows."""

    model: Model
    sizes: np.ndarray
    cluster_costs: np.ndarray
    cost_history: list[float] = field(default_factory=list)
    center_history: list[np.ndarray] = field(default_factory=list)
    converged: bool = True

    @property
    def cost(self) -> float:
        return float(self.cluster_costs.sum())

    def without_empty(self) -> Fit:
        used = self.sizes > 0
        if used.all():
            return self
        return replace(
            self,
            model=replace(self.model, centers=self.model.centers[used]),
            sizes=self.sizes[used],
            cluster_costs=self.cluster_costs[used],
            center_history=[centers[used] for centers in self.center_history],
        )

    @property
    def iterations(self) -> int:
        return len(self.cost_history)
