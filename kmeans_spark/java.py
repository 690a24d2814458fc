"""Finds Java and starts the JVM, also from cron, where PATH is bare and no venv is active."""

from __future__ import annotations

import glob
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path

import psutil

from kmeans_spark.errors import InputError

# Where scripts/environment.sh, conda, Linux packages, Homebrew, macOS installers and SDKMAN put a JDK.
JAVA_HOMES = (
    f"{glob.escape(sys.prefix)}/jdk/lib/jvm",
    f"{glob.escape(sys.prefix)}/lib/jvm",
    "/usr/lib/jvm/*",
    "/opt/java/*",
    "/opt/homebrew/opt/openjdk*",
    "/usr/local/opt/openjdk*",
    "/Library/Java/JavaVirtualMachines/*/Contents/Home",
    "~/.sdkman/candidates/java/current",
)
# For batch work the throughput collector starts sooner and leaves the cores to the tasks.
JVM_OPTIONS = "-XX:+UseParallelGC -XX:-UsePerfData"
if sys.platform == "linux":  # a growing heap takes fewer page faults
    JVM_OPTIONS += " -XX:+UseTransparentHugePages"
# A job of seconds ends before the optimising compiler has earned back its own work.
BRIEF_JVM_OPTIONS = f"{JVM_OPTIONS} -XX:TieredStopAtLevel=1"
JVM_VARIABLES = (
    "SPARK_CONF_DIR",
    "SPARK_SUBMIT_OPTS",
    "PYSPARK_SUBMIT_ARGS",
    "JAVA_TOOL_OPTIONS",
    "JDK_JAVA_OPTIONS",
    "_JAVA_OPTIONS",
)


def java_home() -> str | None:
    """The JDK that Spark must be told of; None where it finds one by itself."""
    if named := os.environ.get("JAVA_HOME"):
        if not _has_java(named):
            raise InputError(f"JAVA_HOME is {named}, which has no bin/java")
        return None
    found = [home for pattern in JAVA_HOMES for home in _homes(pattern)]
    if found and found[0].startswith(sys.prefix + "/"):
        return found[0]
    if (java := shutil.which("java")) and not _is_stub(java):
        return None
    if not found:
        raise InputError("Spark needs Java: install a JDK 25 (17 for Spark 3.5) or set JAVA_HOME")
    return found[0]


def use_pyspark_of_spark_home() -> None:
    """Pairs a cluster's own Spark with its own pyspark, as spark-submit does, unless one is imported."""
    home, installed = os.environ.get("SPARK_HOME"), find_spec("pyspark")
    if home and not (installed and Path(installed.origin or "").resolve().parent == Path(home).resolve()):
        sys.path[:0] = map(str, Path(home).glob("python/lib/*.zip"))


def is_submitted() -> bool:
    """Whether spark-submit started this process, and so its JVM."""
    return "PYSPARK_GATEWAY_PORT" in os.environ


def start_jvm(
    settings: Mapping[str, str] | None = None, show_output: bool = False, brief: bool = False
) -> None:
    """Starts Spark's JVM, as spark-submit does with `settings` for its --conf, unless there is one."""
    from pyspark import SparkConf, SparkContext
    from pyspark.errors import PySparkRuntimeError
    from pyspark.java_gateway import launch_gateway

    if SparkContext._gateway is not None or is_submitted():
        return SparkContext._ensure_initialized()
    conf = SparkConf(loadDefaults=False).setAll(list((settings or {}).items()))
    conf.set("spark.submit.deployMode", "client")  # this process is the driver, whatever the defaults say
    variables = _launch_variables(conf.contains("spark.driver.extraJavaOptions"), brief)
    with environment(variables), tempfile.TemporaryFile() as output:
        try:
            gateway = launch_gateway(conf, {} if show_output else {"stdout": output, "stderr": output})
        except PySparkRuntimeError as error:
            output.seek(0)
            raise InputError(
                f"Java did not start: {_cause(output.read().decode(errors='replace'))}"
            ) from error
    SparkContext._ensure_initialized(gateway=gateway)


def _launch_variables(has_java_options: bool, brief: bool) -> dict[str, str]:
    from pyspark.find_spark_home import _find_spark_home

    variables = {
        # Spark's launch scripts need the system's tools, and would look for their jars with another Python.
        "PATH": os.pathsep.join(filter(None, [os.environ.get("PATH"), os.defpath])),
        "SPARK_HOME": _find_spark_home(),
        # spark.driver.memory, wherever it is set, beats this.
        "SPARK_DRIVER_MEMORY": os.environ.get("SPARK_DRIVER_MEMORY", f"{_heap_gigabytes()}g"),
    }
    if home := java_home():
        variables["JAVA_HOME"] = home
    has_own_settings = Path(variables["SPARK_HOME"], "conf").exists() or any(map(os.getenv, JVM_VARIABLES))
    if not (has_java_options or has_own_settings):  # naming a second collector would stop the JVM
        variables["SPARK_SUBMIT_OPTS"] = BRIEF_JVM_OPTIONS if brief else JVM_OPTIONS
    return variables


def _heap_gigabytes() -> int:
    """A ceiling, not a reservation. Python workers need memory too."""
    return min(max(psutil.virtual_memory().total // 6 >> 30, 1), 8)


def _cause(output: str) -> str:
    if "UnsupportedClassVersionError" in output:
        return "it is too old for this Spark; install a JDK 25 (17 for Spark 3.5) and set JAVA_HOME"
    lines = [line for line in output.splitlines() if line.strip() and not line.startswith(("\t", "WARNING"))]
    return " ".join(lines[-3:]) or "see its output with --debug"


@contextmanager
def environment(variables: Mapping[str, str]) -> Iterator[None]:
    """Sets environment variables for the length of the block."""
    before = {name: os.environ.get(name) for name in variables}
    os.environ.update(variables)
    try:
        yield
    finally:
        for name, value in before.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value


def _homes(pattern: str) -> list[str]:
    """Long-term releases that both Spark 3.5 and 4 run on come first."""
    homes = filter(_has_java, glob.glob(os.path.expanduser(pattern)))
    return sorted(homes, key=lambda home: ("17" not in home, "21" not in home, home))


def _is_stub(java: str) -> bool:
    """macOS has a /usr/bin/java with or without a JDK, and it does not see Homebrew's."""
    return (
        sys.platform == "darwin" and subprocess.run([java, "-version"], capture_output=True).returncode != 0
    )


def _has_java(home: str) -> bool:
    return shutil.which("java", path=os.path.join(home, "bin")) is not None
