"""All that a model has learned about its input, and how it is saved."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa

from kmeans_spark.features.expressions import Expression
from kmeans_spark.features.table import encoding
from kmeans_spark.features.table.encoding import Encoding
from kmeans_spark.features.table.rfm import RfmRecipe
from kmeans_spark.io.read.values import ColumnFormat, parsed


@dataclass(frozen=True, kw_only=True)
class TablePreparation:
    scale: str
    features: Sequence[Encoding]
    profile: Sequence[Encoding] = ()
    rfm: RfmRecipe | None = None
    derived: Mapping[str, Expression] = field(default_factory=dict)
    formats: Mapping[str, ColumnFormat] = field(default_factory=dict)  # how the input wrote each column
    uninformative: Mapping[str, str] = field(default_factory=dict)  # a column that was left out, to why
    histograms: Mapping[str, Any] = field(default_factory=dict)  # of each feature, for drift
    usual_distance: float = 1.0  # 99% of the rows had no more, so it is a novelty of 1

    @property
    def names(self) -> list[str]:
        return [each.name for each in self.features]

    @property
    def axes(self) -> list[str]:
        return encoding.axes(self.features)

    def values(self, table: pa.Table) -> pa.Table:
        """The features' columns of rows that have been parsed."""
        return table.select([parsed(name) for name in self.names])

    def encode(self, table: pa.Table) -> np.ndarray:
        return encoding.encode(self.features, self.values(table))

    def novelty(self, table: pa.Table, rows: np.ndarray, distances: np.ndarray) -> np.ndarray:
        """The distance to the centre had nothing been capped or clipped, as a multiple of the usual."""
        cut_off = encoding.squares_cut_off(self.features, self.values(table), rows)
        return np.sqrt(distances**2 + cut_off) / self.usual_distance

    def to_json(self) -> dict[str, Any]:
        return {
            "scale": self.scale,
            "rfm": self.rfm and asdict(self.rfm),
            "features": list(map(encoding.to_json, self.features)),
            "profile": list(map(encoding.to_json, self.profile)),
            "derived": {name: each.to_json() for name, each in self.derived.items()},
            "formats": {name: each.to_json() for name, each in self.formats.items()},
            "uninformative": dict(self.uninformative),
            "histograms": dict(self.histograms),
            "usual_distance": self.usual_distance,
        }

    @staticmethod
    def from_json(values: Mapping[str, Any]) -> TablePreparation:
        """Format 1 has no derived columns, formats or usual distance."""
        return TablePreparation(
            scale=values["scale"],
            rfm=RfmRecipe(**values["rfm"]) if values["rfm"] else None,
            features=list(map(encoding.from_json, values["features"])),
            profile=list(map(encoding.from_json, values["profile"])),
            derived={name: Expression.from_json(each) for name, each in values.get("derived", {}).items()},
            formats={name: ColumnFormat.from_json(each) for name, each in values.get("formats", {}).items()},
            uninformative=values["uninformative"],
            histograms=values["histograms"],
            usual_distance=values.get("usual_distance", 1.0),
        )


def kind_of(each: Encoding) -> str:
    """How its column is read."""
    return "number" if encoding.takes_numbers(each) else "text"
