"""What became of the rows that were read: each is used, left out on purpose, or rejected."""

from __future__ import annotations

import logging
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from kmeans_spark.errors import InputError
from kmeans_spark.io.read.cells import REASON, array_of, is_blank, reject
from kmeans_spark.io.read.counts import count_reasons
from kmeans_spark.language import say
from kmeans_spark.spark.rows import LocalRows, Rows

log = logging.getLogger(__name__)

# A row with one of these reasons is not at fault, and is not written to rejected/.
FAILS_WHERE = say("it does not meet --where")
AFTER_AS_OF = say("it is after --as-of")
BEFORE_WINDOW = say("it is before --window")
_ON_PURPOSE = (FAILS_WHERE, AFTER_AS_OF, BEFORE_WINDOW)


@dataclass(frozen=True)
class Reasons:
    """The result of a pass that counts rows by REASON."""

    counts: Counter[str | None]

    @staticmethod
    def of(table: pa.Table) -> Reasons:
        return Reasons(count_reasons(table))

    def merge(self, other: Reasons) -> Reasons:
        return Reasons(self.counts + other.counts)


@dataclass(frozen=True)
class RowCounts:
    """`rows` are all that were read, with the input's columns, which `types` lists, and REASON."""

    reasons: Mapping[str | None, int]
    rows: Rows
    types: pa.Schema

    @property
    def read(self) -> int:
        return sum(self.reasons.values())

    @property
    def used(self) -> int:
        return self.reasons.get(None, 0)

    @property
    def filtered(self) -> dict[str, int]:
        return {reason: self.reasons[reason] for reason in _ON_PURPOSE if self.reasons.get(reason)}

    @property
    def rejected(self) -> dict[str, int]:
        return dict(
            sorted((why, n) for why, n in self.reasons.items() if n and why and why not in _ON_PURPOSE)
        )

    def rejected_rows(self) -> Rows:
        """Where nothing was rejected, the input is not read again."""
        return self.rows.map(_rejected) if self.rejected else LocalRows([])

    def require_rows(self) -> None:
        if not self.read:
            raise InputError("the input has no rows")
        if not self.used:
            commonest = max(self.reasons, key=self.reasons.__getitem__)
            raise InputError(f"none of the input's {self.read:,} rows can be used: {commonest}")

    def announce(self) -> None:
        for reason, rows in self.filtered.items():
            log.info("%s of %s rows left out: %s", f"{rows:,}", f"{self.read:,}", reason)
        for reason, rows in self.rejected.items():
            log.warning("%s of %s rows rejected: %s", f"{rows:,}", f"{self.read:,}", reason)


def reject_blank(name: str, table: pa.Table) -> pa.Table:
    return reject(table, is_blank(array_of(table, name)), say("no value in {column}", column=name))


def _rejected(table: pa.Table) -> pa.Table:
    is_on_purpose = pc.is_in(table[REASON], pa.array(list(map(str, _ON_PURPOSE))))
    return table.filter(pc.and_not(table[REASON].is_valid(), is_on_purpose))
