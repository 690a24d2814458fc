"""Starts Python workers before the first pass needs them."""

from __future__ import annotations

import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from typing import Any
from weakref import WeakKeyDictionary

from kmeans_spark.spark.artifacts import ship_package
from kmeans_spark.spark.kinds import session_of

_IDLE_SECONDS = 60  # after which Spark ends a worker
_PASS_MODULES = ("kmeans_spark.spark.passes", "kmeans_spark.spark.arrow", "kmeans_spark.spark.distributed")
_last_use: WeakKeyDictionary[Any, float] = WeakKeyDictionary()


def start_workers(data: Any, *modules: str) -> None:
    """Returns at once, while a job starts a worker on each core and imports `modules` there.

    `data` is a session or DataFrame. It does nothing if workers were used in the last minute, and leaves
    any fault for the first pass to report.
    """
    session = session_of(data)
    if time.monotonic() < _last_use.get(session, -_IDLE_SECONDS) + _IDLE_SECONDS:
        return
    note_workers_used(session)
    arguments = session, [*_PASS_MODULES, *modules]
    threading.Thread(target=_run, name="start_workers", args=arguments, daemon=True).start()


def note_workers_used(data: Any) -> None:
    _last_use[session_of(data)] = time.monotonic()


def _run(session: Any, modules: list[str]) -> None:
    # Being nested, this travels as code, so a worker without the package logs no failure for it.
    def task(batches: Iterator[Any]) -> Iterator[Any]:
        from importlib import import_module

        with suppress(Exception):
            for module in modules:
                import_module(module)
        list(batches)  # Spark keeps only a worker that has read its input
        yield from ()

    with suppress(Exception):
        if session.conf.get("spark.python.worker.reuse", "true") == "true":
            ship_package(session)
            tasks = session.range(1)  # it has a partition for each core
            tasks.mapInArrow(task, tasks.schema).collect()
