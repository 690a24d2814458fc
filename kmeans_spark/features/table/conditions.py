"""A rule: conditions on columns, joined by AND and OR. It is Spark SQL, and a mask of an Arrow table."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from functools import reduce
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kmeans_spark.features.table.encoding import doubles
from kmeans_spark.spark.sql import identifier, literal

_PLAIN_NAME = re.compile(r"[A-Za-z][A-Za-z0-9_]*")
# What Spark would not read as a column's name, with `spark.sql.ansi.enforceReservedKeywords` or without.
_RESERVED = re.compile(
    "all|and|any|as|authorization|both|call|case|cast|check|collate|collation|column|constraint|create|cross"
    "|current_.*|distinct|else|end|escape|except|execute|false|fetch|filter|for|foreign|from|full|grant|group"
    "|having|in|inner|intersect|interval|into|is|join|lateral|leading|left|localtime|natural|not|null|offset|on"
    "|only|or|order|outer|overlaps|primary|recursive|references|right|select|session_user|some|sql|table|then"
    "|time|to|trailing|true|union|unique|unknown|user|using|when|where|with",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Rule:
    """No condition is ever negated as a whole, so SQL's unknown acts as false, as it does in the mask."""

    def sql(self, read_as: Mapping[str, str] | None = None) -> str:
        """`read_as` gives the SQL that reads a column, where that is more than its name."""
        raise NotImplementedError

    def mask(self, table: pa.Table) -> np.ndarray:
        raise NotImplementedError

    def conditions(self) -> list[Condition]:
        raise NotImplementedError

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @staticmethod
    def from_json(values: Mapping[str, Any]) -> Rule:
        if "parts" in values:
            return Group(values["operator"], tuple(map(Rule.from_json, values["parts"])))
        return Condition(**{**values, "values": tuple(values["values"])})


@dataclass(frozen=True)
class Condition(Rule):
    column: str
    operator: str  # "<" or ">=" with one value; "IN" or "NOT IN" with any number
    values: tuple[Any, ...]
    takes_blanks: bool = False

    def sql(self, read_as: Mapping[str, str] | None = None) -> str:
        cell = (read_as or {}).get(self.column) or column_sql(self.column)
        values = [literal(each) if isinstance(each, str) else _number(each) for each in self.values]
        if not values:
            return f"{cell} IS NULL" if self.operator == "IN" else f"{cell} IS NOT NULL"
        if len(values) == 1:
            text = f"{cell} {({'IN': '=', 'NOT IN': '<>'}).get(self.operator, self.operator)} {values[0]}"
        else:
            text = f"{cell} {self.operator} ({', '.join(values)})"
        if not self.takes_blanks:
            return text
        return f"({text} OR {cell} IS NULL)" if cell == column_sql(self.column) else f"coalesce({text}, TRUE)"

    def mask(self, table: pa.Table) -> np.ndarray:
        cells = table[self.column]
        if pa.types.is_floating(cells.type):
            numbers = doubles(cells)
            if self.operator in ("<", ">="):
                holds = numbers < self.values[0] if self.operator == "<" else numbers >= self.values[0]
            else:
                holds = np.isin(numbers, self.values) == (self.operator == "IN")
            return np.where(np.isnan(numbers), self.takes_blanks, holds)
        cells = cells.cast(pa.string())
        holds = pc.is_in(cells, pa.array(self.values, pa.string())).to_numpy() == (self.operator == "IN")
        return np.where(cells.is_null().to_numpy(), self.takes_blanks, holds)

    def conditions(self) -> list[Condition]:
        return [self]


@dataclass(frozen=True)
class Group(Rule):
    """An empty AND holds for every row, and an empty OR for none."""

    operator: str
    parts: tuple[Rule, ...]

    def sql(self, read_as: Mapping[str, str] | None = None) -> str:
        texts = [f"({p.sql(read_as)})" if isinstance(p, Group) else p.sql(read_as) for p in self.parts]
        return f" {self.operator} ".join(texts) or ("TRUE" if self.operator == "AND" else "FALSE")

    def mask(self, table: pa.Table) -> np.ndarray:
        combine = np.logical_and if self.operator == "AND" else np.logical_or
        start = np.full(len(table), self.operator == "AND")
        return reduce(combine, (part.mask(table) for part in self.parts), start)

    def conditions(self) -> list[Condition]:
        return [condition for part in self.parts for condition in part.conditions()]


def column_sql(column: str) -> str:
    return column if _PLAIN_NAME.fullmatch(column) and not _RESERVED.fullmatch(column) else identifier(column)


def _number(value: float) -> str:
    # Past 2**53 an integer literal would be compared with an integer column more exactly than a double is.
    return str(int(value)) if value == int(value) and abs(value) < 1e15 else repr(value)
