"""Learns how to encode a table: which columns to use from all rows, and their shapes from a sample."""

from __future__ import annotations

import logging
import textwrap
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from kmeans_spark.errors import InputError
from kmeans_spark.features.table import drift, treatment
from kmeans_spark.features.table.customers import Customers
from kmeans_spark.features.table.encoding import Encoding
from kmeans_spark.features.table.parsed_rows import ParsedRows, SampledRows
from kmeans_spark.features.table.preparation import TablePreparation, kind_of
from kmeans_spark.features.table.redundancy import redundancy_weights
from kmeans_spark.features.table.roles import assign_roles
from kmeans_spark.io.read.cells import ColumnNames
from kmeans_spark.io.read.table import Table
from kmeans_spark.io.read.values import ColumnFormat, parsed
from kmeans_spark.language import say
from kmeans_spark.options import Options
from kmeans_spark.spark.runtime import Runtime

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class PreparedTable:
    """`value` is the column whose sum is shared out. `left_out` says why each other column is not used."""

    customers: Customers
    parsed: ParsedRows
    rows: SampledRows
    preparation: TablePreparation
    value: str | None
    left_out: Mapping[str, str]


def learn_preparation(
    customers: Customers,
    options: Options,
    earlier: TablePreparation | None,
    keeps_columns: bool,
    runtime: Runtime,
) -> PreparedTable:
    """A column that an `earlier` run used stays, under its name then, so the segments keep their meaning."""
    table = customers.table
    roles = assign_roles(customers, options, earlier, keeps_columns)
    encodings = (*earlier.features, *earlier.profile) if earlier else ()
    known = {found: each for each in encodings if (found := table.names.get(each.name))}
    names = {name: known[name].name if name in known else name for name in roles.kinds}
    value = _value_column(customers, options.value, names)
    kinds = {names[name]: kind for name, kind in roles.kinds.items()}
    rows = _parse(customers, kinds, value, earlier, runtime)
    for name in roles.kinds:
        why = treatment.objection(name, rows.stats[names[name]], rows.count, name in roles.asked_for)
        if why == treatment.CONSTANT and name in roles.asked_for:  # harmless, so no error
            roles.left_out |= {} if name in known or roles.is_profile(name) else {name: why}
        elif why and name not in known:
            roles.leave_out(name, why)
    fitted = [name for name in roles.kinds if name not in roles.left_out and not roles.is_profile(name)]
    roles.require_features(fitted)
    sampled = rows.sampled([names[name] for name in fitted], customers.id, options.seed)
    if counters := [
        n for n in fitted if n not in known and n not in roles.asked_for and _counts_rows(n, rows, sampled)
    ]:
        roles.left_out |= dict.fromkeys(counters, say("it only counts the rows"))
        roles.require_features(fitted := [name for name in fitted if name not in counters])
        if not customers.id:  # the counters were a part of each row's key
            sampled = rows.sampled([names[name] for name in fitted], None, options.seed)

    cells = {name: sampled.sample[parsed(names[name])] for name in fitted}
    features = [
        treatment.choose(names[n], rows.stats[names[n]], cells[n], options.scale, known.get(n))
        for n in fitted
    ]
    features = _weighed(features, pa.table(cells), options, is_rfm=bool(customers.rfm))
    profile = [
        treatment.describing(names[n], rows.stats[names[n]], options.scale)
        for n in names
        if roles.is_profile(n)
    ]
    preparation = TablePreparation(
        scale=options.scale,
        features=features,
        profile=profile,
        rfm=customers.rfm,
        derived=customers.derived,
        formats={**rows.formats, **customers.formats},
        uninformative={name: why for name, why in roles.left_out.items() if name in roles.kinds},
        histograms={
            each.name: drift.histogram(each, cells[name]) for name, each in zip(fitted, features, strict=True)
        },
    )
    _announce(preparation)
    return PreparedTable(customers, rows, sampled, preparation, value, roles.left_out)


def apply_preparation(
    customers: Customers, saved: TablePreparation, value: str | None, seed: int, runtime: Runtime
) -> PreparedTable:
    """New rows need not have the columns that only describe the segments."""
    names = customers.table.names
    saved = replace(saved, profile=[each for each in saved.profile if names.get(each.name)])
    value = value if value and names.get(value) else None
    rows = _parse(
        customers,
        {each.name: kind_of(each) for each in (*saved.features, *saved.profile)},
        value,
        saved,
        runtime,
    )
    return PreparedTable(customers, rows, rows.sampled(saved.names, customers.id, seed), saved, value, {})


def column_formats(
    table: Table, kinds: Mapping[str, str], earlier: TablePreparation | None
) -> dict[str, ColumnFormat]:
    """How to read each column as its kind. Cells that cannot be are named in the log, or stop the job."""
    formats, fitted = {}, set(earlier.names if earlier else ())
    for name, kind in kinds.items():
        found = table.names.find(name, "the model")
        was = f"{name!r} held numbers when the segments were made"
        table.schema.require_readable(
            found, kind, was if name in fitted else "correct them, or --exclude the column"
        )
        formats[name] = table.schema.format(found, kind, earlier.formats.get(name) if earlier else None)
    return formats


def _parse(
    customers: Customers,
    kinds: Mapping[str, str],
    value: str | None,
    earlier: TablePreparation | None,
    runtime: Runtime,
) -> ParsedRows:
    if value and kinds.get(value, "number") != "number":
        raise InputError(f"--value: column {value!r} does not hold numbers")
    kinds = {**kinds, **({value: "number"} if value else {})}
    return ParsedRows.of(customers, column_formats(customers.table, kinds, earlier), runtime)


def _value_column(customers: Customers, asked: str | None, names: Mapping[str, str]) -> str | None:
    if not asked:
        return "monetary" if customers.rfm else None
    found = customers.table.names.find(asked, "--value")
    if customers.table.schema.kind(found) != "number":
        raise InputError(f"--value: column {found!r} does not hold numbers")
    return names.get(found, found)


def _counts_rows(name: str, rows: ParsedRows, sampled: SampledRows) -> bool:
    """Measurements in so small a range would repeat."""
    values = sampled.sample[parsed(name)]
    return treatment.may_count_rows(rows.stats[name]) and len(values.unique()) == len(values)


def _weighed(features: list[Encoding], sample: pa.Table, options: Options, is_rfm: bool) -> list[Encoding]:
    """The three figures of RFM are meant to count alike, however they go together."""
    features = [replace(each, weight=1.0) for each in features]
    is_evened = options.scale == "auto" and not is_rfm
    weights = redundancy_weights(features, sample) if is_evened else np.ones(len(features))
    fitted = ColumnNames([each.name for each in features])
    if unused := [name for name in options.weights if fitted.get(name) is None]:
        used = textwrap.shorten(", ".join(each.name for each in features), 300)
        raise InputError(f"--weights: {unused[0]!r} is not one of the columns that are clustered on: {used}")
    asked = {fitted.get(name): weight for name, weight in options.weights.items()}
    return [
        replace(each, weight=float(weight * asked.get(each.name, 1)))
        for each, weight in zip(features, weights, strict=True)
    ]


def _announce(preparation: TablePreparation) -> None:
    log.info("Clustering on %s", textwrap.shorten(", ".join(preparation.names), 300))
    for name, why in preparation.uninformative.items():
        log.info("Leaving out %s: %s", name, why)
    for each in preparation.features:
        for code in getattr(each, "missing", ()):
            log.warning("Column %r: %.12g is taken for a missing value", each.name, code)
