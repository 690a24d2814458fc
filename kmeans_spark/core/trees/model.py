"""Clusters as the leaves of a binary tree.

Node 0 is the root. Split i divides node `parents[i]` into the nodes 2i + 1 and 2i + 2, so the first
k - 1 splits are the tree of k clusters.
"""

from __future__ import annotations

import heapq
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from kmeans_spark.core.block import Matrix
from kmeans_spark.core.dataset import Dataset
from kmeans_spark.core.history import MAX_CENTER_BYTES
from kmeans_spark.core.metrics import Metric
from kmeans_spark.core.model import Fit, Model
from kmeans_spark.core.trees.routes import Router, forks_of
from kmeans_spark.errors import InputError

_ROUNDING = 2e-15  # a few units in the last place of a float64


def leaves_of(parents: np.ndarray) -> np.ndarray:
    """The nodes that no split divides, from left to right."""
    forks, waiting, leaves = forks_of(parents).tolist(), [0], []
    while waiting:
        node = waiting.pop()
        if forks[node] < 0:
            leaves.append(node)
        else:
            waiting += [2 * forks[node] + 2, 2 * forks[node] + 1]
    return np.array(leaves)


def leaf_numbers(parents: np.ndarray) -> np.ndarray:
    """For each node its position among the leaves, or -1."""
    numbers = np.full(2 * len(parents) + 1, -1, np.int32)
    numbers[leaves_of(parents)] = np.arange(len(parents) + 1)
    return numbers


def places_after(parents: np.ndarray, kept: np.ndarray) -> np.ndarray:
    """For each node, the node that holds its rows in the tree of only the `kept` splits."""
    positions = dict(zip(kept.tolist(), range(len(kept)), strict=True))
    places = [0]
    for split, parent in enumerate(parents.tolist()):
        at = positions.get(split)
        places += [places[parent]] * 2 if at is None else [2 * at + 1, 2 * at + 2]
    return np.array(places, np.int32)


@dataclass(frozen=True, eq=False)
class Nodes:
    """The centre, the number of rows and the cost of every node."""

    parents: np.ndarray
    centers: np.ndarray
    sizes: np.ndarray
    costs: np.ndarray

    @property
    def gains(self) -> np.ndarray:
        """What each split takes off the cost."""
        return self.costs[self.parents] - self.costs[1::2] - self.costs[2::2]

    @property
    def real(self) -> np.ndarray:
        """Which splits have rows on both sides, and part them by more than rounding."""
        alike = np.isclose(self.centers[1::2], self.centers[2::2], rtol=_ROUNDING, atol=0).all(axis=1)
        return (self.sizes[1::2] > 0) & (self.sizes[2::2] > 0) & ~alike


@dataclass(frozen=True, eq=False)
class TreeModel(Model):
    """`router` takes a row to a leaf. Clusters are numbered from left to right."""

    centers: np.ndarray = field(init=False)
    metric: Metric
    nodes: Nodes
    router: Router

    def __post_init__(self) -> None:
        object.__setattr__(self, "centers", self.nodes.centers[leaves_of(self.nodes.parents)])

    @cached_property
    def _numbers(self) -> np.ndarray:
        return leaf_numbers(self.nodes.parents)

    @property
    def cost(self) -> float:
        return float(self.nodes.costs[self._numbers >= 0].sum())

    def assign(self, rows: Matrix) -> tuple[np.ndarray, np.ndarray]:
        labels = self._numbers[self.router.route(rows)]
        return labels, self.metric.costs_to(rows, self.centers, labels)

    def cost_over(self, data: Dataset) -> float:
        return data.fold(lambda block: _Sum(float(block.row_weights @ self.assign(block.rows)[1]))).value

    def tree(self) -> dict[str, Any]:
        nodes = self.nodes
        described: list[dict[str, Any]] = [
            {"size": int(size), "cost": float(cost), "center": center, "children": []}
            for size, cost, center in zip(nodes.sizes, nodes.costs, nodes.centers.copy(), strict=True)
        ]
        for split, parent in enumerate(nodes.parents):
            described[parent]["children"] = described[2 * split + 1 : 2 * split + 3]
        for cluster, leaf in enumerate(leaves_of(nodes.parents)):
            described[leaf]["cluster"] = cluster
        return described[0]

    def cut(self, k: int) -> TreeModel:
        if not isinstance(k, int | np.integer) or not 1 <= k <= self.k:
            raise InputError(f"A tree of {self.k} clusters can be cut at a k from 1 to {self.k}, not {k!r}.")
        return self._keep(np.arange(k - 1))

    def best_splits(self, k: int, merits: np.ndarray, allowed: np.ndarray | bool = True) -> TreeModel:
        """The tree of up to k leaves that takes, at each step, the allowed split of most merit."""
        forks, usable = forks_of(self.nodes.parents), self.nodes.real & allowed
        offered: list[tuple[float, int]] = []
        taken: list[int] = []
        while len(taken) < k - 1:
            for split in forks[2 * taken[-1] + 1 : 2 * taken[-1] + 3] if taken else forks[:1]:
                if split >= 0 and usable[split]:
                    heapq.heappush(offered, (-merits[split], split))
            if not offered:
                break
            taken.append(heapq.heappop(offered)[1])
        return self._keep(np.array(taken, np.intp))

    def _keep(self, splits: np.ndarray) -> TreeModel:
        """The tree of these splits, in this order. Each comes after the one that made its node."""
        old = self.nodes
        places = places_after(old.parents, splits)
        kept = np.append(0, np.column_stack([2 * splits + 1, 2 * splits + 2]))
        nodes = Nodes(places[old.parents[splits]], old.centers[kept], old.sizes[kept], old.costs[kept])
        return TreeModel(self.metric, nodes, self.router.keep(splits, places))

    def as_fit(self, converged: bool = True) -> Fit:
        """A step is one split. After it, each final centre stands at the node that holds it so far."""
        nodes, leaves = self.nodes, leaves_of(self.nodes.parents)
        # Summed from the leaves up: subtracting from the root's cost would cancel a small one.
        gains_left = np.cumsum(np.append(nodes.gains, 0)[:0:-1])[::-1]
        steps = range(1, min(self.k, MAX_CENTER_BYTES // self.centers.nbytes + 1))
        centers = [nodes.centers[places_after(nodes.parents, np.arange(step))[leaves]] for step in steps]
        costs = (self.cost + gains_left).tolist()
        return Fit(self, nodes.sizes[leaves], nodes.costs[leaves], costs, centers, converged)


@dataclass(frozen=True)
class _Sum:
    value: float

    def merge(self, other: _Sum) -> _Sum:
        return _Sum(self.value + other.value)
