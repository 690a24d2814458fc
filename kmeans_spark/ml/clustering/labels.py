"""How the clusters agree with the known categories of --label."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from kmeans_spark.core.quality.agreement import Agreement
from kmeans_spark.errors import InputError
from kmeans_spark.features.tallies import count_combinations
from kmeans_spark.io.read.cells import as_text

MOST_LABELS = 10_000


@dataclass(frozen=True)
class LabelCounts:
    """The rows of each cluster and --label value. Rows with no label are left out."""

    name: str
    counts: Counter[tuple[int, str]]

    def __post_init__(self) -> None:
        if len({label for _, label in self.counts}) > MOST_LABELS:
            raise InputError(
                f"--label {self.name} has over {MOST_LABELS:,} different values; it should hold categories"
            )

    @staticmethod
    def of(name: str, clusters: np.ndarray, labels: pa.Array) -> LabelCounts:
        pairs = pa.table({"cluster": clusters, "label": as_text(labels)}).drop_null()
        return LabelCounts(name, count_combinations(*pairs.columns))

    def merge(self, other: LabelCounts) -> LabelCounts:
        return LabelCounts(self.name, self.counts + other.counts)

    def within(self, cluster: int) -> dict[str, int]:
        return {label: rows for (number, label), rows in sorted(self.counts.items()) if number == cluster}

    def scores(self) -> dict[str, float]:
        if not self.counts:
            return {}
        clusters, labels = (
            np.unique(each, return_inverse=True)[1] for each in zip(*self.counts, strict=True)
        )
        return Agreement.of(clusters, labels, np.array(list(self.counts.values()))).scores()
