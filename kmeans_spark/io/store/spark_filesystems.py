"""File systems reached through Spark: Hadoop's in the driver's JVM, or a Connect server's disk."""

from __future__ import annotations

import os
import pickle
import posixpath
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, cast

from pyspark.sql import SparkSession

from kmeans_spark.errors import InputError
from kmeans_spark.io.store.filesystems import (
    Entry,
    FileSystem,
    LocalFiles,
    draft_of,
    local_path,
    path_of,
    scheme_of,
)
from kmeans_spark.redaction import without_secrets

# An upload to these appears whole or not at all, while their rename is a copy.
OBJECT_STORES = {"s3", "s3a", "s3n", "gs", "oss", "cos", "cosn", "obs", "swift"}
# FileContext replaces a file in one step on these. On others it deletes the old one first, or is missing.
HDFS_SCHEMES = {"hdfs", "webhdfs", "swebhdfs"}
_PYTHON_ERRORS = {
    "FileNotFoundException": FileNotFoundError,
    "ParentNotDirectoryException": NotADirectoryError,
    "AccessControlException": PermissionError,
    "AccessDeniedException": PermissionError,
}


def resolve(path: str, spark: SparkSession) -> tuple[str, FileSystem]:
    """The full URI of `path`, and the file system that holds it."""
    if not isinstance(spark, SparkSession):
        return _resolve_on_server(path, spark)
    settings = spark._jsparkSession.sessionState().newHadoopConf()
    files = HadoopFiles(spark._jvm, settings)
    uri = files.qualify(path)
    return uri, LocalFiles() if scheme_of(uri) == "file" else files


def _resolve_on_server(path: str, spark: SparkSession) -> tuple[str, FileSystem]:
    if not scheme_of(path):
        default = spark.sql("SET fs.defaultFS").collect()[0].value
        is_local = scheme_of(default) in ("", "file")
        path = (
            "file:" + os.path.abspath(path) if is_local else default.rstrip("/") + posixpath.join("/", path)
        )
    if scheme_of(path) == "file":
        return "file:" + posixpath.normpath(local_path(path)), cast(FileSystem, ServerFiles(spark))
    files = _hadoop_with_settings_of(spark)
    return files.qualify(path), files


def _hadoop_with_settings_of(spark: SparkSession) -> HadoopFiles:
    """Connect cannot write a file of a given name, so a JVM on the client does, set up like the server."""
    from pyspark import SparkContext

    from kmeans_spark.java import start_jvm

    start_jvm()
    jvm: Any = SparkContext._jvm
    settings = jvm.org.apache.hadoop.conf.Configuration()
    for row in spark.sql("SET").collect():
        name = row.key.removeprefix("spark.hadoop.")
        if not name.startswith("spark."):
            settings.set(name, spark.conf.get(row.key))  # SET blanks out secrets
    return HadoopFiles(jvm, settings)


class ServerFiles:
    """`LocalFiles` as a Connect server's workers see them: each operation is one task."""

    def __init__(self, spark: SparkSession) -> None:
        self._spark = spark

    def __getattr__(self, operation: str) -> Any:
        method = getattr(LocalFiles(), operation)
        return lambda *arguments: self._run(method, arguments)

    def _run(self, method: Any, arguments: tuple[Any, ...]) -> Any:
        def task(_batches: Any) -> Iterator[Any]:
            import pyarrow as pa

            try:
                outcome = method(*arguments)
            except OSError as error:
                outcome = error
            yield pa.record_batch([pa.array([pickle.dumps(outcome)])], ["outcome"])

        rows = self._spark.range(1, numPartitions=1).mapInArrow(task, "outcome binary").collect()
        outcome = pickle.loads(rows[0].outcome)
        if isinstance(outcome, OSError):
            raise outcome
        return outcome


