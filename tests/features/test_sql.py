import csv
import io
import os
import shutil
import socket
import sqlite3
import subprocess
import tempfile
from datetime import date, timedelta
from functools import partial
from glob import glob

import duckdb
import numpy as np
import pyarrow as pa
import pytest
import sqlglot

from kmeans_spark import InputError
from kmeans_spark.core.algorithms import ALGORITHMS
from kmeans_spark.core.block import Block
from kmeans_spark.core.dataset import InMemory
from kmeans_spark.core.metrics import METRICS
from kmeans_spark.core.model import FitOptions
from kmeans_spark.features.expressions import Expression
from kmeans_spark.features.table.encoding import Category, Number, encode
from kmeans_spark.features.table.preparation import TablePreparation, kind_of
from kmeans_spark.features.table.sql import DIALECTS, select_clusters
from kmeans_spark.io.read.values import ColumnFormat

ID, ODD = "customer id", "a.b \"c\" `d` ${e} 'f'"
NUMBERS = [7, 2, 7, 0, 11]
NAMES = {0: "O'Neil \\' -- ${env:HOME}", 2: "007", 7: "金卡; DROP TABLE t", 11: "a\nb %s :x"}
PLANS = ["", "Basic", "Café  Plus", "it's \\ ${x}", "Straße", "金卡"]
SPELLED = [
    "$1,234.50",
    "(12)",
    "7-",
    "１２",
    " 3 ",
    "12 %",
    "1.5万",
    "80 kr",
    "1 234",
    "1.234,5",
    "1e2",
    "+.5",
]
UNREADABLE = ["", "NA", "12kg", "3F", "NaN", "Infinity", "1.2.3", "-", None]


def on_spark(spark, table, query):
    frame = spark.createDataFrame(list(zip(*table.to_pydict().values(), strict=True)), table.column_names)
    frame.createOrReplaceTempView("customers")
    return list(map(tuple, spark.sql(query).collect()))


def on_duckdb(customers, query):
    return duckdb.connect().register("customers", customers).execute(query).fetchall()


@pytest.fixture(scope="module")
def psql():
    """A server of the test's own, on loopback."""
    found = shutil.which("initdb") or next(iter(glob("/usr/lib/postgresql/*/bin/initdb")), None)
    if not found:
        pytest.skip("PostgreSQL is not installed")
    programs = os.path.dirname(os.path.realpath(found))
    user = "nobody" if os.geteuid() == 0 else None  # the server refuses to be root
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)

        def run(program, *arguments, script=None):
            command = [f"{programs}/{program}", *arguments]
            done = subprocess.run(
                command, input=script, user=user, cwd=folder, capture_output=True, text=True
            )
            assert done.returncode == 0, done.stderr
            return done.stdout

        run("initdb", "-D", "data", "-U", "test", "-E", "UTF8", "--locale=C", "--no-sync")
        options = f"-h 127.0.0.1 -p {port} -k '' -c fsync=off"
        run("pg_ctl", "-D", "data", "-l", "log", "-o", options, "start")
        address = f"host=127.0.0.1 port={port} user=test dbname=postgres client_encoding=UTF8"
        try:
            yield lambda script: run("psql", address, "-Xqt", "--csv", "-v", "ON_ERROR_STOP=1", script=script)
        finally:
            run("pg_ctl", "-D", "data", "-m", "immediate", "stop")


def on_postgres(psql, table, query):
    types = {"double": "float8", "int64": "bigint", "bool": "boolean", "date32[day]": "date"}
    quoted = [name.replace('"', '""') for name in table.column_names]
    fields = ", ".join(
        f'"{name}" {types.get(str(kind), "text")}'
        for name, kind in zip(quoted, table.schema.types, strict=True)
    )
    rows = (
        ", ".join("NULL" if cell is None else "'" + str(cell).replace("'", "''") + "'" for cell in row)
        for row in zip(*table.to_pydict().values(), strict=True)
    )
    script = f"CREATE TEMP TABLE customers ({fields}); INSERT INTO customers VALUES ({'), ('.join(rows)});"
    return [
        (int(id), int(cluster), name) for id, cluster, name in csv.reader(io.StringIO(psql(script + query)))
    ]


