"""What is known of each segment, in a form that a model stores and that survives a merge."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any

import numpy as np

from kmeans_spark.features.table import census, profiles
from kmeans_spark.features.table.census import Census
from kmeans_spark.features.table.preparation import TablePreparation
from kmeans_spark.ml.clustering.saved import SavedModel
from kmeans_spark.report.content import Accounting, Cluster, ColumnTreatment, MeasuredRule, Soundness, Trait


@dataclass(frozen=True, kw_only=True)
class SegmentFigures:
    """Each sequence follows `numbers`. `sums` are of the column `value`."""

    numbers: Sequence[int]
    sizes: Sequence[int]
    census: Mapping[str, Census] = field(default_factory=dict)
    value: str | None = None
    sums: Sequence[float] = ()
    rules: Sequence[MeasuredRule] = ()
    silhouettes: Sequence[float | None] = ()
    soundness: Soundness | None = None
    accounting: Accounting
    new: Sequence[int] | None = None  # None in a first run
    averages: Mapping[str, Sequence[float | None]] = field(default_factory=dict)  # where there is no census

    @staticmethod
    def of_table(saved: SavedModel, rows: Sequence[Mapping[str, str]]) -> SegmentFigures:
        """From the rows of a clusters.csv of format 1. With none, the sizes are not known."""
        columns = list(rows[0])[4:] if rows else []
        sizes = [int(row["size"]) for row in rows] or [0] * saved.model.k
        return SegmentFigures(
            numbers=saved.model.clusters.tolist(),
            sizes=sizes,
            accounting=Accounting(rows_read=sum(sizes), rows_clustered=sum(sizes)),
            averages={name: [float(row[name]) if row[name] else None for row in rows] for name in columns},
        )

    def traits(self, preparation: TablePreparation) -> list[Trait]:
        encodings = [
            each for each in (*preparation.features, *preparation.profile) if each.name in self.census
        ]
        return profiles.traits(encodings, self.census, preparation.names)

    def clusters(self, names: Sequence[str]) -> list[Cluster]:
        total = sum(self.sums)
        return [
            Cluster(
                number=number,
                name=names[i],
                size=self.sizes[i],
                silhouette=self.silhouettes[i] if self.silhouettes else None,
                value_share=self.sums[i] / total if total else None,
                rule=self.rules[i] if self.rules else None,
                is_new=number in (self.new or ()),
            )
            for i, number in enumerate(self.numbers)
        ]

    def merged(self, into: Mapping[int, int]) -> SegmentFigures:
        """What only the rows could tell of the merged segments is then unknown."""
        targets = np.array([into.get(number, number) for number in self.numbers])
        members = (np.unique(targets)[:, None] == targets).astype(np.int64)

        def rule(parts: list[MeasuredRule]) -> MeasuredRule:
            either = " OR ".join(f"({part.sql})" for part in parts)
            return parts[0] if len(parts) == 1 else MeasuredRule(sql=either, precision=None, recall=None)

        return replace(
            self,
            numbers=np.unique(targets).tolist(),
            sizes=(members @ self.sizes).tolist(),
            census={name: census.regrouped(each, members) for name, each in self.census.items()},
            sums=(members @ self.sums).tolist() if self.sums else (),
            rules=[rule([self.rules[i] for i in np.flatnonzero(row).tolist()]) for row in members]
            if self.rules
            else (),
            silhouettes=(),
            averages={},
            soundness=None,
        )

    def to_json(self) -> dict[str, Any]:
        return asdict(replace(self, census={})) | {
            "census": {n: census.to_json(each) for n, each in self.census.items()}
        }

    @staticmethod
    def from_json(values: Mapping[str, Any]) -> SegmentFigures:
        columns = [ColumnTreatment(**each) for each in values["accounting"]["columns"]]
        parts = {
            "census": {name: census.from_json(each) for name, each in values["census"].items()},
            "rules": [MeasuredRule(**each) for each in values["rules"]],
            "soundness": values["soundness"] and Soundness(**values["soundness"]),
            "accounting": Accounting(**values["accounting"] | {"columns": columns}),
        }
        return SegmentFigures(**{**values, **parts})
