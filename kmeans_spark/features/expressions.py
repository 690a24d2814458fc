"""Spark SQL that the user gives, over columns whose numbers and dates may be written as text."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from kmeans_spark.errors import InputError
from kmeans_spark.features.arithmetic import compile_arithmetic
from kmeans_spark.features.row_counts import FAILS_WHERE
from kmeans_spark.io.read.cells import array_of, mask_of, reject, with_column
from kmeans_spark.io.read.columnar import usual_type
from kmeans_spark.io.read.table import Table
from kmeans_spark.io.read.values import ColumnFormat
from kmeans_spark.spark.errors import first_line, spark_errors
from kmeans_spark.spark.rows import LocalRows
from kmeans_spark.spark.runtime import Runtime
from kmeans_spark.spark.spark_rows import SparkRows

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

_STRING = r"'(?:[^'\\]|\\.)*'"
_MATCHED_AS_TEXT = re.compile(r"(?i)\s*(not\s+)?([ri]?like|regexp)\s*['\"]")
_COMPARED_WITH_TEXT = re.compile(r"(?i)\s*(not\s+)?(==?|!=|<>|in\s*\()\s*['\"]")
_ARITHMETIC = tuple("+-*/")
_CONDITION = "__condition"


@dataclass(frozen=True)
class Expression:
    """`sql` refers to its inputs by the keys of `inputs`: each is a column, and how to read it."""

    written: str
    sql: str
    inputs: Mapping[str, tuple[str, ColumnFormat]]

    @staticmethod
    def of(written: str, table: Table, option: str, earlier: Mapping[str, ColumnFormat]) -> Expression:
        """Names need no quotes, whatever spaces or dots they hold."""
        inputs: dict[str, tuple[str, ColumnFormat]] = {}

        def replacement(token: re.Match[str]) -> str:
            if not (name := token["quoted"] or token["bare"]):
                return token[0]
            name = table.names.find(name, option)
            kind = _kind(
                table, name, written[: token.start()].strip(), written[token.end() :].strip(), option
            )
            key = f"__{kind}{table.columns.index(name)}"
            inputs[key] = name, table.schema.format(name, kind, earlier.get(name))
            return key

        return Expression(written, re.sub(_tokens(table.columns), replacement, written), inputs)

    @property
    def formats(self) -> dict[str, ColumnFormat]:
        return dict(self.inputs.values())

    def operands(self, table: pa.Table) -> dict[str, pa.Array]:
        return {key: format.read(table, name) for key, (name, format) in self.inputs.items()}

    def arithmetic(self) -> Any:
        """A function of `operands` where the SQL is plain arithmetic, which needs no JVM. Else None."""
        return compile_arithmetic(self.sql, tuple((key, each.kind) for key, (_, each) in self.inputs.items()))

    def added_in_spark(self, frame: DataFrame, name: str, option: str) -> DataFrame:
        """`frame` has the operands, which go."""
        from pyspark.errors import AnalysisException
        from pyspark.sql import functions as F

        try:
            frame = frame.withColumn(name, F.expr(self.sql)).drop(*self.inputs)
            return frame.toDF(*frame.columns)  # Spark Connect would put off its errors.
        except AnalysisException as error:
            cause = re.sub(
                r"__[a-z]+\d+", lambda key: self.inputs.get(key[0], (key[0],))[0], first_line(error)
            )
            raise InputError(f"{option} {self.written!r} is not a column or SQL: {cause}") from error

    def to_json(self) -> dict[str, Any]:
        inputs = {key: [name, format.to_json()] for key, (name, format) in self.inputs.items()}
        return {"written": self.written, "sql": self.sql, "inputs": inputs}

    @staticmethod
    def from_json(values: Mapping[str, Any]) -> Expression:
        inputs = {key: (name, ColumnFormat.from_json(each)) for key, (name, each) in values["inputs"].items()}
        return Expression(values["written"], values["sql"], inputs)

    def on(self, table: Table, option: str) -> Expression:
        """A saved expression, for another input."""
        found = {key: (table.names.find(name, option), each) for key, (name, each) in self.inputs.items()}
        inputs = {
            key: (name, table.schema.format(name, each.kind, each)) for key, (name, each) in found.items()
        }
        return replace(self, inputs=inputs)


def mentioned(sql: str, columns: list[str]) -> list[str]:
    return [
        name for token in re.finditer(_tokens(columns), sql) if (name := token["quoted"] or token["bare"])
    ]


def with_expression(table: Table, name: str, expression: Expression, option: str, runtime: Runtime) -> Table:
    """The table with one more column."""
    if function := expression.arithmetic():
        rows = table.rows.map(
            lambda cells: with_column(cells, name, function(expression.operands(cells), len(cells)))
        )
        return Table(
            rows,
            table.types.append(pa.field(name, pa.float64())),
            table.schema.with_column(name, pa.float64()),
        )
    from pyspark.sql.pandas.types import to_arrow_type

    operands = [pa.field(key, format.type) for key, (_, format) in expression.inputs.items()]
    frame = runtime.frame(
        table.rows.map(partial(_with_operands, expression)), pa.schema([*table.row_types, *operands])
    )
    try:
        frame = expression.added_in_spark(frame, name, option)
    except InputError as error:
        if unknown := re.search(r"with name `(.+?)` cannot be resolved", str(error)):
            table.names.find(unknown[1], option)
        raise
    added = pa.field(name, usual_type(to_arrow_type(frame.schema[-1].dataType)))
    types = table.row_types.append(added)
    rows = SparkRows.of_frame(frame, getattr(table.rows, "partitions", 1)).map(
        lambda cells: cells.cast(types)
    )
    with spark_errors(f"{option} {expression.written!r} fails on a row"):
        if isinstance(table.rows, LocalRows):
            return Table(
                LocalRows(rows.collect()),
                table.types.append(added),
                table.schema.with_column(name, added.type),
            )
        held = rows.cached(runtime)
        held.fold(lambda cells: [])  # so that a failure shows here, where its cause is known
    return Table(held, table.types.append(added), table.schema.with_column(name, added.type))


def where(table: Table, sql: str, earlier: Mapping[str, ColumnFormat], runtime: Runtime) -> Table:
    """Rows that do not meet the condition get a reason, so that they are still counted."""
    expression = Expression.of(sql, table, "--where", earlier)
    require_readable(table, expression)
    judged = with_expression(table, _CONDITION, expression, "--where", runtime)
    if (found := judged.types.field(_CONDITION).type) != pa.bool_():
        raise InputError(f"--where {sql!r} gives {found}, not true or false")

    def filtered(cells: pa.Table) -> pa.Table:
        fails = ~mask_of(array_of(cells, _CONDITION))
        return reject(cells.drop_columns(_CONDITION), fails, FAILS_WHERE)

    return replace(table, rows=judged.rows.map(filtered))


def require_readable(table: Table, expression: Expression) -> None:
    for name, format in expression.formats.items():
        table.schema.require_readable(name, format.kind, "correct them")


def _with_operands(expression: Expression, table: pa.Table) -> pa.Table:
    for key, values in expression.operands(table).items():
        table = table.append_column(key, values)
    return table


def _tokens(columns: list[str]) -> str:
    names = "|".join(map(re.escape, sorted(columns, key=len, reverse=True)))
    bare = rf"(?<![\w`])(?:{names})(?![\w`]|\s*\(|(?<=date)\s*')"  # and not as in DATE '2024-01-31'
    return rf'(?i){_STRING}|[`"](?P<quoted>{names})[`"]|`[^`]*`|"[^"]*"|(?P<bare>{bare})'


def _kind(table: Table, name: str, before: str, after: str, option: str) -> str:
    """How the SQL around a column's name means it to be read."""
    kind, found = table.schema.kind(name), table.types.field(name).type
    if kind == "other":
        raise InputError(f"{option}: column {name!r} holds {found}, which cannot be used here")
    if found == pa.bool_():
        return "flag"
    if _MATCHED_AS_TEXT.match(after) or (kind != "date" and _COMPARED_WITH_TEXT.match(after)):
        return "text"
    if (
        kind == "number"
        and table.schema.holds_compact_dates(name)
        and re.search(r"(?i)date|'\d{4}-", before + after)
    ):
        return "date"
    is_operand = before.endswith(_ARITHMETIC) or after.startswith(_ARITHMETIC)
    if kind == "text" and (is_operand or (option == "--amount" and not (before or after))):
        return "number"
    return kind
