"""The `export` tool: prints a model of segments as one SELECT."""

from __future__ import annotations

import sys
from collections.abc import Sequence

from kmeans_spark.arguments import Parser
from kmeans_spark.jobs import TOOLS
from kmeans_spark.jobs.starting import named_model, runtime_of
from kmeans_spark.ml.segments.exporting import to_sql
from kmeans_spark.options import Options


def main(arguments: Sequence[str]) -> int:
    parser = Parser(prog="kmeans-spark export", description=TOOLS["export"], allow_abbrev=False)
    parser.add_argument("model", metavar="MODEL", help="an output folder, a run, or its model/")
    parser.add_argument(
        "--table", required=True, metavar="NAME", help="the table of customers to select from"
    )
    parser.add_argument("--dialect", default="spark", help="spark, duckdb, postgres, or another of sqlglot's")
    parser.add_argument("--debug", action="store_true", help="show the stack of a failure")
    given = parser.parse_args(arguments)
    with runtime_of(Options(job="export", model=given.model)) as runtime:
        saved, _ = named_model(given.model, runtime)
    # As UTF-8 whatever the locale, since the query has the levels' own letters.
    sys.stdout.buffer.write(f"{to_sql(saved, given.table, given.dialect)}\n".encode())
    return 0