class HadoopFiles:
    def __init__(self, jvm: Any, settings: Any) -> None:
        self._jvm = jvm
        self._hadoop = jvm.org.apache.hadoop.fs
        self._path = self._hadoop.Path
        self._settings = settings

    def qualify(self, path: str) -> str:
        try:
            with self._open(path) as (system, parsed):
                return system.makeQualified(parsed).toString()
        except OSError as error:
            raise InputError(f"Spark cannot open {error}") from None

    def stat(self, uri: str) -> Entry | None:
        try:
            with self._open(uri) as (system, path):
                return _entry(system.getFileStatus(path))
        except FileNotFoundError:
            return None

    def entries(self, uri: str) -> list[Entry]:
        try:
            with self._open(uri) as (system, path):
                return self._entries_below(uri, system.listStatusIterator(path))
        except FileNotFoundError:
            return []

    def walk(self, uri: str) -> list[Entry]:
        try:
            with self._open(uri) as (system, path):
                return self._entries_below(uri, system.listFiles(path, True))
        except FileNotFoundError:
            return []

    def read(self, uri: str, limit: int | None, start: int) -> bytes:
        streams = self._jvm.org.apache.commons.io
        with self._open(uri) as (system, path):
            stream = system.open(path)
            try:
                if start:
                    stream.seek(start)
                part = stream if limit is None else streams.input.BoundedInputStream(stream, limit)
                return bytes(streams.IOUtils.toByteArray(part))
            finally:
                stream.close()

    def write(self, uri: str, content: bytes) -> None:
        if scheme_of(uri) not in OBJECT_STORES:
            with self._open(uri) as (system, path):
                system.mkdirs(path.getParent())
                # How to replace a file in one step depends on what lies behind a mount point.
                uri = f"{system.resolvePath(path.getParent()).toString()}/{path.getName()}"
        if scheme_of(uri) == "file":  # Hadoop would add a checksum file, which is a second step
            return LocalFiles().write(uri, content)
        if scheme_of(uri) in OBJECT_STORES:
            return self._create(uri, content)
        draft = draft_of(uri)
        try:
            self._create(draft, content)
            self._replace(draft, uri)
        except BaseException:
            self.remove(draft)
            raise

    def move(self, uri: str, target: str) -> None:
        with self._open(uri) as (system, path):
            if not system.rename(path, self._path(target)):
                raise OSError(f"cannot rename {uri} to {target}")

    def copy(self, uri: str, target: str) -> None:
        with self._open(uri) as (system, path):
            self._hadoop.FileUtil.copy(system, path, system, self._path(target), False, self._settings)

    def remove(self, uri: str) -> None:
        with self._open(uri) as (system, path):
            system.delete(path, True)

    def _replace(self, draft: str, target: str) -> None:
        if scheme_of(target) in HDFS_SCHEMES:
            return self._replace_on_hdfs(draft, target)
        try:
            return self.move(draft, target)
        except OSError:
            if self.stat(target) is None:
                raise
        # No rename replaces a file here. Setting the old one aside lets a failure put it back.
        old = draft_of(target)
        try:
            self.move(target, old)
            self.move(draft, target)
        except BaseException:
            if self.stat(target) is None:
                self.move(old, target)
            raise
        self.remove(old)

    def _replace_on_hdfs(self, draft: str, target: str) -> None:
        from pyspark import SparkContext

        with self._open(draft) as (_, path):
            rename = getattr(self._hadoop, "Options$Rename")
            options = cast(Any, SparkContext._gateway).new_array(rename, 1)
            options[0] = rename.OVERWRITE
            context = self._hadoop.FileContext.getFileContext(path.toUri(), self._settings)
            context.rename(path, self._path(target), options)

    def _entries_below(self, uri: str, listing: Any) -> list[Entry]:
        statuses = self._jvm.org.apache.hadoop.util.functional.RemoteIterators.toList(listing)
        columns = (self._get_each(statuses, getter) for getter in ("getPath", "isDirectory", "getLen"))
        folder = path_of(uri).rstrip("/") + "/"
        return [
            Entry(path_of(path).removeprefix(folder), is_dir == "true", int(size))
            for path, is_dir, size in zip(*columns, strict=True)
            if path_of(path).startswith(folder)  # a file lists itself
        ]

    def _get_each(self, statuses: Any, getter: str) -> list[str]:
        """`getter` of each FileStatus, as text. The JVM loops, as every call from Python is a round trip."""
        java = self._jvm.java
        method = self._hadoop.FileStatus._java_lang_class.getMethod(getter, None)
        function = java.lang.invoke.MethodHandleProxies.asInterfaceInstance(
            java.util.function.UnaryOperator._java_lang_class,
            java.lang.invoke.MethodHandles.publicLookup().unreflect(method),
        )
        values = java.util.ArrayList(statuses)
        values.replaceAll(function)
        text = self._jvm.org.apache.hadoop.util.StringUtils.join("\0", values)
        return text.split("\0") if text else []

    def _create(self, uri: str, content: bytes) -> None:
        with self._open(uri) as (system, path):
            stream = system.create(path, True)
            stream.write(content)
            stream.close()  # not after a failed write: closing is what makes an upload appear

    @contextmanager
    def _open(self, uri: str) -> Iterator[tuple[Any, Any]]:
        from py4j.protocol import Py4JJavaError
        from pyspark.errors import PySparkException

        try:
            path = self._path(uri)
            yield path.getFileSystem(self._settings), path
        except Py4JJavaError as error:
            cause = error.java_exception
            kind = _PYTHON_ERRORS.get(cause.getClass().getSimpleName(), OSError)
            message = str(cause.getMessage()).removeprefix(f"{uri}: ")
            raise kind(without_secrets(f"{uri}: {message}".splitlines()[0])) from error
        except PySparkException as error:
            raise OSError(without_secrets(f"{uri}: {error}".splitlines()[0])) from error


def _entry(status: Any) -> Entry:
    return Entry(status.getPath().getName(), status.isDirectory(), status.getLen())
