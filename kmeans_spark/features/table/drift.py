"""How far a column's distribution has moved between runs: the population stability index (PSI)."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa

from kmeans_spark.features.table.encoding import Category, Encoding, doubles

_COMMON_VALUE = 0.05


def histogram(encoding: Encoding, cells: pa.ChunkedArray) -> dict[str, Any]:
    """What a later run is compared with: counts by level, or by decile with the blanks apart."""
    bins = {"levels": list(encoding.levels)} if isinstance(encoding, Category) else {"edges": _edges(cells)}
    return {**bins, "counts": _counts(bins, cells).tolist()}


def stability_index(earlier: Mapping[str, Any], cells: pa.ChunkedArray) -> float:
    counts = np.array([earlier["counts"], _counts(earlier, cells)], float)
    counts = counts[:, counts.any(axis=0)] + 0.5  # half a row keeps an empty bin finite
    before, now = counts / counts.sum(axis=1, keepdims=True)
    return float(np.sum((now - before) * np.log(now / before)))


def blank_share(histogram: Mapping[str, Any]) -> float:
    counts, levels = histogram["counts"], histogram.get("levels")
    blanks = (
        counts[-1]
        if levels is None
        else sum(n for level, n in zip(levels, counts, strict=False) if not level)
    )
    return blanks / sum(counts)


def _edges(cells: pa.ChunkedArray) -> list[float]:
    values = doubles(cells)
    values = values[~np.isnan(values)]
    if not len(values):
        return []
    deciles = np.unique(np.quantile(values, np.arange(1, 10) / 10, method="lower"))
    # A common value gets a bin of its own, or a flag that is mostly set would have only one.
    common = [np.nextafter(edge, -np.inf) for edge in deciles if np.mean(values == edge) > _COMMON_VALUE]
    return np.union1d(deciles, common).tolist()


def _counts(bins: Mapping[str, Any], cells: pa.ChunkedArray) -> np.ndarray:
    if "levels" in bins:
        return np.bincount(Category("", bins["levels"]).codes(cells), minlength=len(bins["levels"]) + 1)
    edges = [*bins["edges"], np.inf]  # NaN sorts after infinity
    return np.bincount(np.searchsorted(edges, doubles(cells)), minlength=len(edges) + 1)
