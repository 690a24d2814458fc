"""The nearest centre of each row in memory, kept up to date as the centres move."""

from __future__ import annotations

import numpy as np

from kmeans_spark.core.block import Block
from kmeans_spark.core.kernels import nearest
from kmeans_spark.core.kernels.row_operations import kernel_centers, kernel_rows, read_only
from kmeans_spark.core.kernels.threads import over_ranges
from kmeans_spark.core.stats import Stats

_NONE = np.empty(0)


class Assignment:
    """Holds `labels`, `squares` and `margins` as `nearest.LabelledRows` and `nearest.Bounds` define them."""

    def __init__(self, block: Block, labels: np.ndarray | None = None) -> None:
        self.labels = np.full(len(block), -1, np.int32) if labels is None else labels.copy()
        self.squares = np.empty(len(block))
        self.margins = np.zeros(len(block))
        self._rows = kernel_rows(block.rows)
        self._weights = read_only(_NONE if block.weights is None else block.weights)
        self._row_length = block.stored_values / max(len(block), 1)

    def update(
        self,
        centers: np.ndarray | nearest.ScaledCenters,
        bound_decrease: np.ndarray | None = None,
        move_scales: np.ndarray | None = None,
        tally: bool = True,
    ) -> Stats:
        """Assigns rows to `centers`, and returns the change that this makes to the clusters' sums."""
        if isinstance(centers, np.ndarray):
            centers = nearest.scale_centers(kernel_centers(centers), isinstance(self._rows, np.ndarray))
        scaled, centers = centers, centers.centers
        bounds = nearest.Bounds(
            self.margins,
            np.zeros(len(centers)) if bound_decrease is None else bound_decrease,
            _NONE if move_scales is None else move_scales,
        )
        rows = nearest.LabelledRows(self._rows, self._weights, self.labels, self.squares)

        def run(start: int, stop: int) -> tuple[np.ndarray, np.ndarray]:
            return nearest.reassign(rows, start, stop, scaled, bounds, tally)

        work = (self._row_length + 8) * (len(centers) + 24)
        (offsets, totals), *others = over_ranges(run, len(self.labels), work)
        for more_offsets, more_totals in others:
            offsets += more_offsets
            totals += more_totals
        return Stats(centers, offsets, totals)
