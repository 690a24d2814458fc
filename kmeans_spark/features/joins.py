"""Joins two sets of rows by id, whatever type or spelling each side holds its ids in."""

from __future__ import annotations

from functools import partial

import pyarrow as pa
import pyarrow.compute as pc

from kmeans_spark.errors import InputError
from kmeans_spark.features.keys import text_keys
from kmeans_spark.features.tallies import repeated_id
from kmeans_spark.io.read.cells import array_of, as_ids
from kmeans_spark.spark.rows import Rows

MATCHED = "__matched"
_ID, _IS_RIGHT = "__matched_id", "__is_right"


def joined(left: Rows, right: Rows, id: str, own: pa.Schema, added: pa.Schema, what: str) -> Rows:
    """The `own` columns of the left rows, the `added` ones of the right row with the same id, and MATCHED.

    Both have the column `id`. `what` names the right side, should it repeat an id.
    """
    sides = (
        rows.map(partial(_marked, id, types, rows is right)) for rows, types in ((left, own), (right, added))
    )
    return (
        next(sides)
        .grouped(lambda table: text_keys(array_of(table, _ID)), *sides)
        .map(partial(_joined, own, added, what))
    )


def _marked(id: str, types: pa.Schema, is_right: bool, table: pa.Table) -> pa.Table:
    ids = as_ids(array_of(table, id))
    return (
        table.select(types.names)
        .append_column(_ID, ids)
        .append_column(_IS_RIGHT, pa.repeat(is_right, len(ids)))
    )


def _joined(own: pa.Schema, added: pa.Schema, what: str, table: pa.Table) -> pa.Table:
    left, right = table.filter(pc.invert(table[_IS_RIGHT])), table.filter(table[_IS_RIGHT])
    if not len(left):
        return left
    if repeated := repeated_id(right[_ID]):
        raise InputError(f"{what}: the id {repeated}, and must be unique")
    places = pc.index_in(array_of(left, _ID), array_of(right, _ID))
    left = left.select(own.names)
    for field in added:
        left = left.append_column(
            field, right[field.name].take(places) if len(right) else pa.nulls(len(left), field.type)
        )
    return left.append_column(MATCHED, places.is_valid())
