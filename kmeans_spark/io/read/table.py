"""An input whose rows have been counted."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import pyarrow as pa

from kmeans_spark.errors import InputError
from kmeans_spark.io.read.cells import FILE, REASON, ColumnNames, array_of, as_text, name_key
from kmeans_spark.io.read.columnar import with_usual_types
from kmeans_spark.io.read.counts import ColumnCounts, TableCounts
from kmeans_spark.io.read.options import ReadOptions
from kmeans_spark.io.read.schema import Schema
from kmeans_spark.spark.kinds import is_spark_frame, refuse_stream
from kmeans_spark.spark.rows import LocalRows, Rows
from kmeans_spark.spark.spark_rows import SparkRows

_PARTITION_CELLS = 1 << 23


@dataclass(frozen=True)
class Table:
    """`rows` have the columns of `types`, then REASON and FILE.

    Cells of text files and workbooks are strings as written, trimmed, and null where empty. Other formats
    keep their own types. `schema` says how to read cells as values.
    """

    rows: Rows
    types: pa.Schema
    schema: Schema
    is_quick_to_read: bool = False  # faster than from Spark's cache, as Parquet on a disk is

    @staticmethod
    def of(rows: Rows, counts: TableCounts, options: ReadOptions, files: Sequence[str] = ()) -> Table:
        """From tables whose columns and types differ from file to file."""
        columns = sorted(counts.columns.values(), key=lambda column: column.place)
        types = pa.schema((each.name, _common_type(each.name, each.types)) for each in columns)
        return Table(rows.map(partial(_conformed, types)), types, Schema(counts, options, files))

    @staticmethod
    def of_frame(data: Any, options: ReadOptions) -> Table:
        """From a Spark or pandas DataFrame."""
        rows: Rows = (
            SparkRows.of_frame(_without_vectors(data))
            if is_spark_frame(data)
            else LocalRows([from_pandas(data)])
        )
        rows = rows.map(partial(as_cells, in_utc=is_spark_frame(data)))
        counts = rows.fold(partial(TableCounts.of, options.date_format))
        if counts is None:
            raise InputError("the input has no rows")
        if isinstance(rows, SparkRows):  # shuffles are sized by this, and Spark's own default is 200
            rows = replace(
                rows, partitions=1 + counts.reasons.total() * len(counts.columns) // _PARTITION_CELLS
            )
        return Table.of(rows, counts, options)

    @staticmethod
    def of_values(rows: Rows, types: pa.Schema, count: int) -> Table:
        """From rows that we computed, which are all usable and need no counting."""
        columns = {name_key(each.name): ColumnCounts(each.name, (0, 0), {each.type}) for each in types}
        counts = TableCounts(Counter({None: count}), columns, {}, {})
        return Table(
            rows.map(lambda table: as_cells(table.select(types.names))), types, Schema(counts, ReadOptions())
        )

    @property
    def columns(self) -> list[str]:
        return list(self.types.names)

    @property
    def reasons(self) -> Mapping[str | None, int]:
        return self.schema.counts.reasons

    @property
    def count(self) -> int:
        return self.schema.counts.reasons.total()

    @property
    def row_types(self) -> pa.Schema:
        return self.types.append(pa.field(REASON, pa.string())).append(pa.field(FILE, pa.int32()))

    @cached_property
    def names(self) -> ColumnNames:
        return ColumnNames(self.columns)


def from_pandas(frame: Any) -> pa.Table:
    """A column of objects that Arrow has no one type for becomes text."""
    if not hasattr(frame, "iloc"):
        raise InputError(f"expected a Spark or pandas DataFrame, not {type(frame).__name__}")

    def cells(column: Any) -> pa.Array:
        try:
            return pa.array(column, from_pandas=True)
        except (pa.ArrowInvalid, pa.ArrowTypeError, OverflowError):
            return pa.array(column.astype(str), pa.string(), mask=column.isna().to_numpy())

    return pa.table([cells(column) for _, column in frame.items()], list(map(str, frame.columns)))


def as_cells(table: pa.Table, in_utc: bool = False) -> pa.Table:
    """A typed table as the reader gives it. `in_utc` is for Spark's timestamps, which have no zone."""
    table = with_usual_types(table)
    if in_utc:
        utc = pa.timestamp("us", "UTC")
        table = table.cast(
            pa.schema((f.name, utc if getattr(f.type, "tz", None) else f.type) for f in table.schema)
        )
    table = table.append_column(REASON, pa.nulls(len(table), pa.string()))
    return table.append_column(FILE, pa.array(np.zeros(len(table), np.int32)))


def _without_vectors(frame: Any) -> Any:
    """Arrow cannot carry a user-defined type."""
    from pyspark.sql.types import UserDefinedType

    from kmeans_spark.spark.columns import column

    refuse_stream(frame)
    own = [field.name for field in frame.schema if isinstance(field.dataType, UserDefinedType)]
    return frame.withColumns({name: column(name).cast("string") for name in own}) if own else frame


def _common_type(name: str, types: set[pa.DataType]) -> pa.DataType:
    try:
        schemas = [pa.schema([(name, each)]) for each in sorted(types, key=str)]
        return pa.unify_schemas(schemas, promote_options="permissive").types[0]
    except (pa.ArrowInvalid, pa.ArrowTypeError):
        if any(map(pa.types.is_nested, types)):
            found = " and ".join(sorted(map(str, types)))
            raise InputError(f"column {name!r} holds {found} in different files") from None
        return pa.string()


def _conformed(types: pa.Schema, table: pa.Table) -> pa.Table:
    names = [*types.names, REASON, FILE]
    if table.column_names == names and table.schema.types[:-2] == types.types:
        return table.replace_schema_metadata()
    own = {name_key(name): name for name in table.column_names}

    def cells(field: pa.Field) -> pa.Array:
        if name_key(field.name) not in own:
            return pa.nulls(len(table), field.type)
        found = array_of(table, own[name_key(field.name)])
        return (
            as_text(found) if field.type == pa.string() != found.type else found.cast(field.type, safe=False)
        )

    return pa.table([*map(cells, types), table[REASON], table[FILE]], names)
