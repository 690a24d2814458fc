"""Sends a Spark Connect session's workers what they lack, from the client's own installation.

Each top-level folder goes as an archive of its name. Spark unpacks those into a folder that is on the
workers' path, so compiled packages work too, and no setting changes.
"""

from __future__ import annotations

import json
import re
import sys
import sysconfig
import tarfile
import tempfile
import threading
from importlib import metadata
from pathlib import Path
from typing import Any
from weakref import WeakSet

import kmeans_spark
from kmeans_spark.spark.kinds import session_of, spark_context

_DRIVER_ONLY = {"jinja2", "pillow", "rich", "sqlglot", "vl-convert-python"}
_TOP_MODULE = re.compile(r"(\w+)(/__init__)?\.py")
_served: WeakSet[Any] = WeakSet()
_lock = threading.Lock()


def ship_package(data: Any) -> None:
    """Once for a Connect session, or that of a DataFrame. Classic Spark is given packages at its start."""
    if spark_context(data):
        return
    session = session_of(data)
    with _lock:
        if session not in _served:
            _ship(session)
            _served.add(session)


def _ship(session: Any) -> None:
    from kmeans_spark.spark.installation import installed_files

    package = Path(kmeans_spark.__file__).parent
    workers = _ask_workers(session, _top_modules())
    same_binaries = workers["platform"] == [sys.implementation.cache_tag, sysconfig.get_platform()]
    files: dict[str, Path] = {}
    for name in workers["missing"]:
        its_files = installed_files(name)
        if same_binaries or not any(file.endswith((".so", ".pyd")) for file in its_files):
            files |= its_files
    if workers["version"] != kmeans_spark.__version__:
        files |= {f"{package.name}/{path.relative_to(package)}": path for path in package.rglob("*")}
    with tempfile.TemporaryDirectory() as folder:
        for top in sorted({file.partition("/")[0] for file in files} - {"__pycache__"}):
            if top in files:
                session.addArtifacts(str(files[top]), file=True)
                continue
            with tarfile.open(archive := f"{folder}/{top}.tar.gz", "w:gz", compresslevel=1) as tar:
                for file in (file for file in files if file.startswith(f"{top}/")):
                    tar.add(files[file].resolve(), file.removeprefix(f"{top}/"), recursive=False)
            session.addArtifacts(f"{archive}#{top}", archive=True)


def _top_modules() -> dict[str, list[str]]:
    """For each installed package that workers may need, the names that it is imported by."""
    from kmeans_spark.spark.installation import dependencies

    try:
        files = {name: metadata.files(name) or () for name in dependencies([], without=_DRIVER_ONLY)}
    except metadata.PackageNotFoundError:  # installed without its dependencies, or not installed
        return {}
    return {
        name: [match[1] for file in paths if (match := _TOP_MODULE.fullmatch(str(file)))]
        for name, paths in files.items()
    }


def _ask_workers(session: Any, modules: dict[str, list[str]]) -> dict[str, Any]:
    from pyspark.sql.functions import udf

    # Being nested, this travels as code. It imports nothing that a later artifact may have to replace.
    def report(_: int) -> str:
        from importlib.util import find_spec

        ours = find_spec("kmeans_spark")
        scope: dict[str, Any] = {"__name__": "kmeans_spark"}
        if ours and ours.origin:
            exec(ours.loader.get_code(ours.name), scope)  # type: ignore[union-attr]
        answer = {
            "platform": [sys.implementation.cache_tag, sysconfig.get_platform()],
            "version": scope.get("__version__"),
            "missing": [name for name, tops in modules.items() if tops and not any(map(find_spec, tops))],
        }
        sys.path_importer_cache.clear()  # or this worker would remember what it did not find
        return json.dumps(answer)

    asked = session.range(1, numPartitions=1).select(udf(report, "string", useArrow=False)("id"))
    return json.loads(asked.collect()[0][0])
