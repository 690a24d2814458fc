"""The first steps of every job on a table: its Spark session, if it needs one, its run, and its input."""

from __future__ import annotations

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import fields
from typing import TYPE_CHECKING

import numpy as np

from kmeans_spark.console import step
from kmeans_spark.core.metrics import METRICS
from kmeans_spark.errors import InputError
from kmeans_spark.io.read.options import ReadOptions
from kmeans_spark.io.read.reading import read_table
from kmeans_spark.io.read.sources import may_be_table, would_be_read
from kmeans_spark.io.read.table import Table
from kmeans_spark.io.store.filesystems import scheme_of
from kmeans_spark.io.store.locations import locate
from kmeans_spark.io.store.runs import Run, start_run
from kmeans_spark.ml.clustering.saved import SavedModel, find_model
from kmeans_spark.options import Options
from kmeans_spark.report import pages
from kmeans_spark.session import is_spark_configured, spark_session
from kmeans_spark.spark.runtime import Runtime

if TYPE_CHECKING:
    from pyspark.sql import SparkSession


@contextmanager
def runtime_of(options: Options, brief: bool = True) -> Iterator[Runtime]:
    """Spark starts at once where it must say what a path means, and otherwise when the rows need it.

    `brief` says that the JVM will have only seconds of work, since Python does the rest.
    """
    inputs = [path for path in (options.input, options.join) if path]
    paths = [path for path in (*inputs, options.output, options.model) if path]
    has_tables = bool(options.output_table) or any(map(may_be_table, inputs))
    is_told = options.master or options.remote or options.conf or options.packages or is_spark_configured()
    is_local = not (has_tables or is_told or any(scheme_of(path) not in ("", "file") for path in paths))
    with ExitStack() as sessions:

        def start() -> SparkSession:
            import pyspark.sql  # noqa: F401  first, as two threads must not race through its cycles

            sessions.enter_context(ThreadPoolExecutor(1)).submit(_load_while_waiting)
            session = spark_session(
                options.job,
                options.master,
                options.remote,
                conf=options.conf,
                packages=options.packages,
                catalog=has_tables,
                debug=options.debug,
                brief=brief and is_local,
            )
            return sessions.enter_context(session)

        with Runtime(start, running=None if is_local else start()) as runtime:
            yield runtime


def _load_while_waiting() -> None:
    """What the driver needs later, while the JVM starts."""
    METRICS["euclidean"].nearest(np.eye(2), np.eye(2))
    pages.warm_up()


def open_run(options: Options, runtime: Runtime, fresh: bool) -> Run:
    if options.max_moved is not None and not options.id:
        raise InputError("--max-moved needs --id, to tell who moved")
    for source in filter(None, (options.input, options.join)):
        if not may_be_table(source) and would_be_read(
            *(locate(path, runtime.running) for path in (options.output, source))
        ):
            raise InputError(
                f"--output {options.output} lies in the input {source}, so the next run would read it"
            )
    run = start_run(
        options.output,
        options.job,
        runtime.running,
        run_id=options.run_id,
        fresh=fresh,
        keep=options.keep,
        table=options.output_table,
    )
    return runtime.enter_context(run)


def earlier_model(run: Run) -> SavedModel | None:
    try:
        return SavedModel.read(run.previous / "model") if run.previous else None
    except InputError as error:
        raise InputError(f"{error}; --fresh starts over without it") from error


def named_model(path: str, runtime: Runtime) -> tuple[SavedModel, str]:
    """The model, and the name of its run."""
    location = locate(path, runtime.running)
    if (folder := find_model(location)) is None:
        raise InputError(
            f"--model {location}: " + ("it holds no saved model" if location.exists() else "no such folder")
        )
    return SavedModel.read(folder), folder.parent.name


def read_input(options: Options, runtime: Runtime) -> Table:
    reading = ReadOptions(**{each.name: getattr(options, each.name) for each in fields(ReadOptions)})
    with step("Reading the input"):
        return read_table(options.input, reading, runtime)


def read_attributes(options: Options, runtime: Runtime) -> Table | None:
    """The table of --join. It is another file, so the options that describe the input do not hold for it."""
    return read_table(options.join, ReadOptions(), runtime) if options.join else None
