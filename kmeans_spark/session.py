"""The Spark session of one job: started with good defaults, or borrowed and left as it was."""

from __future__ import annotations

import atexit
import os
import re
import shutil
import signal
import sys
import tempfile
import threading
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote, urlparse

from kmeans_spark.errors import InputError
from kmeans_spark.java import environment, is_submitted, start_jvm
from kmeans_spark.redaction import without_secrets
from kmeans_spark.spark.kinds import is_local_master, running_session

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

# Each yields to spark-submit's options and to spark-defaults.conf.
DEFAULTS = {
    "spark.ui.showConsoleProgress": "false",
    "spark.sql.execution.arrow.maxRecordsPerBatch": "20000",
}
LOCAL_DEFAULTS = {
    "spark.sql.shuffle.partitions": str(2 * (os.cpu_count() or 1)),
    # Nothing outside this machine needs to reach a local job.
    "spark.ui.enabled": "false",
    "spark.driver.host": "127.0.0.1",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.connect.grpc.binding.address": "127.0.0.1",
}
# spark-submit reads these before it starts the job, and nothing reads them later.
LAUNCH_SETTINGS = r"spark\.(jars\.(packages|repositories)|driver\.(memory|extra(ClassPath|JavaOptions)))"
# The launcher resolves these, and adds the packages' jars to them.
LAUNCHER_LISTS = ("spark.jars", "spark.files", "spark.archives", "spark.submit.pyFiles")
CLUSTER_VARIABLES = ("SPARK_REMOTE", "SPARK_CONF_DIR", "HADOOP_CONF_DIR", "YARN_CONF_DIR")


@contextmanager
def spark_session(
    name: str,
    master: str | None = None,
    remote: str | None = None,
    *,
    conf: Mapping[str, str] | None = None,
    packages: str | None = None,
    catalog: bool = False,
    debug: bool = False,
    brief: bool = False,
) -> Iterator[SparkSession]:
    """A session for the job `name`. One that is already running is used, and left as it was.

    `conf` and `packages` are spark-submit's `--conf` and `--packages`. `catalog` says that the job reads or
    writes tables, which needs the Hive metastore; `brief`, that it will take seconds. Ctrl-C and SIGTERM
    cancel this job's Spark jobs and raise `KeyboardInterrupt`.
    """
    from kmeans_spark.spark.actions import spark_action

    if master and remote:
        raise InputError("give --master or --remote, not both")
    remote = remote or os.environ.get("SPARK_REMOTE")
    conf = {**(conf or {}), **({"spark.jars.packages": packages} if packages else {})}
    with ExitStack() as stack:
        stack.enter_context(interruptible())
        if spark := running_session():
            stack.enter_context(_session_settings(spark, conf))
        elif remote and not remote.startswith("local"):
            spark = _connect(remote, {})
            stack.callback(_stop, spark)
            stack.enter_context(_session_settings(spark, conf))
        else:
            # On a cluster too, this Python's path is the best guess where none was named.
            with environment({"PYSPARK_PYTHON": os.environ.get("PYSPARK_PYTHON", sys.executable)}):
                spark = _start(name, master, remote, conf, catalog, debug, brief)
            stack.callback(_stop, spark)
        # Again, as a new SparkContext sets a handler of its own, which cancels everyone's jobs.
        with interruptible(), spark_action(spark):
            yield spark


@contextmanager
def interruptible() -> Iterator[None]:
    """Ctrl-C and SIGTERM raise `KeyboardInterrupt`, so that a job can tidy up."""
    with ExitStack() as stack:
        if threading.current_thread() is threading.main_thread():
            for number in (signal.SIGINT, signal.SIGTERM):
                stack.callback(signal.signal, number, signal.signal(number, signal.default_int_handler))
        yield


def is_spark_configured() -> bool:
    """Whether a session could take a path with no scheme for one on a cluster. Imports no pyspark."""
    home = os.environ.get("SPARK_HOME")
    return bool(
        is_submitted()
        or any(map(os.getenv, CLUSTER_VARIABLES))
        or (home and os.path.isdir(os.path.join(home, "conf")))
        or ("pyspark.sql" in sys.modules and running_session())
    )


