"""Small fits that between them call the kernels as users' fits do. What they miss compiles on first use."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np
import pyarrow as pa
from scipy import sparse

from kmeans_spark.core.algorithms import ALGORITHMS
from kmeans_spark.core.block import Block, Matrix
from kmeans_spark.core.dataset import Dataset, InMemory, merge, random_source
from kmeans_spark.core.kernels.row_operations import read_only
from kmeans_spark.core.kmeans.large_k import LARGE_K
from kmeans_spark.core.metrics import METRICS
from kmeans_spark.core.model import FitOptions
from kmeans_spark.core.quality.measures import measure
from kmeans_spark.spark.distributed import Distributed
from kmeans_spark.spark.unpacking import unpack

T = TypeVar("T")

_ROWS = 12_000  # enough to be sampled
_EMPTY_SPARSE_VECTOR = np.array([0, 0, 1, 40 << 32 | 8, 48 << 32 | 8, 0, 0], np.int64)


def run() -> None:
    random = random_source(0)
    dense = random.normal(size=(_ROWS, 12)) + 2 * random.normal(size=(6, 12))[random.integers(6, size=_ROWS)]
    mostly_zero = sparse.csr_matrix(dense * (random.random(dense.shape) < 0.2))
    for rows in (dense, dense.astype(np.float32), mostly_zero):
        for name in ALGORITHMS:
            _fit(name, rows)
        ALGORITHMS["kmeans"].fit(InMemory(Block(rows[:2000]), METRICS["euclidean"]), [LARGE_K], FitOptions())
    for dtype in (np.float64, np.float32):
        unpack(pa.array([_EMPTY_SPARSE_VECTOR.tobytes()]), True, dtype)


def _fit(name: str, rows: Matrix) -> None:
    algorithm = ALGORITHMS[name]
    metric, block = METRICS[algorithm.metric or "euclidean"], Block(rows)
    small = block.take(slice(400))
    from_arrow = replace(block, rows=rows if sparse.issparse(rows) else read_only(rows))
    datasets: list[Dataset] = [InMemory(small, metric), InMemory(block, metric)]
    for data in [*datasets, Distributed(_Halves(from_arrow), metric)]:
        models = [fit.model for fit in algorithm.fit(data, [2, 5], FitOptions())]
        for model in models:
            model.assign(small.rows)
        measure(InMemory(small, metric), models)


@dataclass
class _Halves:
    """A source with two partitions and no Spark."""

    block: Block

    def __post_init__(self) -> None:
        self.count, self.width = len(self.block), self.block.width
        self.row_values = self.block.stored_values / self.count

    def fold(self, function: Callable[[Block], T]) -> T:
        halves = slice(self.count // 2), slice(self.count // 2, None)
        return merge(*(function(self.block.take(half)) for half in halves))

    def draw(self, seed: int, share: float) -> Block:
        return self.block.take(random_source(seed).random(self.count) < share)

    def close(self) -> None:
        pass
