"""Checks a DataFrame's columns, and selects them in the form that crosses to Python.

The selection is SQL text: Column objects would cost several calls to the JVM for each feature.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T

from kmeans_spark.core.screening import Screen
from kmeans_spark.errors import InputError
from kmeans_spark.spark.arrow import Layout
from kmeans_spark.spark.columns import Columns
from kmeans_spark.spark.sql import identifier

_NUMBERS = (T.NumericType, T.BooleanType)


class FeatureProjection(NamedTuple):
    """`sql` gives a vector or an array. The layout's width is 0 where only the rows can tell."""

    sql: str
    others: list[Column]
    layout: Layout

    @property
    def features(self) -> Column:
        # Spark's SQL parser takes a third of a second to start, and a plain name does not need it.
        return F.col(self.sql) if self.sql.startswith("`") else F.expr(self.sql)

    def lists(self) -> list[Column]:
        """The features as plain Arrow types. Spark takes quadratic time to write null lists."""
        empty = F.array()
        if not self.layout.vectors:
            return [F.coalesce(self.features, empty)]
        parts = F.unwrap_udt(self.features)
        size = F.when(parts["type"] == 0, parts["size"]).otherwise(-1)
        return [F.coalesce(parts["values"], empty), F.coalesce(parts["indices"], empty), size]


def project(frame: DataFrame, columns: Columns, screen: Screen) -> FeatureProjection:
    vectors, single, width = False, False, 0
    if not isinstance(columns.features, str):
        features = f"array({', '.join(_number(frame, name, 'double') for name in columns.features)})"
        width = len(columns.features)
    else:
        found, features = data_type(frame, columns.features), _sql_name(frame, columns.features)
        if isinstance(found, T.UserDefinedType) and found.simpleString() == "vector":
            vectors = True
        elif not (isinstance(found, T.ArrayType) and isinstance(found.elementType, _NUMBERS)):
            raise InputError(
                f"Column {columns.features!r} must hold vectors or arrays of numbers, not "
                f"{found.simpleString()}. For plain number columns, set featuresCols."
            )
        elif isinstance(found.elementType, T.FloatType):
            single = True
        else:
            features = f"cast({features} as array<double>)"
    others = [_number(frame, columns.weight, "double")] if columns.weight else []
    others += [_number(frame, name, "long") for name in columns.labels]
    layout = Layout(screen, vectors, np.float32 if single else np.float64, columns.labels, width)
    return FeatureProjection(features, list(map(F.expr, others)), layout)


def select(frame: DataFrame, expressions: Sequence[Column]) -> DataFrame:
    return frame.select([expression.alias(f"c{number}") for number, expression in enumerate(expressions)])


def data_type(frame: DataFrame, name: str) -> T.DataType:
    """Resolves a name as Spark does: letter case aside, and into structs."""
    if _is_nested(frame, name):
        return frame.select(resolved(frame, name)).schema[0].dataType
    return _field(frame, name).dataType


def resolved(frame: DataFrame, name: str) -> Column:
    return F.expr(_sql_name(frame, name))


def _sql_name(frame: DataFrame, name: str) -> str:
    if not _is_nested(frame, name):
        return identifier(name)
    _field(frame, name.split(".")[0], asked=name)
    return ".".join(map(identifier, name.split(".")))


def _is_nested(frame: DataFrame, name: str) -> bool:
    return "." in name and name.lower() not in map(str.lower, frame.columns)


def _field(frame: DataFrame, name: str, asked: str | None = None) -> T.StructField:
    fields = frame.schema.fields
    found = [f for f in fields if f.name == name] or [f for f in fields if f.name.lower() == name.lower()]
    if not found:
        known = ", ".join(field.name for field in fields[:20]) + (", ..." if len(fields) > 20 else "")
        raise InputError(f"There is no column {asked or name!r}. The columns are: {known}.")
    return found[0]


def _number(frame: DataFrame, name: str, kind: str) -> str:
    found = data_type(frame, name)
    if not isinstance(found, _NUMBERS):
        raise InputError(f"Column {name!r} must hold numbers, not {found.simpleString()}.")
    return f"cast({_sql_name(frame, name)} as {kind})"
