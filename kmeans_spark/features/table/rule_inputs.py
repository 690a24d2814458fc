"""How a rule's SQL must read a column, where its bare name would not give the values that were clustered."""

from __future__ import annotations

import pyarrow as pa

from kmeans_spark.features.table.learning import PreparedTable
from kmeans_spark.io.read.numbers import COMMA
from kmeans_spark.spark.sql import identifier


def readings(prepared: PreparedTable) -> dict[str, str]:
    """Text of plain numbers needs nothing: any table that is loaded from it holds them as numbers."""
    table, found = prepared.customers.table, {}
    for each in prepared.preparation.features:
        name = table.names.find(each.name)
        counts, format = table.schema.column(name), prepared.parsed.formats[each.name]
        sql = bare = identifier(name)
        if format.kind == "number" and table.types.field(name).type == pa.string():
            has_other_cells = counts.numbers + counts.nulls < table.reasons[None]
            if (
                format.units
                or format.sign == COMMA
                or any("," in each for each in counts.marks.examples.values())
            ):
                kept = "," if format.sign == COMMA else "."
                sql = f"regexp_replace(string({sql}), '[^-0-9{kept}]', '')"
                sql = f"replace({sql}, ',', '.')" if format.sign == COMMA else sql
            sql = f"try_cast({sql} AS DOUBLE)" if has_other_cells or sql != bare else sql
        for code in getattr(each, "missing", ()):
            sql = f"nullif({sql}, {code:.12g})"
        if sql != bare:
            found[each.name] = sql
    return found
