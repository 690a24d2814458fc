"""Which number each cluster is published under. A number is never used again for another cluster."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from kmeans_spark.core.block import Matrix
from kmeans_spark.core.model import Fit, Model

_SAME_CLUSTER = 0.25  # the share of its rows, or of the earlier one's, that a cluster must have in common


@dataclass(frozen=True, eq=False)
class Numbered(Model):
    """Any fitted model, with its cluster i published as `numbers[i]`. Merged clusters share a number.

    `clusters` are the numbers in rising order. Labels and `centers` go by position in that.
    """

    fitted: Model
    numbers: np.ndarray
    clusters: np.ndarray
    next_number: int

    @staticmethod
    def of(fitted: Model, numbers: Sequence[int] | np.ndarray, next_number: int = 0) -> Numbered:
        numbers = np.asarray(numbers, np.int32)
        clusters = np.unique(numbers)
        centers = np.array([fitted.centers[numbers == number].mean(axis=0) for number in clusters])
        return Numbered(
            centers, fitted.metric, fitted, numbers, clusters, max(next_number, int(clusters[-1]) + 1)
        )

    def assign(self, rows: Matrix) -> tuple[np.ndarray, np.ndarray]:
        labels, costs = self.fitted.assign(rows)
        return np.searchsorted(self.clusters, self.numbers).astype(np.int32)[labels], costs

    def renumbered(self, new_numbers: Mapping[int, int]) -> Numbered:
        numbers = [new_numbers.get(number, number) for number in self.numbers.tolist()]
        return Numbered.of(self.fitted, numbers, self.next_number)

    def tree(self) -> dict[str, Any] | None:
        return self._with_numbers(self.fitted.tree()) if hasattr(self.fitted, "tree") else None

    def _with_numbers(self, node: dict[str, Any]) -> dict[str, Any]:
        if node["children"]:
            return {**node, "children": [self._with_numbers(child) for child in node["children"]]}
        return {**node, "cluster": int(self.numbers[node["cluster"]])}


def _largest_first(fit: Fit) -> np.ndarray:
    """Of two of one size the tighter is first, since the order of a fit's own labels means nothing."""
    return np.lexsort((fit.cluster_costs.astype(np.float32), -fit.sizes))


def by_size(fit: Fit) -> Numbered:
    """The largest cluster is 0."""
    return Numbered.of(fit.model, np.argsort(_largest_first(fit)))


def by_matches(fit: Fit, matches: Mapping[int, int], earlier: Numbered) -> Numbered:
    """`matches` gives the number of each fitted cluster that continues one. The others follow by size."""
    new = [label for label in _largest_first(fit).tolist() if label not in matches]
    numbers = {label: earlier.next_number + i for i, label in enumerate(new)} | dict(matches)
    return Numbered.of(fit.model, [numbers[label] for label in range(fit.model.k)], earlier.next_number)


def by_overlap(fit: Fit, labels: np.ndarray, earlier: Numbered, earlier_labels: np.ndarray) -> Numbered:
    """The numbering under which most of some rows keep their number. Both labels are of the fitted models."""
    from scipy.optimize import linear_sum_assignment  # slow to import, and a first run never needs it

    shared = np.zeros((fit.model.k, earlier.fitted.k))
    np.add.at(shared, (labels, earlier_labels), 1)
    least = _SAME_CLUSTER * np.minimum.outer(shared.sum(axis=1), shared.sum(axis=0))
    pairs = zip(*linear_sum_assignment(shared, maximize=True), strict=True)
    return by_matches(
        fit, {int(i): int(earlier.numbers[j]) for i, j in pairs if shared[i, j] > least[i, j]}, earlier
    )