@pytest.fixture(
    params=["duckdb", *(pytest.param(name, marks=pytest.mark.long) for name in ("spark", "postgres"))]
)
def engine(request):
    """Its dialect, and a function from a table and a query to rows."""
    if request.param == "duckdb":
        return "duckdb", on_duckdb
    server = request.getfixturevalue("spark" if request.param == "spark" else "psql")
    run = on_spark if request.param == "spark" else on_postgres
    return request.param, partial(run, server)


def mixed_table(seed, rows=400):
    random = np.random.default_rng(seed)

    def some(*choices):
        return [choices[i] for i in random.integers(len(choices), size=rows)]

    def or_one_of(values, others):
        return [a if random.random() < 0.7 else b for a, b in zip(values, some(*others), strict=True)]

    other_plans = [
        " BASIC. ",
        "ｂａｓｉｃ",
        "CAFÉ\tPLUS",
        "cafe\u0301 plus",
        "STRASSE",
        "金卡。",
        "unseen",
        " ",
        None,
    ]
    return pa.table(
        {
            ID: range(rows),
            ODD: or_one_of(random.normal(40, 15, rows).tolist(), [None, np.nan, np.inf, -999.0, 1e9]),
            "select": or_one_of([f"{x:.2f}" for x in random.lognormal(3, 2, rows)], SPELLED + UNREADABLE),
            "kg": or_one_of(
                [f"{x:.3f}".replace(".", ",") for x in random.random(rows) * 9], ["1.234", "2.5", ""]
            ),
            "v0": or_one_of(some(*PLANS), other_plans),
            "region": some(1, 2, 3, 9, None),
            "vip": some(True, False, None),
        }
    )


MIXED = TablePreparation(
    scale="auto",
    features=[
        Number(ODD, 41.5, caps=[-20, 100], center=40.1, scale=15.2, clip=3, missing=[-999.0]),
        Number("select", 20.0, log_unit=2.1, center=2.4, scale=1.6, clip=3, weight=0.8),
        Number("kg", 4.5, center=4.4, scale=2.6, clip=3),
        Category("v0", PLANS, weight=2.0),
        Category("region", ["", "1", "2", "3"], is_numbered=True, weight=1.5),
        Number("vip", 0.0, flag=[0, 1], scale=2**0.5, weight=2.0),
    ],
    formats={"kg": ColumnFormat.from_json({"kind": "number", "decimal": ","})},
)


def prepared(preparation, table):
    formats = [preparation.formats.get(e.name) or ColumnFormat(kind_of(e)) for e in preparation.features]
    values = {name: each.read(table, name) for name, each in zip(preparation.names, formats, strict=True)}
    return encode(preparation.features, pa.table(values))


def fitted(rows, algorithm="kmeans"):
    data = InMemory(Block(rows), METRICS[ALGORITHMS[algorithm].metric or "euclidean"])
    return ALGORITHMS[algorithm].fit(data, [len(NUMBERS)], FitOptions())[0].model


def check(engine, table, preparation, model, rows):
    dialect, run = engine
    query = select_clusters("customers", preparation, model, NUMBERS, NAMES, columns=[ID], dialect=dialect)
    numbers = np.array(NUMBERS)[model.assign(rows)[0]].tolist()
    assert len(set(numbers)) > 2
    assert sorted(run(table, query)) == [(id, number, NAMES[number]) for id, number in enumerate(numbers)]


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_every_row_gets_the_models_label(engine, algorithm):
    model, table = fitted(prepared(MIXED, mixed_table(0, 150)), algorithm), mixed_table(1)
    check(engine, table, MIXED, model, prepared(MIXED, table))


def test_spark_gives_the_models_label(spark):
    """The rest of Spark's cases are long."""
    rows = prepared(MIXED, mixed_table(0))
    check(("spark", partial(on_spark, spark)), mixed_table(0), MIXED, fitted(rows), rows)


@pytest.mark.parametrize("algorithm", ["medians", "medoids", "ward"])
def test_rows_midway_between_centres_go_where_the_model_puts_them(engine, algorithm):
    random, levels = np.random.default_rng(0), list("abcd")
    features = [
        Category(f"q{i}", levels, weight=weight) for i, weight in enumerate(random.uniform(0.8, 1, 6))
    ]
    table = pa.table({ID: range(500)} | {each.name: random.choice(levels, 500) for each in features})
    preparation = TablePreparation(scale="auto", features=features)
    rows = prepared(preparation, table)
    check(engine, table, preparation, fitted(rows[:40], algorithm), rows)


