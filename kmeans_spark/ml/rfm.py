"""Recency, frequency and monetary value, from a DataFrame of transactions."""

from __future__ import annotations

import datetime
from typing import Any

import pyarrow as pa

from kmeans_spark.features.table.rfm import RfmRecipe, build_rfm
from kmeans_spark.io.read.options import ReadOptions
from kmeans_spark.io.read.table import Table
from kmeans_spark.ml.clustering.stages import parsed_option, runtime_for
from kmeans_spark.spark.kinds import is_spark_frame
from kmeans_spark.spark.runtime import Runtime


def rfm(
    transactions: Any,
    id: str,
    date: str,
    amount: str,
    order: str | None = None,
    asOf: str | datetime.date | None = None,
    window: int | None = None,
    *,
    decimal: str | None = None,
    dateFormat: str | None = None,
) -> Any:
    """A DataFrame of the same kind, with each customer's `id`, `recency`, `frequency` and `monetary`.

    Only a row with a positive amount is a purchase; a refund only subtracts. Rows that cannot be used, and
    customers with no purchase, are left out and counted in the log. A Spark result is computed again for
    each action, so cache it.

    Parameters
    ----------
    transactions : a Spark or pandas DataFrame.
    id, date : its columns for the customer and the day.
    amount : a column, or Spark SQL such as "qty * price".
    order : the column of order numbers. Without it, `frequency` counts days with a purchase.
    asOf : the day that `recency` counts to. Later rows are left out. By default the last date.
    window : use only the days after `asOf` minus this many.
    decimal, dateFormat : how text columns write numbers and dates, where they do not show it.
    """
    recipe = RfmRecipe(id, date, amount, order, parsed_option("window", window, "window"))
    with runtime_for(transactions) as runtime:
        table = Table.of_frame(transactions, ReadOptions(decimal=decimal, date_format=dateFormat))
        found = build_rfm(table, recipe, runtime, parsed_option("as_of", asOf, "asOf"))
        found.counts.announce()
        return frame_like(transactions, found.customers, runtime)


def frame_like(transactions: Any, customers: Table, runtime: Runtime) -> Any:
    """The customers in a DataFrame of the kind that their transactions came in."""
    if is_spark_frame(transactions):
        return runtime.frame(customers.rows, customers.types)
    parts = customers.rows.select(customers.columns).collect()
    return pa.concat_tables(parts).sort_by(customers.columns[0]).to_pandas()
