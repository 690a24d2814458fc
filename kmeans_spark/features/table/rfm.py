"""Recency, frequency and monetary value of each customer, from transactions.

Only a row with a positive amount is a purchase. A refund subtracts from `monetary`, and does nothing else.
"""

from __future__ import annotations

import datetime
import logging
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kmeans_spark.errors import InputError
from kmeans_spark.features import keys
from kmeans_spark.features.expressions import Expression, with_expression
from kmeans_spark.features.row_counts import AFTER_AS_OF, BEFORE_WINDOW, Reasons, RowCounts, reject_blank
from kmeans_spark.features.table.stray_dates import DayCounts, usual_days
from kmeans_spark.io.read.cells import REASON, array_of, as_ids, is_text, mask_of, reject, usable, with_column
from kmeans_spark.io.read.counts import is_number_type
from kmeans_spark.io.read.table import Table
from kmeans_spark.io.read.values import ColumnFormat, parsed
from kmeans_spark.language import say
from kmeans_spark.spark.rows import Gathered
from kmeans_spark.spark.runtime import Runtime

log = logging.getLogger(__name__)

RFM_COLUMNS = ("recency", "frequency", "monetary")
NO_AMOUNT, NO_PURCHASE = say("the amount is not a number"), say("the customer has no purchase")
STRAY_DATE = say("the date is far from all the others")

_CUSTOMER, _DAY, _AMOUNT, _ORDER, _ROWS = "__customer", "__day", "__amount", "__order", "__rows"
# Amounts are summed as whole numbers of this part of a unit. Such sums are exact, so row order does not
# show in them, and a refund cancels its purchase to 0.
_PARTS = 1e8
_LARGEST_AMOUNT = 1e100
_FEW_ROWS = 5  # unreadable ones that a small file may have
_EPOCH = datetime.date(1970, 1, 1)


@dataclass(frozen=True)
class RfmRecipe:
    """The options as typed. With no `order`, frequency counts days with a purchase."""

    id: str | None
    date: str | None
    amount: str | None
    order: str | None = None
    window: int | None = None


@dataclass(frozen=True)
class Rfm:
    """`customers` has the id, RFM_COLUMNS and the columns that were carried. `counts` are of transactions."""

    customers: Table
    counts: RowCounts
    as_of: datetime.date
    formats: dict[str, ColumnFormat]


def build_rfm(
    table: Table,
    recipe: RfmRecipe,
    runtime: Runtime,
    as_of: datetime.date | None = None,
    carried: Mapping[str, ColumnFormat] = {},
    earlier: Mapping[str, ColumnFormat] = {},
) -> Rfm:
    """A `carried` column becomes each customer's mean of it, or commonest value."""
    if not (recipe.id and recipe.date and recipe.amount):
        needed = {"--id COL": recipe.id, "--date COL": recipe.date, "--amount SQL": recipe.amount}
        raise InputError("--rfm needs " + " and ".join(name for name, given in needed.items() if not given))
    id, date = table.names.find(recipe.id, "--id"), table.names.find(recipe.date, "--date")
    order = table.names.find(recipe.order, "--order") if recipe.order else None
    if id.lower() in RFM_COLUMNS:
        raise InputError(f"--id: {id!r} is the name of a column that --rfm writes")
    days, amount = (
        table.schema.dates(date, earlier.get(date)),
        Expression.of(recipe.amount, table, "--amount", earlier),
    )
    for name, format in {date: days, **amount.formats}.items():
        advice = "correct them" + (", or pass --date-format" if format.kind == "date" else "")
        table.schema.require_readable(
            name, format.kind, advice, few=_FEW_ROWS, outcome="their rows are rejected"
        )
    priced = with_expression(table, _AMOUNT, amount, "--amount", runtime)
    if not is_number_type(found := priced.types.field(_AMOUNT).type) or found == pa.bool_():
        raise InputError(
            f"--amount {recipe.amount!r} gives {'boolean' if found == pa.bool_() else found}, not numbers"
        )

    rows = priced.rows.map(partial(_screened, id, date, days, order))
    transactions = rows.map(partial(_transactions, id, order, carried))
    if not table.is_quick_to_read or pa.string() in table.types.types:
        transactions = transactions.cached(runtime, 8 * table.count * (4 + len(carried)))
    seen, by_day = transactions.total(lambda part: [Reasons.of(part), DayCounts.of(_DAY, part)])
    RowCounts(seen.counts, rows, table.types).require_rows()
    period = _Period.of(by_day, as_of, recipe.window)

    purchases = transactions.map(period.applied).map(usable).map(_purchases)
    totals = (
        purchases.grouped(_customer_keys).map(partial(_totals, id, period.as_of, carried)).cached(runtime)
    )
    tallies = totals.fold(lambda part: Gathered.of(_without_purchase(part)))
    parts = tallies.parts if tallies else []
    idle = pa.concat_tables(part for _, part in parts) if parts else pa.table({_CUSTOMER: [], _ROWS: []})
    reasons = period.reasons(seen.counts, by_day)
    reasons.update({NO_PURCHASE: (lost := sum(idle[_ROWS].to_pylist())), None: -lost})
    counts = RowCounts(
        reasons, rows.map(period.applied).map(partial(_reject_idle, id, idle[_CUSTOMER])), table.types
    )
    counts.require_rows()

    types = [table.types.field(id), *zip(RFM_COLUMNS, (pa.int32(), pa.int64(), pa.float64()), strict=True)]
    types += [(name, format.type) for name, format in carried.items()]
    count = sum(count for count, _ in parts)
    customers = Table.of_values(
        totals.map(lambda part: part.filter(pc.field("frequency") > 0)), pa.schema(types), count
    )
    last = _EPOCH + datetime.timedelta(period.as_of)
    log.info("Recency, frequency and monetary value of %s customers as of %s", f"{count:,}", last)
    return Rfm(customers, counts, last, {date: days, **amount.formats})


