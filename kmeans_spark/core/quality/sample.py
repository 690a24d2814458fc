"""A mergeable sample of labelled rows in which no cluster is too small to be seen."""

from __future__ import annotations

import zlib
from dataclasses import dataclass

import numpy as np

from kmeans_spark.core.block import Block, is_sparse
from kmeans_spark.core.dataset import random_source
from kmeans_spark.core.quality.moments import number_labels

_ROWS_PER_CLUSTER = 50  # tuned


@dataclass(frozen=True)
class LabelledSample:
    """Priority sampling (Duffield, Lund and Thorup, 2007): a row's key is a random number over its
    weight. The `size` lowest keys stay, and so do the lowest few of each cluster of each labelling."""

    block: Block
    labels: np.ndarray
    keys: np.ndarray
    size: int

    @classmethod
    def of(cls, block: Block, labels: np.ndarray, size: int, seed: int) -> LabelledSample:
        # A block does not know its place in the data, so its content makes its draws its own.
        values = block.rows.data if is_sparse(block.rows) else block.rows
        draws = random_source(seed, zlib.crc32(np.ascontiguousarray(values).data)).random(len(block))
        return cls(block, labels, draws / block.row_weights, size)._thinned()

    def merge(self, other: LabelledSample) -> LabelledSample:
        block = Block.concat([self.block, other.block])
        labels, keys = np.concatenate([self.labels, other.labels]), np.concatenate([self.keys, other.keys])
        return LabelledSample(block, labels, keys, self.size)._thinned()

    def drawn(self) -> tuple[Block, np.ndarray]:
        """The rows, each weighted by those that it stands for, and their labels."""
        limits = self._limits()
        kept = np.flatnonzero(self.keys < limits)
        return self.block.with_weights(np.maximum(self.block.row_weights, 1 / limits)).take(
            kept
        ), self.labels[kept]

    def _thinned(self) -> LabelledSample:
        # The rows at a limit stay too: they are what records it.
        kept = np.flatnonzero(self.keys <= self._limits())
        return LabelledSample(self.block.take(kept), self.labels[kept], self.keys[kept], self.size)

    def _limits(self) -> np.ndarray:
        """For each row, the key that it must be under to be drawn."""
        if len(self.keys) <= self.size:
            return np.full(len(self.keys), np.inf)
        limit = np.partition(self.keys, self.size)[self.size]
        limits = np.full(len(self.keys), limit)
        numbered = [number_labels(labels) for labels in self.labels.T]
        least = np.clip(self.size // sum(len(ids) for ids, _ in numbered), 3, _ROWS_PER_CLUSTER)
        for ids, clusters in numbered:
            thin = np.bincount(clusters[self.keys <= limit], minlength=len(ids)) <= least
            members = np.flatnonzero(thin[clusters])
            members = members[np.lexsort((self.keys[members], clusters[members]))]
            counts = np.bincount(clusters[members], minlength=len(ids))
            own_limits, enough = np.full(len(ids), np.inf), counts > least
            own_limits[enough] = self.keys[members[(np.cumsum(counts) - counts)[enough] + least]]
            limits[members] = np.maximum(limits[members], own_limits[clusters[members]])
        return limits
