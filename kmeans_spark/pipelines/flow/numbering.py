"""Which number each cluster is published under."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from kmeans_spark.core.block import Matrix
from kmeans_spark.core.model import Fit, Model


@dataclass(frozen=True, eq=False)
class Numbered(Model):
    """Any fitted model, with its cluster i renamed `numbers[i]`. `centers` follow the new numbers."""

    fitted: Model
    numbers: np.ndarray

    @staticmethod
    def of(fitted: Model, numbers: np.ndarray) -> Numbered:
        return Numbered(fitted.centers[np.argsort(numbers)], fitted.metric, fitted, numbers.astype(np.int32))

    def assign(self, rows: Matrix) -> tuple[np.ndarray, np.ndarray]:
        labels, costs = self.fitted.assign(rows)
        return self.numbers[labels], costs

    def tree(self) -> dict[str, Any] | None:
        return self._renumbered(self.fitted.tree()) if hasattr(self.fitted, "tree") else None

    def _renumbered(self, node: dict[str, Any]) -> dict[str, Any]:
        if node["children"]:
            return {**node, "children": [self._renumbered(child) for child in node["children"]]}
        return {**node, "cluster": int(self.numbers[node["cluster"]])}


def by_size(fit: Fit) -> Numbered:
    """The largest cluster is 0."""
    return Numbered.of(fit.model, np.argsort(np.argsort(-fit.sizes, kind="stable")))


def as_fitted(fit: Fit) -> Numbered:
    return Numbered.of(fit.model, np.arange(fit.model.k))


def by_overlap(model: Model, labels: np.ndarray, earlier_labels: np.ndarray) -> Numbered:
    """The numbering under which most of some rows keep the label that an earlier model gives them."""
    from scipy.optimize import linear_sum_assignment  # slow to import, and a first run never needs it

    shared = np.zeros((model.k, model.k))
    np.add.at(shared, (labels, earlier_labels), 1)
    return Numbered.of(model, linear_sum_assignment(shared, maximize=True)[1])
