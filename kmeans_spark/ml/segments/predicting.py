"""Gives segments to a DataFrame or to one record, reading each column as the model remembers it."""

from __future__ import annotations

import warnings
from collections.abc import Mapping
from functools import partial
from numbers import Real
from typing import Any

import numpy as np
import pyarrow as pa

from kmeans_spark.errors import InputError
from kmeans_spark.features.expressions import Expression, with_expression
from kmeans_spark.features.table.learning import column_formats
from kmeans_spark.features.table.preparation import TablePreparation, kind_of
from kmeans_spark.io.read.cells import ColumnNames, is_blank, is_text
from kmeans_spark.io.read.options import ReadOptions
from kmeans_spark.io.read.table import Table, as_cells
from kmeans_spark.io.read.values import ColumnFormat, parsed
from kmeans_spark.ml.clustering.result import ADDED, ADDED_SQL, side_by_side
from kmeans_spark.ml.clustering.stages import runtime_for
from kmeans_spark.ml.segments.assigning import Assigner

_RESULT = "__segment"
_SQL_TYPES = {"number": "double", "date": "date", "text": "string", "flag": "boolean"}
_CELLS_TO_JUDGE = 20


def transform_pandas(assigner: Assigner, frame: Any, added: Mapping[str, str]) -> Any:
    """All rows are at hand, so they are counted and read as `score` would."""
    preparation = assigner.preparation
    results = pa.table([[]] * len(ADDED), schema=ADDED)
    if len(frame):
        table = Table.of_frame(frame, ReadOptions())
        with runtime_for(frame) as runtime:
            for name, expression in _to_derive(preparation, table.names).items():
                table = with_expression(table, name, expression.on(table, "the model"), "derive", runtime)
        formats = column_formats(
            table, {each.name: kind_of(each) for each in preparation.features}, preparation
        )
        (cells,) = table.rows.collect()
        values = pa.table(
            {parsed(name): each.read(cells, table.names.find(name)) for name, each in formats.items()}
        )
        results = pa.table(assigner.columns(values), schema=ADDED)
    renamed = side_by_side(list(map(str, frame.columns)), list(added.values()))
    frame = frame.rename(columns={old: new for old, new in renamed.items() if old != new})
    return frame.assign(**{name: results[part].to_numpy() for part, name in added.items()})


def transform_spark(assigner: Assigner, frame: Any, added: Mapping[str, str]) -> Any:
    """Lazy, so it works on a stream. Only the columns that the model reads cross to Python."""
    from pyspark.sql import functions as F

    from kmeans_spark.spark.columns import column
    from kmeans_spark.spark.udf import arrow_column

    def cells(name: str) -> Any:
        found = ColumnNames(frame.columns).find(name, "the model")
        kind = frame.schema[found].dataType.typeName()
        if kind == "timestamp":  # as its day in UTC, which Arrow would not be told before Spark 4.1
            return F.date_from_unix_date(F.floor(F.unix_seconds(column(found)) / 86_400).cast("int"))
        # By way of pandas, a null would turn these into other types.
        return column(found).cast("string") if kind in ("boolean", "void") else column(found)

    preparation, inputs = assigner.preparation, frame.columns
    for name, expression in _to_derive(preparation, ColumnNames(inputs)).items():
        operands = {
            key: arrow_column(partial(_read, source, format), _SQL_TYPES[format.kind], cells(source))
            for key, (source, format) in expression.inputs.items()
        }
        frame = expression.added_in_spark(frame.withColumns(operands), name, "derive")
    frame = frame.withColumn(
        _RESULT, arrow_column(partial(_assigned, assigner), ADDED_SQL, *map(cells, preparation.names))
    )
    renamed = side_by_side(inputs, list(added.values()))
    results = [F.col(_RESULT)[part].alias(name) for part, name in added.items()]
    return frame.select(
        *(column(old).alias(new) if old != new else column(old) for old, new in renamed.items()), *results
    )


def predict_one(assigner: Assigner, record: Mapping[str, Any]) -> int:
    """Plain numbers never become Arrow arrays, which would take most of the time."""
    preparation, record = assigner.preparation, dict(record)
    if preparation.derived:
        for name, expression in _to_derive(preparation, ColumnNames(list(map(str, record)))).items():
            record[name] = _derived_value(name, expression, record)
    row = np.zeros(assigner.model.width)
    start = 0
    for each in preparation.features:
        value = _value_in(record, each.name)
        if not isinstance(value, str if kind_of(each) == "text" else Real):
            value = _one_value(each.name, _format_of(preparation, each.name, kind_of(each)), value)[0].as_py()
        start += each.encode_one(value, row[start:])
    return int(assigner.model.clusters[assigner.model.assign(row[None])[0][0]])


def _to_derive(preparation: TablePreparation, columns: ColumnNames) -> dict[str, Expression]:
    """A derived column that the rows already have is taken as it is."""
    return {name: each for name, each in preparation.derived.items() if columns.get(name) is None}


def _format_of(preparation: TablePreparation, name: str, kind: str) -> ColumnFormat:
    known = preparation.formats.get(name)
    return known if known and known.kind == kind else ColumnFormat(kind)


def _read(name: str, format: ColumnFormat, cells: pa.Array, is_strict: bool = False) -> pa.Array:
    """Where the rows cannot be counted first, each batch must do."""
    table = as_cells(pa.table({"cells": cells}))
    values, cells = format.read(table, "cells"), table["cells"].combine_chunks()
    if is_text(cells) and values.null_count > cells.null_count:
        filled = ~is_blank(cells)
        if unreadable := cells.filter(filled & np.asarray(values.is_null())):
            fact = f"column {name!r} should hold {format.kind}s, and holds {unreadable[0].as_py()!r}"
            if is_strict or 2 * len(unreadable) > max(filled.sum(), _CELLS_TO_JUDGE):
                raise InputError(fact)
            warnings.warn(f"{fact}, which counts as a blank", stacklevel=2)
    return values


def _assigned(assigner: Assigner, *columns: pa.Array) -> pa.Array:
    preparation = assigner.preparation
    values = {
        parsed(each.name): _read(each.name, _format_of(preparation, each.name, kind_of(each)), cells)
        for each, cells in zip(preparation.features, columns, strict=True)
    }
    return pa.StructArray.from_arrays(assigner.columns(pa.table(values)), fields=list(ADDED))


def _value_in(record: Mapping[Any, Any], name: str) -> Any:
    if name in record:
        return record[name]
    keys = {str(key): key for key in record}
    return record[keys[ColumnNames(list(keys)).find(name, "the model")]]


def _one_value(name: str, format: ColumnFormat, value: Any) -> pa.Array:
    return _read(name, format, pa.array([value], from_pandas=True), is_strict=True)


def _derived_value(name: str, expression: Expression, record: Mapping[str, Any]) -> Any:
    if not (function := expression.arithmetic()):
        raise InputError(
            f"{name!r} is derived by SQL that only Spark can evaluate, so the record must hold its value"
        )
    operands = {
        key: _one_value(column, format, _value_in(record, column))
        for key, (column, format) in expression.inputs.items()
    }
    return function(operands, 1)[0].as_py()
