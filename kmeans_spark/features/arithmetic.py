"""Evaluates arithmetic and `datediff` with no JVM. Most amounts and derived columns are no more."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from datetime import date
from functools import lru_cache
from typing import Any

import numpy as np
import pyarrow as pa

Operands = Mapping[str, pa.Array]
Term = Callable[[Operands], Any]


class _NeedsSpark(Exception):
    pass


@lru_cache
def compile_arithmetic(
    sql: str, kinds: tuple[tuple[str, str], ...]
) -> Callable[[Operands, int], pa.Array] | None:
    """A function from the operands and their number of rows to doubles, or None if Spark must evaluate it.

    `kinds` pairs each operand with "number", "date" or another kind. A division by zero gives null.
    """
    try:
        term = (
            _operand(sql.strip(), "number", dict(kinds))
            if sql.strip() in dict(kinds)
            else _parsed(sql, dict(kinds))
        )
    except _NeedsSpark:
        return None

    def evaluate(operands: Operands, rows: int) -> pa.Array:
        with np.errstate(all="ignore"):
            values = np.broadcast_to(term(operands), rows)
        return pa.array(values, pa.float64(), mask=~np.isfinite(values))

    return evaluate


def _operand(name: str, kind: str, kinds: Mapping[str, str]) -> Term:
    if kinds.get(name) != kind:
        raise _NeedsSpark
    if kind == "date":
        return lambda operands: np.asarray(operands[name].cast(pa.int32()).cast(pa.float64()))
    return lambda operands: np.asarray(operands[name])


def _parsed(sql: str, kinds: Mapping[str, str]) -> Term:
    import sqlglot
    from sqlglot import exp

    operators = {exp.Add: np.add, exp.Sub: np.subtract, exp.Mul: np.multiply, exp.Div: np.divide}

    def number(node: Any) -> Term:
        if isinstance(node, exp.Paren):
            return number(node.this)
        if isinstance(node, exp.Neg):
            inner = number(node.this)
            return lambda operands: -inner(operands)
        if isinstance(node, exp.Literal) and node.is_number:
            return _constant(float(node.name))
        if type(node) in operators:
            return _applied(operators[type(node)], number(node.this), number(node.expression))
        if isinstance(node, exp.DateDiff) and node.text("unit").upper() in ("", "DAY"):
            return _applied(np.subtract, day(node.this), day(node.expression))
        return _operand(node.name if isinstance(node, exp.Column) else "", "number", kinds)

    def day(node: Any) -> Term:
        is_cast = isinstance(node, exp.Cast) and node.to.is_type("date")
        if is_cast or (isinstance(node, exp.TsOrDsToDate) and not node.args.get("format")):
            return day(node.this)
        if isinstance(node, exp.Literal) and node.is_string:
            return _constant(float((date.fromisoformat(node.name) - date(1970, 1, 1)).days))
        return _operand(node.name if isinstance(node, exp.Column) else "", "date", kinds)

    try:
        return number(sqlglot.parse_one(sql, read="spark"))
    except (sqlglot.errors.SqlglotError, ValueError):
        raise _NeedsSpark from None


def _constant(value: float) -> Term:
    return lambda operands: value


def _applied(operator: np.ufunc, left: Term, right: Term) -> Term:
    return lambda operands: operator(left(operands), right(operands))
