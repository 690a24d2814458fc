"""The rows on which k-means searches for its start."""

from __future__ import annotations

import math

import numpy as np

from kmeans_spark.core.block import Block, fingerprints
from kmeans_spark.core.dataset import Dataset
from kmeans_spark.core.kmeans.large_k import searches_large_k
from kmeans_spark.core.model import FitOptions
from kmeans_spark.core.sizing import least_sample_rows, tier

# All tuned: a larger sample costs steps on the driver, and spares passes.
_SEARCH_ROWS = 5000
_ROWS_EACH, _LEAST_ROWS_EACH = 300, 60  # for each cluster
_SAMPLE_SHARE = 0.05
# On sentence embeddings at k=1,000, a start from 3 rows a cluster was above faiss's cost after 8 passes.
# One from 12 was under it after 2, and one from 24 at once.
_LARGE_K_ROWS_EACH = 24
_MOST_DRAWS = 4  # half a gigabyte on the driver


def search_sample(data: Dataset, k: int, options: FitOptions) -> Block:
    rows, seed = sample_rows(data, k, options), options.seed
    if data.whole is not None:  # its rows are in memory already, so no limit on samples applies
        return data.sample(seed, rows, least=rows)
    least = least_sample_rows(k)
    draws = math.ceil(min(_LARGE_K_ROWS_EACH * k, data.count) / max(data.most_sample_rows, least))
    draws = min(draws, _MOST_DRAWS * data.most_sample_rows // least, _MOST_DRAWS)
    if not searches_large_k(k, options) or draws < 2:
        return data.sample(seed, rows, least)
    # One draw is as much as Spark's driver can collect, and costs far less than a pass at this k.
    parts, seen = [], np.empty(0)
    for number in reversed(range(draws)):
        part = data.sample(seed + number, rows, least)
        marks = fingerprints(part.rows)
        parts.append(part.take(~np.isin(marks, seen)))
        seen = np.append(seen, marks)
    union = Block.concat(parts)
    return union.with_weights(union.row_weights * (len(parts[0]) / len(union)))


def sample_rows(data: Dataset, k: int, options: FitOptions) -> int:
    """Enough rows to show every cluster; more of a large input, as closer centres spare steps on all."""
    if searches_large_k(k, options):
        rows = _ROWS_EACH * k
    else:
        least, k = least_sample_rows(tier(k)), tier(k)
        rows = min(max(_SEARCH_ROWS, _ROWS_EACH * k, int(_SAMPLE_SHARE * data.count)), data.usual_sample_rows)
        least_each = int(min(max(data.row_values / 2, _LEAST_ROWS_EACH), _ROWS_EACH))  # wide rows are noisy
        rows = max(min(max(rows, least_each * k, _SEARCH_ROWS // 4), data.most_sample_rows), least)
    return data.count if 2 * rows >= data.count and data.whole is not None else rows
