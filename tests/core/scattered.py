"""Rows that stand for a distributed input, in this process so that large ones stay quick."""

from functools import reduce

import numpy as np

from kmeans_spark.core.block import Block
from kmeans_spark.core.dataset import InMemory, merge
from kmeans_spark.core.metrics import METRICS


class Scattered(InMemory):
    def __init__(self, rows, weights=None, parts=7, measure="euclidean"):
        super().__init__(Block(METRICS[measure].prepare(rows), weights), METRICS[measure])
        self.whole, self.passes = None, 0
        self.blocks = [self._block.take(part) for part in np.array_split(np.arange(self.count), parts)]

    def fold(self, function):
        self.passes += 1
        return reduce(merge, map(function, self.blocks))


def mixture(count, width, k, spread, seed=0):
    random = np.random.default_rng(seed)
    centers = random.normal(size=(k, width)) * spread
    return centers[random.choice(k, count, p=random.dirichlet([3] * k))] + random.normal(size=(count, width))
