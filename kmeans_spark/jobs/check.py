"""`kmeans-spark check`: exits as the job of a run did, which spark-submit does not in cluster mode."""

from __future__ import annotations

import os
from collections.abc import Sequence
from contextlib import ExitStack

from kmeans_spark.arguments import Parser
from kmeans_spark.io.store.filesystems import scheme_of
from kmeans_spark.io.store.locations import locate
from kmeans_spark.io.store.status import run_status
from kmeans_spark.options import pair
from kmeans_spark.session import is_spark_configured, spark_session

_ABOUT = "Says what became of a run. Exits with 0 if it was published, 3 if held back, and otherwise 1."


def main(arguments: Sequence[str]) -> int:
    parser = Parser(prog="kmeans-spark check", description=_ABOUT, allow_abbrev=False)
    add = parser.add_argument
    add("output", metavar="OUTPUT", help="the job's --output")
    add("--run-id", metavar="ID", help="the job's --run-id (default: the run that started last)")
    add("--remote", metavar="URL", help="a Spark Connect server")
    add("--conf", metavar="KEY=VALUE", type=pair, action="append", default=[], help="a Spark setting")
    add("--packages", metavar="G:A:V,...", help="Maven coordinates of jars that Spark needs")
    add("--debug", action="store_true", help="show Spark's log")
    given = parser.parse_args(arguments)

    conf = {key: value for setting in given.conf for key, value in setting.items()}
    remote, scheme = given.remote or os.environ.get("SPARK_REMOTE"), scheme_of(given.output)
    with ExitStack() as stack:
        spark = None
        if remote or (scheme != "file" and (scheme or conf or is_spark_configured())):
            master = None if remote else "local[1]"  # reading a few small files needs no executor
            session = spark_session(
                "check", master, remote, conf=conf, packages=given.packages, debug=given.debug, brief=True
            )
            spark = stack.enter_context(session)
        status = run_status(locate(given.output, spark), given.run_id)
    print(status.message)
    return status.exit_status
