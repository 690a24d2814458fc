"""What fitting or applying a model gives. The jobs publish it, and the estimators keep its model."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import pyarrow as pa

from kmeans_spark.features.row_counts import RowCounts
from kmeans_spark.ml.clustering.saved import SavedModel
from kmeans_spark.report.content import Accounting, Changes, ClusterReport, ColumnTreatment
from kmeans_spark.spark.rows import Rows

# What a model adds to a row.
ADDED = pa.schema(
    [
        ("cluster", pa.int32()),
        ("distance", pa.float64()),
        ("cluster_name", pa.string()),
        ("novelty", pa.float64()),
    ]
)
ADDED_SQL = "cluster int, distance double, cluster_name string, novelty double"
# In assignments: the cluster that the earlier run's boundaries give a row now. It is not written.
UNDER_EARLIER = "__under_earlier"
FEATURES = "__features"


@dataclass(frozen=True, kw_only=True)
class Result:
    """`assignments` have the columns of `types`: the id or all the input's, then `cluster` and the rest.

    `changes` has what the fit knows of them: the note, drift, `refitted` and `regrouped`. The job adds who
    moved. `merged` is what --merge did in this run, and `alarm` why the input looks broken.
    """

    saved: SavedModel
    report: ClusterReport  # its run and changes are filled in on publishing
    columns: Mapping[str, Sequence[Any]]  # of clusters.csv, after `share`
    figures: Mapping[str, Any] = field(default_factory=dict)  # more of summary.json
    counts: RowCounts
    id: str | None
    assignments: Rows
    types: pa.Schema
    has_earlier_clusters: bool = False  # the assignments have UNDER_EARLIER
    changes: Changes | None = None
    merged: Mapping[int, int] = field(default_factory=dict)
    alarm: str | None = None


@dataclass(frozen=True, kw_only=True)
class Vectors:
    """What `compare` races on. `rows` have KEY (a long), FEATURES (a list of doubles) and any label."""

    rows: Rows
    types: pa.Schema
    metric: str
    label: str | None
    features: Sequence[str]
    counts: RowCounts
    accounting: Accounting
    figures: Mapping[str, Any] = field(default_factory=dict)


def accounting_of(
    counts: RowCounts, clustered: int, columns: Sequence[ColumnTreatment], notes: Sequence[str]
) -> Accounting:
    return Accounting(
        rows_read=counts.read,
        rows_clustered=clustered,
        rejected=counts.rejected,
        filtered=counts.filtered,
        columns=columns,
        notes=notes,
    )


def cluster_table(
    report: ClusterReport, columns: Mapping[str, Sequence[Any]], is_first: bool
) -> dict[str, Sequence[Any]]:
    """clusters.csv, by column. One of the input's gives way to one of ours."""
    clusters, total = report.clusters, max(1, sum(cluster.size for cluster in report.clusters))
    table: dict[str, Sequence[Any]] = {
        "cluster": [each.number for each in clusters],
        "name": [each.name for each in clusters],
        "size": [each.size for each in clusters],
        "share": [each.size / total for each in clusters],
    }
    last: dict[str, Sequence[Any]] = (
        {"value_share": [each.value_share for each in clusters]} if report.value else {}
    )
    if any(each.rule for each in clusters):
        parts = {"rule": "sql", "rule_precision": "precision", "rule_recall": "recall"}
        last |= {
            name: [each.rule and getattr(each.rule, part) for each in clusters]
            for name, part in parts.items()
        }
    last["status"] = ["new" if each.is_new or is_first else "continued" for each in clusters]
    return (
        table
        | {f"{name} (input)" if name in table | last else name: cells for name, cells in columns.items()}
        | last
    )


def side_by_side(inputs: Sequence[str], added: Sequence[str]) -> dict[str, str]:
    """The name to write for each input column: it gives way to an added one."""
    ours = {name.lower() for name in added}
    taken = ours | {name.lower() for name in inputs}

    def free(name: str) -> str:
        return free(f"input_{name}") if name.lower() in taken else name

    return {name: free(name) if name.lower() in ours else name for name in inputs}
