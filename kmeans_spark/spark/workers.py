"""Turns a missing or mismatched package on the workers into one line that says how to ship it."""

from __future__ import annotations

import gc
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from typing import Any

from kmeans_spark import __version__
from kmeans_spark.errors import InputError

_REMEDY = "pack this environment with scripts/pack and send it with scripts/submit (see docs/cluster.md)"
_CONNECT_REMEDY = (
    "pip install kmeans-spark and its dependencies in the Python of the server's workers. A client can send "
    "them only if its Python version and platform are the same (see docs/cluster.md)"
)

_MANY_OBJECTS = 50_000
_LARGE_FUNCTION_BYTES = 1_000_000  # just under PySpark's threshold

# What Spark's error says, and what that means.
CAUSES = {
    r"ImportError: (the workers have kmeans-spark \S+ and the driver [^\s:]+)": "{}",
    r"No module named '(\w+)'": "the workers' Python has no {}",
    r"(?:No module named|cannot import name '\w+' from|Can't get attribute '\w+' on <module) '(\w+)": (
        "the workers have another version of {} than the driver"
    ),
    r"\[(?:PACKAGE_NOT_INSTALLED|UNSUPPORTED_PACKAGE_VERSION)\] (\w+ >= \S+)": "the workers' Python needs {}",
    r"Python in worker has different version:? \(?([\d., ]*\d)\)? than that in driver:? ([\d.]*\d)": (
        "the workers run Python {} and the driver {}"
    ),
    r'Cannot run program "([^"]*python[^"]*)"': "the workers have no {}",
    r"ImportError: ([^\n]*)": "the workers' packages do not fit together ({})",
}


class Shipped:
    """A function for the workers, which refuses to load beside another kmeans-spark, or with none.

    A lazy result fails in the user's own action, outside `explained_worker_errors`. So the message
    has to be written on the worker.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function

    def __call__(self, *arguments: Any) -> Any:
        return self._function(*arguments)

    @cached_property
    def pickled(self) -> bytes:
        from pyspark import cloudpickle

        return cloudpickle.dumps(self._function)

    def __reduce__(self) -> tuple[Any, ...]:
        # Being nested, this travels as code, and runs where nothing of ours is installed.
        def load(pickled: bytes, version: str, remedy: str) -> Any:
            import pickle

            try:
                import kmeans_spark

                if (found := kmeans_spark.__version__) != version:
                    raise ImportError(f"the workers have kmeans-spark {found} and the driver {version}")
                from kmeans_spark.spark.workers import freeze_modules

                freeze_modules()
                return pickle.loads(pickled)
            except ImportError as error:
                raise ImportError(f"{error}: {remedy}") from None

        return load, (self.pickled, __version__, _remedy())


def _remedy() -> str:
    from pyspark.sql.utils import is_remote

    return _CONNECT_REMEDY if is_remote() else _REMEDY


def freeze_modules() -> None:
    """A worker collects garbage after each task, and walking NumPy's and Numba's objects takes 50 ms."""
    if len(gc.get_objects()) > _MANY_OBJECTS:
        gc.freeze()


@contextmanager
def temporary_broadcast(shipped: Shipped, context: Any) -> Iterator[Callable[..., Any]]:
    """`shipped`, for the tasks of one action. Spark Connect has no `context`.

    PySpark would broadcast a large one by itself, and never free that.
    """
    from pyspark import cloudpickle

    if context is None or len(shipped.pickled) < _LARGE_FUNCTION_BYTES:
        yield shipped
        return
    broadcast = context.broadcast(cloudpickle.dumps(shipped))
    try:
        yield lambda *arguments: cloudpickle.loads(broadcast.value)(*arguments)
    finally:
        with suppress(Exception):  # a JVM that died must not hide why
            broadcast.destroy()


@contextmanager
def explained_worker_errors() -> Iterator[None]:
    from py4j.protocol import Py4JJavaError
    from pyspark.errors import PySparkException

    try:
        yield
    except (Py4JJavaError, PySparkException) as error:
        message = str(error).replace(f": {_remedy()}", "")
        for pattern, cause in CAUSES.items():
            if match := re.search(pattern, message):
                raise InputError(f"{cause.format(*match.groups())}: {_remedy()}") from None
        raise
