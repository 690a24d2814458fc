"""A segmentation as one SELECT: it reads the cells, prepares them, and finds each row's cluster."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import reduce

import numpy as np
import sqlglot
from sqlglot import exp
from sqlglot.dialects.dialect import Dialects

from kmeans_spark.core.model import Model
from kmeans_spark.core.trees.model import TreeModel, leaf_numbers
from kmeans_spark.core.trees.routes import Anchors, Planes, forks_of
from kmeans_spark.errors import InputError
from kmeans_spark.features.expressions import Expression
from kmeans_spark.features.table.encoding import BLANK_LEVEL, INDICATOR, Category, Encoding, Number
from kmeans_spark.features.table.preparation import TablePreparation
from kmeans_spark.features.table.sql_cells import CellReader, Sql, case, finite, literal, parsed_sql, sql
from kmeans_spark.io.read.cells import name_key
from kmeans_spark.io.read.values import ColumnFormat
from kmeans_spark.spark import sql as spark_sql

DIALECTS = sorted(each.value for each in Dialects if each.value)
# Each centre's cost is raised by this share more than the one before's, so the first wins a tie whatever the
# rounding of the sums.
_TIE_BREAK = 1e-13
_TERMS_IN_A_ROW = 200  # parsers limit how deep a sum may nest


def select_clusters(
    table: str,
    preparation: TablePreparation,
    model: Model,
    numbers: Sequence[int],
    names: Mapping[int, str],
    *,
    columns: Sequence[str] = (),
    dialect: str = "spark",
) -> str:
    """A SELECT of `columns`, cluster and cluster_name. With no `columns`, it gives those that it reads.

    `numbers` has the published number of each of the model's labels, and `names` the name of each number.
    """
    dialect = _checked(dialect)
    steps = _Steps(_table(table, dialect), dialect)
    inputs = _Inputs(steps, preparation, dialect)
    point = [axis for each in preparation.features for axis in inputs.coordinates(each)]
    kept = {name: steps.keep(_column(name)) for name in columns or inputs.names}
    published = [exp.Literal.number(int(number)) for number in numbers]
    if not isinstance(model, TreeModel):
        costs = [_cost(point, list(map(literal, center)), model.metric.name) for center in model.centers]
        costs = [steps.keep(sql("(:x) * :tie", x=x, tie=1 + i * _TIE_BREAK)) for i, x in enumerate(costs)]
        cluster = _least(costs, published)
    elif isinstance(model.router, Planes):
        cluster = _descent(point, model.router, published)
    else:
        assert isinstance(model.router, Anchors)
        labels = leaf_numbers(model.nodes.parents)[model.router.nodes]
        steps, nearest = _nearest_anchor(steps, point, list(kept.values()), model.router.points, labels)
        kept = {name: steps.keep(cell) for name, cell in kept.items()}
        cluster = _least(list(nearest.values()), [published[label] for label in nearest])
    cluster = steps.keep(cluster)
    name = case(((exp.Literal.number(int(n)), literal(names[n])) for n in sorted(set(numbers))), of=cluster)
    outputs = [
        exp.alias_(
            cell, f"input_{column}" if column.lower() in ("cluster", "cluster_name") else column, quoted=True
        )
        for column, cell in kept.items()
    ]
    query = steps.select(
        [*outputs, exp.alias_(cluster, "cluster", quoted=True), exp.alias_(name, "cluster_name", quoted=True)]
    )
    return _written(query, dialect)


class _Steps:
    """Named expressions, each in the innermost of some nested SELECTs that has what it needs."""

    def __init__(self, source: Sql, dialect: str, prefix: str = "v") -> None:
        self._source, self.dialect, self._prefix = source, dialect, prefix
        self._steps: dict[str, tuple[int, Sql]] = {}
        self._names: dict[str, str] = {}

    def keep(self, expression: Sql) -> Sql:
        written = expression.sql()
        if written not in self._names:
            self._names[written] = name = f"{self._prefix}{len(self._steps)}"
            depth = max((self._steps[each][0] + 1 for each in self._needs(expression)), default=0)
            self._steps[name] = depth, expression.copy()
        return exp.column(self._names[written])

    def select(self, outputs: Sequence[Sql]) -> exp.Select:
        needs = {name for each in outputs for name in self._needs(each)}
        source = self._source.copy()
        if needs:
            depth = max(self._steps[name][0] for name in needs)
            inner = [
                exp.alias_(expression, name) if at == depth else exp.column(name)
                for name, (at, expression) in self._steps.items()
                if name in needs
            ]
            source = _subquery(self.select(inner), f"{self._prefix}_step{depth}", self.dialect)
        return exp.select(*outputs).from_(source, copy=False)

    def _needs(self, expression: Sql) -> set[str]:
        """The table's own columns are quoted, so none is taken for a step."""
        found = {each.name for each in expression.find_all(exp.Column) if not each.this.quoted}
        return found & self._steps.keys()


