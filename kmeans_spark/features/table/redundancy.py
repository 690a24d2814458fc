"""Weights under which columns that repeat each other count once."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from kmeans_spark.features.table.encoding import Encoding, encode

_ROWS = 20_000
# Squared correlations fade in between these. Less is chance, or the very groups that we are looking for.
_UNRELATED, _RELATED = 0.2, 0.5


def redundancy_weights(encodings: Sequence[Encoding], sample: pa.Table) -> np.ndarray:
    """One over the root of the sum of a column's squared correlations with all columns.

    A category has several coordinates, so the measure is the RV coefficient (Robert and Escoufier, 1976),
    which for two numbers is their squared correlation.
    """
    rows = encode(encodings, sample[:_ROWS])
    rows -= rows.mean(axis=0)
    starts = np.cumsum([0, *(len(encoding.axes) for encoding in encodings[:-1])])
    shared = np.add.reduceat(np.add.reduceat((rows.T @ rows) ** 2, starts, axis=0), starts, axis=1)
    own = np.sqrt(np.maximum(np.diag(shared), np.finfo(float).tiny))
    alike = shared / own / own[:, None]
    alike *= np.clip((alike - _UNRELATED) / (_RELATED - _UNRELATED), 0, 1)
    np.fill_diagonal(alike, 1)
    return np.round(alike.sum(axis=1) ** -0.5, 4)