def shipped_file(path: str) -> str:
    """`path` if it exists, or else the file of that name that `spark-submit --files` sent."""
    if os.path.exists(path) or not is_submitted():
        return path
    from pyspark import SparkConf

    start_jvm()
    conf = SparkConf()
    # In client mode the driver has each file where it was named; in cluster mode, in its own folder.
    lists = [conf.get(key, "") or "" for key in ("spark.files", "spark.yarn.dist.files")]
    for sent in map(urlparse, ",".join(lists).split(",")):
        if path == (sent.fragment or os.path.basename(unquote(sent.path))):
            if sent.scheme in ("", "file", "local"):
                return unquote(sent.path)
            return _downloaded(unquote(sent._replace(fragment="").geturl()), conf)
    return path


def _downloaded(uri: str, conf: Any) -> str:
    """spark-submit leaves a file on HDFS or an object store for the executors to fetch."""
    from pyspark import SparkContext

    from kmeans_spark.io.store.spark_filesystems import HadoopFiles

    jvm: Any = SparkContext._jvm
    settings = jvm.org.apache.spark.deploy.SparkHadoopUtil.get().newConfiguration(conf._jconf)
    folder = tempfile.mkdtemp(prefix="kmeans-spark-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    copy = Path(folder, os.path.basename(uri))
    copy.write_bytes(HadoopFiles(jvm, settings).read(uri, None, 0))
    return str(copy)


@contextmanager
def _session_settings(spark: SparkSession, conf: Mapping[str, str]) -> Iterator[None]:
    from pyspark.errors import AnalysisException

    def restore(key: str, value: str | None) -> None:
        with suppress(Exception):  # a JVM that died must not hide why
            spark.conf.unset(key) if value is None else spark.conf.set(key, value)

    with ExitStack() as stack:
        for key, value in conf.items():
            before = spark.conf.get(key, None)
            try:
                spark.conf.set(key, value)
            except AnalysisException:
                raise InputError(
                    f"{key} cannot be set on a running Spark: set it where that starts"
                ) from None
            stack.callback(restore, key, before)
        yield


def _start(
    name: str,
    master: str | None,
    remote: str | None,
    given: dict[str, str],
    catalog: bool,
    debug: bool,
    brief: bool,
) -> SparkSession:
    from py4j.protocol import Py4JJavaError
    from pyspark import SparkConf
    from pyspark.sql import SparkSession

    if is_submitted() and (late := [key for key in given if re.fullmatch(LAUNCH_SETTINGS, key)]):
        raise InputError(f"{late[0]} comes too late here: give it to spark-submit, before the job's script")
    # The JVM's settings go on its command line, which every user of the machine can read.
    public = {key: value for key, value in given.items() if without_secrets(value, key) == value}
    start_jvm(public | {key: given[key] for key in given if re.fullmatch(LAUNCH_SETTINGS, key)}, debug, brief)
    conf = SparkConf()
    master = remote or master or conf.get("spark.master") or "local[*]"
    defaults = dict(DEFAULTS)
    if is_local_master(master):
        defaults |= LOCAL_DEFAULTS
    if catalog:
        defaults["spark.sql.catalogImplementation"] = "hive"
    if not debug:
        defaults["spark.log.level"] = "OFF"
    settings = {key: value for key, value in defaults.items() if not conf.contains(key)}
    if not is_submitted() and "spark.app.name" not in given:
        settings["spark.app.name"] = f"kmeans-spark {name}"
    settings |= {key: given[key] for key in given if key not in LAUNCHER_LISTS or not conf.contains(key)}
    try:
        if remote:
            return _connect(remote, settings)
        return SparkSession.builder.master(master).config(map=dict(settings)).getOrCreate()
    except Py4JJavaError as error:
        cause = str(error.java_exception.getMessage())
        if "getSubject is" in cause:  # Hadoop before 3.4.3 calls it, and Java 23 and later refuse
            cause = "this Java is too new for this Spark; set JAVA_HOME to a JDK 17"
        raise InputError(f"Spark did not start on {master}: {cause}") from error


def _connect(remote: str, settings: dict[str, Any]) -> SparkSession:
    from pyspark.errors import PySparkValueError
    from pyspark.sql import SparkSession

    try:
        return SparkSession.builder.remote(remote).config(map=settings).getOrCreate()
    except ImportError as error:
        raise InputError("--remote needs Spark Connect's client: pip install 'pyspark[connect]'") from error
    except PySparkValueError as error:  # not quoted: the address may hold a token
        raise InputError("--remote takes an address such as sc://host:15002") from error


def _stop(spark: SparkSession) -> None:
    with suppress(Exception):  # a JVM that died must not hide why
        spark.stop()