class _Inputs:
    """The values and coordinates of the features. `names` gathers the table's columns that they read."""

    def __init__(self, steps: _Steps, preparation: TablePreparation, dialect: str) -> None:
        self._keep, self._reader, self._formats = (
            steps.keep,
            CellReader(dialect, steps.keep),
            preparation.formats,
        )
        self._derived = {name_key(name): each for name, each in preparation.derived.items()}
        self.names: dict[str, None] = {}

    def coordinates(self, encoding: Encoding) -> list[Sql]:
        if isinstance(encoding, Number):
            return [self._keep(self._standardized(encoding))]
        level, size = self._keep(self._level(encoding)), INDICATOR * encoding.weight
        return [
            self._keep(sql(f"CASE WHEN :x = {i} THEN CAST(:size AS DOUBLE) ELSE 0 END", x=level, size=size))
            for i in range(len(encoding.levels))
        ]

    def _standardized(self, number: Number) -> Sql:
        """The operations of `Number.encode`, in its order, so that rounding is the same too."""
        value = self._number(number.name)
        for code in number.missing:
            value = sql("NULLIF(:x, :code)", x=value, code=code)
        value = sql("COALESCE(:x, :fill)", x=value, fill=number.fill)
        if number.log_unit:
            value = sql("SIGN(:x) * LN(1 + ABS(:x) / :unit)", x=self._keep(value), unit=number.log_unit)
        elif number.caps:
            value = _between(value, *number.caps)
        value = sql("(:x - :center) / :scale", x=value, center=number.center, scale=number.scale)
        value = _between(value, -number.clip, number.clip) if number.clip else value
        return value if number.weight == 1 else sql(":x * :weight", x=value, weight=number.weight)

    def _level(self, category: Category) -> Sql:
        if not category.is_numbered:
            return self._reader.level(self._cell(category.name), category.levels)
        value = self._keep(self._number(category.name))
        tests = (
            sql(":x IS NULL", x=value)
            if level == BLANK_LEVEL
            else sql(":x = :code", x=value, code=float(level))
            for level in category.levels
        )
        return case(((test, exp.Literal.number(i)) for i, test in enumerate(tests)), exp.Literal.number(-1))

    def _number(self, name: str) -> Sql:
        derived = self._derived.get(name_key(name))
        if derived and derived.arithmetic():
            return finite(self._keep(sql("CAST(:x AS DOUBLE)", x=self._cell(name))))
        return self._reader.number(self._cell(name), self._formats.get(name) or ColumnFormat("number"))

    def _cell(self, name: str) -> Sql:
        if derived := self._derived.get(name_key(name)):
            return self._keep(self._inlined(name, derived))
        self.names[name] = None
        return self._keep(_column(name))

    def _inlined(self, name: str, derived: Expression) -> Sql:
        def operand(node: Sql) -> Sql:
            if isinstance(node, exp.Column) and node.name in derived.inputs:
                column, format = derived.inputs[node.name]
                return self._keep(self._reader.value(self._cell(column), format))
            return node

        try:
            tree = parsed_sql(derived.sql).transform(operand)
        except sqlglot.errors.SqlglotError as error:
            raise InputError(f"cannot translate the derived column {name}={derived.written}") from error
        for division in list(tree.find_all(exp.Div)):  # by zero, it gives a blank
            division.set("expression", exp.Nullif(this=division.expression, expression=exp.Literal.number(0)))
        return tree


def _cost(point: Sequence[Sql], center: Sequence[Sql], metric: str) -> Sql:
    gaps = (exp.Sub(this=x.copy(), expression=c) for x, c in zip(point, center, strict=True))
    if metric == "manhattan":
        return _sum([exp.Abs(this=gap) for gap in gaps])
    assert metric == "euclidean"
    return _sum([exp.Pow(this=gap, expression=exp.Literal.number(2)) for gap in gaps])


def _least(costs: Sequence[Sql], results: Sequence[Sql]) -> Sql:
    if len(costs) == 1:
        return results[0]
    least = exp.Least(
        this=costs[0].copy(), expressions=[each.copy() for each in costs[1:]], ignore_nulls=False
    )
    return case(zip((each.copy() for each in costs), results, strict=True), of=least)


def _descent(point: Sequence[Sql], planes: Planes, results: Sequence[Sql]) -> Sql:
    forks, leaves = forks_of(planes.parents), leaf_numbers(planes.parents)

    def below(node: int) -> Sql:
        if (split := forks[node]) < 0:
            return results[leaves[node]]
        pairs = zip(point, planes.normals[split], strict=True)
        height = _sum([exp.Mul(this=x.copy(), expression=literal(factor)) for x, factor in pairs])
        is_right = exp.GT(this=height, expression=literal(planes.thresholds[split]))
        return case([(is_right, below(2 * split + 2))], below(2 * split + 1))

    return below(0)


