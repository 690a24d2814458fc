"""Leaves out the columns that sparse rows in memory never use, since centres are dense."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
import scipy

from kmeans_spark.core.block import Block, as_rows, is_sparse
from kmeans_spark.core.history import MAX_CENTER_BYTES
from kmeans_spark.core.model import Fit


class UsedColumns:
    """`block` has only the columns in use, or is the block given where that would gain little."""

    def __init__(self, block: Block) -> None:
        self.block, self._width, self._used = block, block.width, None
        if not is_sparse(rows := block.rows):
            return
        used = np.zeros(block.width, bool)
        used[0] = used[rows.indices] = True
        if 3 * used.sum() < 2 * block.width:
            self._used = np.flatnonzero(used)
            places = (np.cumsum(used, dtype=np.int32) - 1)[rows.indices]
            rows = scipy.sparse.csr_matrix((rows.data, places, rows.indptr), (len(block), len(self._used)))
            self.block = replace(block, rows=as_rows(rows))

    def widen(self, centers: np.ndarray) -> np.ndarray:
        if self._used is None:
            return centers
        wide = np.zeros((len(centers), self._width))
        wide[:, self._used] = centers
        return wide

    def widen_fit(self, fit: Fit) -> Fit:
        centers = self.widen(fit.model.centers)
        history = [self.widen(step) for step in fit.center_history[: MAX_CENTER_BYTES // centers.nbytes]]
        return replace(fit, model=replace(fit.model, centers=centers), center_history=history)
