"""Runs the suites that share a session. Each stage gets a process, so none inherits another's JVM."""

from __future__ import annotations

import traceback
import warnings
from collections.abc import Callable, Iterator
from contextlib import nullcontext, suppress
from dataclasses import dataclass, replace
from functools import partial

from pyspark.sql import SparkSession

from benchmarks import first_fit, on_arrays, on_spark, processes
from benchmarks.data import Data
from benchmarks.peers.start import builder
from benchmarks.results import Row
from benchmarks.shapes import SHAPES, Shape
from benchmarks.suite import Settings, Suite

WARM_UP_VALUES = 500_000
UNCOLLECTED_ROWS = 250_000  # With fewer, our engine would not warm up its workers.


@dataclass(frozen=True)
class Stage:
    suites: list[Suite]
    session: Callable[[], SparkSession] | None = None


STAGES = {
    "spark": Stage(on_spark.SUITES, lambda: builder().master("local[*]").getOrCreate()),
    "arrays": Stage(on_arrays.SUITES),
    "first": Stage(first_fit.SUITES),
    "remote": Stage(on_spark.CONNECT_SUITES, lambda: builder().remote("local[*]").getOrCreate()),
    "jobs": Stage(processes.SUITES),
}


def run_stage(name: str, chosen: list[str], shapes: list[Shape] | None, settings: Settings) -> list[Row]:
    stage = STAGES[name]
    suites = [suite for suite in stage.suites if suite.name in chosen]
    if name == "jobs":
        with suppress(Exception):  # The suites will meet the same failure, and report it.
            processes.warm_up(settings)
        return [_reported(suite, "whole process", partial(_job_row, suite, settings)) for suite in suites]
    warnings.filterwarnings("ignore", "Failed to set spark")  # Connect sends the start-up settings again.
    with stage.session() if stage.session else nullcontext() as spark:
        return list(_shape_rows(suites, shapes, settings, spark))


def _shape_rows(
    suites: list[Suite], shapes: list[Shape] | None, settings: Settings, spark: SparkSession | None
) -> Iterator[Row]:
    """Shape by shape, so that each is drawn and cached once."""
    warm: set[object] = set()

    def row(suite: Suite, data: Data) -> Row:
        path = (suite.measure, data.shape.kind == "tfidf")
        if suite.warms_up and path not in warm:
            warm.add(path)
            _warm_up(suite, data)
        outcome = suite.measure(data)
        floor = data.floor(from_files=suite is on_spark.FROM_FILES) if spark else None
        return Row.of(suite, str(data.shape), outcome, floor)

    for shape in shapes or SHAPES.values():
        if wanting := [suite for suite in suites if shapes or shape.name in suite.shapes]:
            with Data(shape.scaled(settings.scale), settings, spark) as data:
                yield from (_reported(suite, str(data.shape), partial(row, suite, data)) for suite in wanting)


def _warm_up(suite: Suite, data: Data) -> None:
    """The same work on a miniature, for the JVM's compiler and Numba's."""
    rows = min(data.shape.rows, 5000, WARM_UP_VALUES * data.shape.rows // data.rows.size)
    miniature = replace(data.shape, rows=rows, k=min(data.shape.k, 8))
    with Data(miniature, replace(data.settings, repeats=1), data.spark) as small:
        suite.measure(small)
    if data.spark and data.rows.size > WARM_UP_VALUES:
        spread = replace(miniature, rows=UNCOLLECTED_ROWS, columns=min(data.shape.columns, 8))
        with Data(spread, replace(data.settings, repeats=1, peers=False), data.spark) as larger:
            suite.measure(larger)


def _job_row(suite: Suite, settings: Settings) -> Row:
    return Row.of(suite, f"whole process, scale {settings.scale:g}", suite.measure(settings))


def _reported(suite: Suite, data: str, measure: Callable[[], Row]) -> Row:
    """A failure costs its own row, and not the rest of a long run."""
    try:
        row = measure()
    except Exception as error:
        traceback.print_exc()
        row = Row(suite.name, data, misses=f"failed with {type(error).__name__}")
    print(row, flush=True)
    return row