@dataclass(frozen=True)
class _Period:
    """Which days count, as days since 1970."""

    usual: tuple[float, float]
    as_of: int
    start: float

    @staticmethod
    def of(by_day: DayCounts, as_of: datetime.date | None, window: int | None) -> _Period:
        first, last = usual_days(by_day.all_rows)
        day = (as_of - _EPOCH).days if as_of else last
        return _Period((first, np.inf if as_of else last), day, day - window if window else -np.inf)

    def tests(self, days: np.ndarray) -> dict[str, np.ndarray]:
        is_stray = (days < self.usual[0]) | (days > self.usual[1])
        return {STRAY_DATE: is_stray, AFTER_AS_OF: days > self.as_of, BEFORE_WINDOW: days <= self.start}

    def applied(self, table: pa.Table) -> pa.Table:
        for reason, fails in self.tests(np.asarray(array_of(table, _DAY))).items():
            table = reject(table, fails, reason)
        return table

    def reasons(self, before: Counter[str | None], by_day: DayCounts) -> Counter[str | None]:
        reasons = before.copy()
        days, rows = np.array(list(by_day.usable_rows.items())).T
        for reason, fails in self.tests(days).items():
            reasons.update({reason: int(rows[fails].sum()), None: -int(rows[fails].sum())})
            rows = np.where(fails, 0, rows)
        return reasons


def _screened(id: str, date: str, days: ColumnFormat, order: str | None, table: pa.Table) -> pa.Table:
    """With the day, the amount as a double, and the first thing that is wrong with each row."""
    day, amount = days.read(table, date).cast(pa.int32()), ColumnFormat("number").read(table, _AMOUNT)
    day = pc.if_else(
        table[REASON].is_null().combine_chunks(), day, None
    )  # a broken row's cells may have shifted
    table = reject(reject_blank(id, table), mask_of(day.is_null()), say("no date in {column}", column=date))
    table = reject_blank(order, table) if order else table
    table = reject(table, ~(np.abs(np.asarray(amount)) < _LARGEST_AMOUNT), NO_AMOUNT)
    return with_column(table.append_column(_DAY, day), _AMOUNT, amount)


def _matched(cells: pa.Array) -> pa.Array:
    return as_ids(cells) if is_text(cells) else cells


