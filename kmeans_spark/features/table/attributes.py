"""--join: adds columns from a table of attributes to the customers that transactions gave."""

from __future__ import annotations

import logging
from collections.abc import Mapping
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc

from kmeans_spark.errors import InputError
from kmeans_spark.features.joins import MATCHED, joined
from kmeans_spark.features.row_counts import reject_blank
from kmeans_spark.io.read.cells import array_of, usable
from kmeans_spark.io.read.table import Table
from kmeans_spark.io.read.values import ColumnFormat
from kmeans_spark.spark.rows import Gathered
from kmeans_spark.spark.runtime import Runtime

log = logging.getLogger(__name__)


def with_attributes(
    customers: Table, id: str, attributes: Table, formats: Mapping[str, ColumnFormat], runtime: Runtime
) -> Table:
    """A customer that the attributes lack gets blanks."""
    own_id = attributes.names.find(id, "--join")
    for reason, count in attributes.reasons.items():
        if reason and count:
            log.warning("--join: %s rows cannot be used: %s", f"{count:,}", reason)

    def values(table: pa.Table) -> pa.Table:
        return pa.table(
            {id: array_of(table, own_id)} | {name: each.read(table, name) for name, each in formats.items()}
        )

    added = pa.schema((name, format.type) for name, format in formats.items())
    right = attributes.rows.map(partial(reject_blank, own_id)).map(usable).map(values)
    rows = joined(
        customers.rows.select(customers.columns), right, id, customers.types, added, "--join"
    ).cached(runtime)
    matches = rows.fold(lambda table: Gathered.of(pc.sum(table[MATCHED]).as_py()))
    missing = customers.count - sum(matches.parts if matches else ())
    if missing == customers.count:
        raise InputError(f"--join: no value of {own_id} there is one of the transactions' customers")
    if missing:
        log.warning("--join has no row for %s of %s customers", f"{missing:,}", f"{customers.count:,}")
    return Table.of_values(rows, pa.schema([*customers.types, *added]), customers.count)
