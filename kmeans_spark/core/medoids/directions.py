"""Unit rows for cosine that still know their lengths, since a medoid is a row as it was given."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeVar

from kmeans_spark.core.block import Block, Matrix
from kmeans_spark.core.dataset import Dataset
from kmeans_spark.core.metrics import METRICS, Cosine

T = TypeVar("T")


class UnscaledCosine(Cosine):
    """Opens a dataset whose rows are checked for cosine, but keep their lengths."""

    def prepare(self, rows: Matrix) -> Matrix:
        return rows


class Directions(Dataset):
    """The unit rows of a dataset opened with `UnscaledCosine`. Medoids are drawn from `given`."""

    def __init__(self, given: Dataset) -> None:
        self.given, self.metric = given, METRICS["cosine"]
        self.count, self.width, self.row_values = given.count, given.width, given.row_values
        self.whole = None if given.whole is None else _unit(given.whole)

    @property
    def passes(self) -> int:  # type: ignore[override]
        return self.given.passes

    def fold(self, function: Callable[[Block], T]) -> T:
        return self.given.fold(lambda block: function(_unit(block)))

    def _draw(self, seed: int, share: float) -> Block:
        return _unit(self.given._draw(seed, share))

    def close(self) -> None:
        self.given.close()


def _unit(block: Block) -> Block:
    return Block(METRICS["cosine"].prepare(block.rows), block.weights, block.labels)
