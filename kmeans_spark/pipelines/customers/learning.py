"""Learns how to encode a table: what to do with a column from a sample, its scale from all rows."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa

from kmeans_spark.errors import InputError
from kmeans_spark.features import treatment
from kmeans_spark.features.table.census import Census, NumberCensus, take_census, tamed_fill
from kmeans_spark.features.table.encoding import Encoding, Number
from kmeans_spark.pipelines.customers.roles import Roles
from kmeans_spark.pipelines.flow.rows import Intake, Rows
from kmeans_spark.pipelines.flow.subject import CLUSTER

_SAMPLE_ROWS, _SAMPLE_CELLS = 100_000, 4_000_000


def stored(name: str) -> str:
    """What the rows call an input column once it is parsed."""
    return f"__parsed {name}"


@dataclass(frozen=True)
class Parsed:
    """The input's rows with some columns parsed, and a sample of those of the usable rows."""

    rows: Rows
    intake: Intake
    sample: Mapping[str, pa.ChunkedArray]

    @staticmethod
    def of(rows: Rows, intake: Intake, names: Sequence[str]) -> Parsed:
        intake.require_rows()
        share = min(_SAMPLE_ROWS, _SAMPLE_CELLS / len(names)) / intake.rows_used
        sample = rows.usable().sample(list(map(stored, names)), share)
        return Parsed(rows, intake, {name: sample[stored(name)] for name in names})


def census(rows: Rows, encodings: Sequence[Encoding], k: int | None = None) -> dict[str, Census]:
    """One pass: over all rows, or with `k` by cluster."""
    names = [encoding.name for encoding in encodings]
    columns = [*map(stored, names), *([CLUSTER] if k else [])]
    return dict(zip(names, rows.fold(columns, partial(take_census, encodings, k or 1)), strict=True))


def choose_encodings(
    parsed: Parsed, roles: Roles, scale: str, earlier: Mapping[str, Encoding]
) -> list[Encoding]:
    """Before scaling. A column that an earlier run used stays, or its segments would lose their meaning."""
    encodings = []
    for name, cells in parsed.sample.items():
        why = None if name in earlier else treatment.objection(cells, is_asked_for=name in roles.asked_for)
        if why:
            roles.leave_out(name, why)
        else:
            encodings.append(treatment.choose(name, cells, scale, earlier.get(name)))
    return encodings


def scaled(
    encoding: Encoding, figures: Census, rows: int, scale: str, earlier: Encoding | None
) -> Encoding | None:
    """None for a constant."""
    if not isinstance(encoding, Number) or not isinstance(figures, NumberCensus):
        return encoding
    mean, deviation = figures.spread(rows)
    if not np.isfinite(figures.squares).all():
        raise InputError(
            f"column {encoding.name!r} holds numbers too large to square; correct or --exclude it"
        )
    return treatment.scaled(encoding, tamed_fill(encoding) + mean, deviation, scale) if deviation else earlier
