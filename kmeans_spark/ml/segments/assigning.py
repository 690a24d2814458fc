"""Gives each customer a segment, and the columns that are written beside it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa

from kmeans_spark.features.table.learning import PreparedTable
from kmeans_spark.features.table.preparation import TablePreparation
from kmeans_spark.io.read.values import parsed
from kmeans_spark.ml.clustering.numbering import Numbered
from kmeans_spark.ml.clustering.result import ADDED, UNDER_EARLIER, side_by_side
from kmeans_spark.spark.rows import Rows


@dataclass(frozen=True)
class Assigner:
    """Its methods take rows that have been parsed."""

    preparation: TablePreparation
    model: Numbered
    names: Sequence[str] = ()

    def clusters(self, table: pa.Table) -> np.ndarray:
        return self.model.clusters[self.model.assign(self.preparation.encode(table))[0]]

    def columns(self, table: pa.Table) -> list[pa.Array]:
        """Those of ADDED."""
        rows = self.preparation.encode(table)
        positions, costs = self.model.assign(rows)
        distances = self.model.metric.distances(costs)
        return [
            pa.array(self.model.clusters[positions]),
            pa.array(distances, pa.float64()),
            pa.array(self.names, pa.string()).take(positions),
            pa.array(self.preparation.novelty(table, rows, distances)),
        ]


def assignments(
    prepared: PreparedTable, assigner: Assigner, earlier: Assigner | None, format: str
) -> tuple[Rows, pa.Schema]:
    """With an id, that and the computed columns. With none, every column of the input."""
    customers, types = prepared.customers, prepared.customers.table.types
    inputs = (
        [customers.id] if customers.id else [name for name in types.names if name not in customers.derived]
    )
    computed = customers.computed
    written = side_by_side([*inputs, *computed], [*ADDED.names, "previous_cluster"])
    # A CSV has no types, so there the cells stay as they were written.
    numbers = [name for name in assigner.preparation.names if prepared.parsed.formats[name].kind == "number"]
    typed = {customers.table.names.find(name): parsed(name) for name in numbers if format == "parquet"}
    typed = {
        name: twin
        for name, twin in typed.items()
        if types.field(name).type == pa.string() and name != customers.id
    }

    def fields(names: Sequence[str]) -> list[pa.Field]:
        return [
            pa.field(written[name], pa.float64() if name in typed else types.field(name).type)
            for name in names
        ]

    added = list(ADDED)
    schema = pa.schema([*fields(inputs), *added[:2], *fields(computed), *added[2:]])
    sources = {written[name]: typed.get(name, name) for name in written}
    rows = prepared.parsed.rows if customers.id else prepared.parsed.with_cells
    return rows.map(partial(_assigned, assigner, earlier, sources, schema.names)), schema


def _assigned(
    assigner: Assigner, earlier: Assigner | None, sources: dict[str, str], names: list[str], table: pa.Table
) -> pa.Table:
    columns = {name: table[source] for name, source in sources.items()}
    columns |= dict(zip(ADDED.names, assigner.columns(table), strict=True))
    assigned = pa.table({name: columns[name] for name in names})
    return assigned.append_column(UNDER_EARLIER, pa.array(earlier.clusters(table))) if earlier else assigned
