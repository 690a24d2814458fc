"""The folder of a saved stage, in MLlib's layout: a JSON line in `metadata`, Parquet in `data`."""

from __future__ import annotations

import os
import shutil
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple, Protocol
from urllib.parse import urlsplit

import pyarrow as pa
import pyarrow.parquet as pq
from pyspark.errors import AnalysisException
from pyspark.sql import SparkSession
from pyspark.sql import functions as F

from kmeans_spark.errors import InputError
from kmeans_spark.spark.kinds import running_session, spark_context

Records = list[dict[str, Any]]

_PARTS = ("data", "metadata")


class Folder(Protocol):
    def write(self, metadata: str, chunks: list[bytes], overwrite: bool) -> None:
        """What was saved here before is touched only once the new files have been written whole."""

    def read_metadata(self) -> str: ...
    def read_data(self) -> Records: ...


def open_folder(path: str, session: SparkSession | None) -> Folder:
    """Goes through Spark where it is running or needed; a local path alone starts no JVM."""
    session = session or running_session()
    address = urlsplit(path)
    if session is None and address.scheme in ("", "file"):
        return LocalFolder(Path(address.path if address.scheme else path))
    return SparkFolder(path, session or SparkSession.builder.getOrCreate())


def _taken(path: object) -> OSError:
    return FileExistsError(f"{path} already exists; replace it with write().overwrite().save(path)")


def _missing(path: object) -> InputError:
    return InputError(f"nothing is saved at {path}")


class _Files(NamedTuple):
    exists: Callable[[str], bool]
    rename: Callable[[str, str], None]
    remove: Callable[[str], Any]


def _write_and_swap(path: str, overwrite: bool, write_parts: Callable[[str], None], files: _Files) -> None:
    if not overwrite and any(files.exists(f"{path}/{part}") for part in _PARTS):
        raise _taken(path)
    staging = f"{path}/.saving-{uuid.uuid4().hex}"
    try:
        write_parts(staging)
    except BaseException:
        with suppress(Exception):  # it must not hide why the save failed
            files.remove(staging)
        raise
    for part in _PARTS:
        if files.exists(f"{path}/{part}"):
            files.rename(f"{path}/{part}", f"{staging}/old-{part}")
        if files.exists(f"{staging}/{part}"):
            files.rename(f"{staging}/{part}", f"{path}/{part}")
    files.remove(staging)


class LocalFolder:
    def __init__(self, path: Path) -> None:
        self._path = path

    def write(self, metadata: str, chunks: list[bytes], overwrite: bool) -> None:
        def write_parts(folder: str) -> None:
            Path(folder, "metadata").mkdir(parents=True)
            Path(folder, "metadata/part-00000").write_text(metadata + "\n", encoding="utf-8")
            if chunks:
                Path(folder, "data").mkdir()
                table = pa.table({"part": range(len(chunks)), "content": chunks})
                pq.write_table(table, Path(folder, "data/part-00000.parquet"))

        _write_and_swap(
            str(self._path), overwrite, write_parts, _Files(os.path.exists, os.rename, shutil.rmtree)
        )

    def read_metadata(self) -> str:
        return "".join(file.read_text(encoding="utf-8") for file in self._parts("metadata"))

    def read_data(self) -> Records:
        return [record for file in self._parts("data") for record in pq.read_table(file).to_pylist()]

    def _parts(self, name: str) -> list[Path]:
        files = sorted((self._path / name).glob("part-*"))
        if not files:
            raise _missing(self._path / name)
        return files


class SparkFolder:
    """Reads and writes by DataFrame calls, which work under Connect and on all of Spark's file systems."""

    def __init__(self, path: str, session: SparkSession) -> None:
        self._path, self._spark = path.rstrip("/"), session

    def write(self, metadata: str, chunks: list[bytes], overwrite: bool) -> None:
        def write_parts(folder: str, mode: str = "error") -> None:
            line = self._spark.range(1, numPartitions=1).select(F.lit(metadata))
            line.write.save(f"{folder}/metadata", "text", mode)
            if chunks:
                data = self._spark.createDataFrame(list(enumerate(chunks)), "part long, content binary")
                data.write.save(f"{folder}/data", "parquet", mode)

        if spark_context(self._spark):
            return _write_and_swap(self._path, overwrite, write_parts, self._hadoop_files())
        if overwrite:  # Connect cannot rename, so a trial shows that there is room, and is then emptied
            try:
                write_parts(f"{self._path}/.trial", "overwrite")
            finally:
                with suppress(Exception):
                    self._spark.sql("SELECT '' LIMIT 0").write.save(
                        f"{self._path}/.trial", "text", "overwrite"
                    )
        with _replacing("PATH_ALREADY_EXISTS", _taken(self._path)):
            write_parts(self._path, "overwrite" if overwrite else "error")

    def read_metadata(self) -> str:
        return "".join(record["value"] for record in self._read("text", "metadata"))

    def read_data(self) -> Records:
        return self._read("parquet", "data")

    def _hadoop_files(self) -> _Files:
        jvm: Any = self._spark._jvm
        at = jvm.org.apache.hadoop.fs.Path
        system = at(self._path).getFileSystem(self._spark._jsparkSession.sessionState().newHadoopConf())

        def rename(source: str, target: str) -> None:
            if not system.rename(at(source), at(target)):
                raise OSError(f"{source} could not be renamed to {target}")

        return _Files(
            lambda path: system.exists(at(path)), rename, lambda path: system.delete(at(path), True)
        )

    def _read(self, file_format: str, name: str) -> Records:
        path = f"{self._path}/{name}"
        with _replacing("PATH_NOT_FOUND", _missing(path)):
            return [row.asDict() for row in self._spark.read.load(path, file_format).collect()]


@contextmanager
def _replacing(condition: str, plain: Exception) -> Iterator[None]:
    try:
        yield
    except AnalysisException as error:
        if condition in str(error):
            raise plain from None
        raise