def test_levels_that_a_warehouse_loaded_as_booleans_or_doubles(engine):
    preparation = TablePreparation(
        scale="auto", features=[Category("a", ["No", "Yes"]), Category("b", list("123"))]
    )
    a, b = np.arange(60) % 2, np.arange(60) % 3 + 1
    rows = prepared(preparation, pa.table({"a": np.array(["No", "Yes"])[a], "b": b.astype(str)}))
    check(engine, pa.table({ID: range(60), "a": a > 0, "b": b * 1.0}), preparation, fitted(rows), rows)


@pytest.mark.parametrize("spelling", [None, "%d-%m-%Y", "%d/%m/%y 09:30", "%Y/%m/%d", "%Y%m%d", "%b %d, %Y"])
def test_derived_columns_are_inlined(engine, spelling):
    random, end = np.random.default_rng(0), date(2024, 6, 30)
    days, spend, orders = (
        random.integers(0, 900, 200),
        random.integers(1, 5000, 200),
        random.integers(0, 4, 200),
    )
    joined = [end - timedelta(int(n)) for n in days]
    cells = [day.strftime(spelling) if spelling else day for day in joined[:-1]] + [None]
    table = pa.table(
        {ID: range(200), "joined on": cells, "spend": [f"${n:,}" for n in spend], "orders": orders}
    )
    day_first = ColumnFormat.from_json({"kind": "date", "order": "day first"})
    number = ColumnFormat("number")
    derived = {
        "tenure": ("datediff('2024-06-30', __date1)", {"__date1": ("joined on", day_first)}),
        "basket": (
            "__number2 / __number3",
            {"__number2": ("spend", number), "__number3": ("orders", number)},
        ),
        "size": ("IF(__number5 > 2000, 'big', 'small')", {"__number5": ("basket", number)}),
    }
    features = [
        Number("tenure", 100.0, scale=250),
        Number("basket", 9.0, scale=1500),
        Category("size", ["big", "small"]),
    ]
    preparation = TablePreparation(
        scale="auto",
        features=features,
        derived={name: Expression("", *each) for name, each in derived.items()},
    )
    baskets = np.where(orders, spend / np.maximum(orders, 1), np.nan)
    values = {
        "tenure": [*days[:-1] * 1.0, None],
        "basket": baskets,
        "size": np.where(baskets > 2000, "big", "small"),
    }
    rows = encode(features, pa.table(values))
    check(engine, table, preparation, fitted(rows), rows)


@pytest.mark.parametrize("algorithm", ["kmeans", "bisecting"])
def test_the_plain_form_runs_on_sqlite(algorithm):
    features = [MIXED.features[i] for i in (0, 1, 4)] + [Category("v0", ["", "Basic", "金卡"])]
    preparation = TablePreparation(scale="auto", features=features)
    table = mixed_table(0).select([ID, ODD, "region"])
    table = table.append_column("select", [np.arange(400.0)]).append_column(
        "v0", [[" BASIC", "金卡", None, "x"] * 100]
    )

    def on_sqlite(table, query):
        database = sqlite3.connect(":memory:")
        table.to_pandas().to_sql("customers", database, index=False)
        return database.execute(query).fetchall()

    rows = prepared(preparation, table)
    check(("sqlite", on_sqlite), table, preparation, fitted(rows, algorithm), rows)


@pytest.mark.parametrize(
    "dialect", ["bigquery", "clickhouse", "mysql", "oracle", "redshift", "snowflake", "trino", "tsql"]
)
def test_other_dialects_read_back_with_the_names_as_text(dialect):
    assert dialect in DIALECTS
    model = fitted(prepared(MIXED, mixed_table(0, 50)))
    (query,) = sqlglot.parse(
        select_clusters("shop.customers", MIXED, model, NUMBERS, NAMES, dialect=dialect), dialect
    )
    assert query.named_selects == [*MIXED.names, "cluster", "cluster_name"]
    assert set(NAMES.values()) <= {each.name for each in query.find_all(sqlglot.exp.Literal)}


@pytest.mark.parametrize(
    ("table", "dialect", "message"),
    [
        ("t", "excel", "choose from .*duckdb"),
        ("my table", "spark", "quote"),
        ("t; SELECT 1", "duckdb", "not a table"),
    ],
)
def test_mistakes_are_named(table, dialect, message):
    model = fitted(prepared(MIXED, mixed_table(0, 50)))
    with pytest.raises(InputError, match=message):
        select_clusters(table, MIXED, model, NUMBERS, NAMES, dialect=dialect)
