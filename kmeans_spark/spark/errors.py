"""Spark's errors about the user's input, in one line."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager

from kmeans_spark.errors import InputError


@contextmanager
def spark_errors(doing: str) -> Iterator[None]:
    """Known by their module, so that work which needs no Spark does not import it."""
    try:
        yield
    except Exception as error:
        if (
            not type(error).__module__.startswith(("pyspark", "py4j"))
            or type(error).__name__ == "PythonException"
        ):
            raise
        raise InputError(f"{doing}: {first_line(error)}") from error


def first_line(error: Exception) -> str:
    """What went wrong, without its error code, plan or stack."""
    cause = getattr(error, "java_exception", None)
    lines = [line for line in ((cause and cause.getMessage()) or str(error)).splitlines() if line.strip()]
    coded = [match[1] for line in lines if (match := re.search(r"\[[A-Z_.]+\] (.*)", line))]
    return (coded or lines or [type(error).__name__])[0]
