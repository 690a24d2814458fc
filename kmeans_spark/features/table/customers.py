"""From the input to a row for each customer: --where, --rfm, --join and --derive, in that order."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from kmeans_spark.errors import InputError
from kmeans_spark.features.expressions import Expression, mentioned, require_readable, where, with_expression
from kmeans_spark.features.row_counts import RowCounts, reject_blank
from kmeans_spark.features.table.attributes import with_attributes
from kmeans_spark.features.table.preparation import TablePreparation, kind_of
from kmeans_spark.features.table.rfm import RFM_COLUMNS, RfmRecipe, build_rfm
from kmeans_spark.io.read.cells import ColumnNames
from kmeans_spark.io.read.table import Table
from kmeans_spark.io.read.values import ColumnFormat
from kmeans_spark.language import say
from kmeans_spark.options import Options
from kmeans_spark.spark.runtime import Runtime


@dataclass(frozen=True, kw_only=True)
class Customers:
    """`id` and `label` are columns of `table`. `formats` are of columns that only the input has."""

    table: Table
    id: str | None
    label: str | None = None
    rfm: RfmRecipe | None = None
    transactions: RowCounts | None = None
    derived: Mapping[str, Expression] = field(default_factory=dict)
    formats: Mapping[str, ColumnFormat] = field(default_factory=dict)
    notes: Sequence[str] = ()  # sentences for the report
    facts: Mapping[str, Any] = field(default_factory=dict)  # for summary.json

    @property
    def computed(self) -> list[str]:
        """The columns that the input does not have."""
        return [*(RFM_COLUMNS if self.rfm else ()), *self.derived]


def customers_to_fit(
    table: Table,
    attributes: Table | None,
    options: Options,
    earlier: TablePreparation | None,
    runtime: Runtime,
) -> Customers:
    for name in ("date", "amount", "order", "as_of", "window", "join"):
        if (attributes if name == "join" else getattr(options, name)) and not options.rfm:
            raise InputError(f"--{name.replace('_', '-')} needs --rfm")
    recipe = (
        RfmRecipe(options.id, options.date, options.amount, options.order, options.window)
        if options.rfm
        else None
    )
    columns = [*table.columns, *(attributes.columns if attributes else ())]
    wanted = [*options.features, *options.profile, *filter(None, [options.value])]
    wanted += [name for sql in options.derive.values() for name in mentioned(sql, columns)]
    customers = _customers(table, attributes, options, recipe, dict.fromkeys(wanted), earlier, runtime)
    for name, sql in options.derive.items():
        formats = earlier.derived[name].formats if earlier and name in earlier.derived else {}
        customers = _derived(
            customers, name, Expression.of(sql, customers.table, "--derive", formats), runtime
        )
    return customers


def customers_to_score(
    table: Table, attributes: Table | None, options: Options, saved: TablePreparation, runtime: Runtime
) -> Customers:
    """`options.id` is the model's, unless another was given."""
    wanted = {each.name: kind_of(each) for each in (*saved.features, *saved.profile)}
    wanted |= {name: format.kind for each in saved.derived.values() for name, format in each.formats.items()}
    recipe = saved.rfm and replace(saved.rfm, id=options.id or saved.rfm.id)
    customers = _customers(table, attributes, options, recipe, wanted, saved, runtime)
    for name, expression in saved.derived.items():
        customers = _derived(customers, name, expression.on(customers.table, "--model"), runtime)
    return customers


def _customers(
    table: Table,
    attributes: Table | None,
    options: Options,
    recipe: RfmRecipe | None,
    wanted: Mapping[str, str | None],
    earlier: TablePreparation | None,
    runtime: Runtime,
) -> Customers:
    """`wanted` are the columns that customers need beside the three of RFM, with their kinds if known."""
    known = earlier.formats if earlier else {}
    id = table.names.find(options.id, "--id") if options.id else None
    label = table.names.find(options.label, "--label") if options.label else None
    if options.where:
        table = where(table, options.where, known, runtime)
    if recipe is None:
        return Customers(
            table=replace(table, rows=table.rows.map(partial(reject_blank, id))) if id else table,
            id=id,
            label=label,
        )
    if label:
        raise InputError("--label needs a row for each customer, so it cannot go with --rfm")
    own = ColumnNames([*RFM_COLUMNS, *filter(None, [recipe.id]), *options.derive])
    wanted = {name: kind for name, kind in wanted.items() if own.get(name) is None}
    joined = _formats(attributes, wanted, known) if attributes else {}
    if attributes and not joined:
        raise InputError(
            "--join: name one of its columns in --features or --profile: "
            + ", ".join(attributes.columns[:20])
        )
    taken = ColumnNames(list(joined))
    carried = _formats(table, {name: kind for name, kind in wanted.items() if taken.get(name) is None}, known)
    rfm = build_rfm(table, recipe, runtime, options.as_of, carried, known)
    id = rfm.customers.columns[0]
    figures = {
        "used": rfm.counts.used,
        "customers": rfm.customers.count,
        "as_of": str(rfm.as_of),
        "amount": recipe.amount,
    }
    counted = say("orders") if recipe.order else say("days with a purchase")
    note = say(
        "{used:,} transactions gave {customers:,} customers. Recency is in days before {as_of}, "
        "frequency counts {counted}, and monetary is the sum of {amount}.",
        counted=counted,
        **figures,
    )
    return Customers(
        table=with_attributes(rfm.customers, id, attributes, joined, runtime)
        if attributes
        else rfm.customers,
        id=id,
        rfm=replace(recipe, id=id),
        transactions=rfm.counts,
        formats=rfm.formats | carried | joined,
        notes=[note],
        facts={"as_of": str(rfm.as_of), "transactions_used": rfm.counts.used},
    )


def _formats(
    table: Table, wanted: Mapping[str, str | None], known: Mapping[str, ColumnFormat]
) -> dict[str, ColumnFormat]:
    """Of those wanted columns that this table has."""
    formats = {}
    for asked, known_kind in wanted.items():
        if (name := table.names.get(asked)) and (kind := known_kind or table.schema.kind(name)) != "other":
            table.schema.require_readable(name, kind, "correct them")
            formats[name] = table.schema.format(name, kind, known.get(name))
    return formats


def _derived(customers: Customers, name: str, expression: Expression, runtime: Runtime) -> Customers:
    if customers.table.names.get(name) is not None:
        raise InputError(f"--derive: the input already has a column {name!r}; give the new one another name")
    require_readable(customers.table, expression)
    table = with_expression(customers.table, name, expression, "--derive", runtime)
    return replace(customers, table=table, derived={**customers.derived, name: expression})