def _nearest_anchor(
    steps: _Steps, point: Sequence[Sql], kept: Sequence[Sql], anchors: np.ndarray, labels: np.ndarray
) -> tuple[_Steps, dict[int, Sql]]:
    """New steps over the `kept` columns, and each label's cost at its nearest anchor.

    Ward's tree has thousands of anchors, so they are a table. A row needs no key: its point is one.
    """

    def within(query: exp.Select, name: str) -> Sql:
        return _subquery(query, name, steps.dialect)

    axes, keys = [f"a{i}" for i in range(len(point))], list(dict.fromkeys(each.name for each in point))
    distinct = np.sort(np.unique(anchors, axis=0, return_index=True)[1]).tolist()
    rows = [
        exp.Tuple(
            expressions=[exp.Literal.number(int(labels[i])), *map(literal, [1 + i * _TIE_BREAK, *anchors[i]])]
        )
        for i in distinct
    ]
    heading = exp.TableAlias(
        this=exp.to_identifier("a"), columns=list(map(exp.to_identifier, ["leaf", "tie", *axes]))
    )
    table = exp.select("leaf", *(f"CAST({name} AS DOUBLE) AS {name}" for name in ["tie", *axes]))
    table = table.from_(exp.Values(expressions=rows, alias=heading), copy=False)
    cost = sql("(:x) * tie", x=_cost(point, list(map(exp.column, axes)), "euclidean"))
    pairs = (
        exp.select(*keys, "leaf", exp.alias_(cost, "cost"))
        .from_(within(steps.select(list(map(exp.column, keys))).distinct(copy=False), "points"), copy=False)
        .join(within(table, "anchors"), join_type="CROSS", copy=False)
    )
    names = {label: f"cost{label}" for label in np.unique(labels).tolist()}
    least = (f"MIN(CASE WHEN leaf = {label} THEN cost END) AS {name}" for label, name in names.items())
    costs = exp.select(*(f"{key} AS of_{key}" for key in keys), *least).from_(
        within(pairs, "pairs"), copy=False
    )
    carried = [each.name for each in kept]
    joined = (
        exp.select(*carried, *names.values())
        .from_(within(steps.select(list(map(exp.column, [*carried, *keys]))), "prepared"), copy=False)
        .join(
            within(costs.group_by(*keys, copy=False), "costs"),
            on=exp.and_(*(f"{key} = of_{key}" for key in keys)),
            copy=False,
        )
    )
    outer = _Steps(within(joined, "joined"), steps.dialect, prefix="w")
    return outer, {label: outer.keep(exp.column(name)) for label, name in names.items()}


def _sum(terms: list[Sql]) -> Sql:
    if len(terms) > _TERMS_IN_A_ROW:
        starts = range(0, len(terms), _TERMS_IN_A_ROW)
        return _sum([exp.Paren(this=_sum(terms[at : at + _TERMS_IN_A_ROW])) for at in starts])
    return reduce(lambda total, term: exp.Add(this=total, expression=term), terms)


def _between(value: Sql, low: float, high: float) -> Sql:
    for function, limit in ((exp.Greatest, low), (exp.Least, high)):
        value = function(this=value, expressions=[literal(limit)], ignore_nulls=False)
    return value


def _column(name: str) -> Sql:
    return exp.column(name, quoted=True)


def _subquery(query: exp.Select, name: str, dialect: str) -> Sql:
    # PostgreSQL would otherwise paste a step into each place that uses it, and compute it that often.
    return (query.offset(0, copy=False) if dialect == "postgres" else query).subquery(name, copy=False)


def _checked(dialect: str) -> str:
    name = {"postgresql": "postgres"}.get(dialect.lower(), dialect.lower())
    if name not in DIALECTS:
        raise InputError(f"unknown SQL dialect {dialect!r}; choose from {', '.join(DIALECTS)}")
    return name


def _table(name: str, dialect: str) -> Sql:
    try:
        table = sqlglot.parse_one(name, read=dialect, into=exp.Table)
    except sqlglot.errors.SqlglotError:
        table = None
    if (
        not isinstance(table, exp.Table)
        or table.alias
        or not isinstance(table.this, exp.Identifier | exp.Dot)
    ):
        raise InputError(f"{name!r} is not a table's name; quote its parts as {dialect} does")
    return table


def _written(query: exp.Select, dialect: str) -> str:
    if dialect in ("spark", "spark2", "databricks", "hive"):  # which put a setting in place of ${...}
        for node in [each for each in query.find_all(exp.Literal, exp.Identifier) if "${" in each.name]:
            quote = spark_sql.literal if isinstance(node, exp.Literal) else spark_sql.identifier
            node.replace(exp.Var(this=quote(node.name)))
    try:
        return query.sql(
            dialect, copy=False, pretty=True, max_text_width=2_000, unsupported_level=sqlglot.ErrorLevel.RAISE
        )
    except sqlglot.errors.UnsupportedError as error:
        raise InputError(f"this model cannot be written for {dialect}: {error}") from error