def _transactions(
    id: str, order: str | None, carried: Mapping[str, ColumnFormat], table: pa.Table
) -> pa.Table:
    columns = {_CUSTOMER: array_of(table, id)} | {name: table[name] for name in (_DAY, _AMOUNT, REASON)}
    if order:
        columns[_ORDER] = _matched(array_of(table, order))
    return pa.table(columns | {parsed(name): format.read(table, name) for name, format in carried.items()})


def _purchases(table: pa.Table) -> pa.Table:
    """The day and the order stay only where the row is a purchase."""
    amounts = np.asarray(array_of(table, _AMOUNT))
    table = with_column(table.drop_columns(REASON), _AMOUNT, pa.array(np.rint(amounts * _PARTS)))
    for name in {_DAY, _ORDER} & set(table.column_names):
        table = with_column(table, name, pc.if_else(amounts > 0, array_of(table, name), None))
    return table


def _customer_keys(table: pa.Table) -> np.ndarray:
    cells = array_of(table, _CUSTOMER)
    if pa.types.is_integer(cells.type):
        return keys.mixed(np.asarray(cells).astype(np.uint64))
    return keys.id_keys(_CUSTOMER, table)


def _totals(id: str, as_of: int, carried: Mapping[str, ColumnFormat], table: pa.Table) -> pa.Table:
    written = array_of(table, _CUSTOMER)
    coded = _matched(written).dictionary_encode()
    customers, count = np.asarray(coded.indices), len(coded.dictionary)
    days = np.asarray(array_of(table, _DAY).fill_null(np.iinfo(np.int32).min))
    np.maximum.at(last := np.full(count, np.iinfo(np.int32).min), customers, days.astype(np.int64))
    orders = array_of(table, _ORDER if _ORDER in table.column_names else _DAY).dictionary_encode().indices
    pairs = np.sort(
        (customers.astype(np.int64) << 32 | np.asarray(orders.fill_null(0)))[mask_of(orders.is_valid())]
    )
    columns = {
        id: coded.dictionary
        if written.equals(_matched(written))
        else _commonest(customers, count, written, by_count=False),
        "recency": pa.array((as_of - last).astype(np.int32)),
        "frequency": np.bincount(pairs[np.diff(pairs, prepend=-1) > 0] >> 32, minlength=count),
        "monetary": np.bincount(customers, np.asarray(array_of(table, _AMOUNT)), count) / _PARTS,
    }
    for name, format in carried.items():
        cells = array_of(table, parsed(name))
        columns[name] = (
            _means(customers, count, cells)
            if format.kind == "number"
            else _commonest(customers, count, cells)
        )
    return pa.table(columns | {_CUSTOMER: coded.dictionary, _ROWS: np.bincount(customers)})


def _means(customers: np.ndarray, count: int, cells: pa.Array) -> pa.Array:
    values, filled = np.asarray(cells.fill_null(0)), np.bincount(customers, mask_of(cells.is_valid()), count)
    sums = np.bincount(customers, np.rint(values * _PARTS), count) / _PARTS
    return pa.array(sums / np.maximum(filled, 1), mask=filled == 0)


def _commonest(customers: np.ndarray, count: int, cells: pa.Array, by_count: bool = True) -> pa.Array:
    """Of each customer's values. Ties go to the least, so that the order of the rows does not show."""
    pairs = pa.table({"customer": customers, "value": cells}).drop_null()
    tally = pairs.group_by(["customer", "value"]).aggregate([([], "count_all")])
    tally = tally.sort_by([("count_all", "descending")] * by_count + [("value", "ascending")])
    return array_of(tally, "value").take(
        pc.index_in(pa.array(np.arange(count, dtype=np.int32)), tally["customer"])
    )


def _without_purchase(totals: pa.Table) -> tuple[int, pa.Table]:
    """How many customers have a purchase, and the others with their numbers of rows."""
    idle = totals.filter(pc.field("frequency") == 0).select([_CUSTOMER, _ROWS])
    return len(totals) - len(idle), idle


def _reject_idle(id: str, idle: pa.ChunkedArray, table: pa.Table) -> pa.Table:
    return (
        reject(table, mask_of(pc.is_in(_matched(array_of(table, id)), idle)), NO_PURCHASE)
        if len(idle)
        else table
    )
