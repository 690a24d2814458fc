"""Save and load for estimators, models and evaluators, alone or inside a Pipeline."""

from __future__ import annotations

import json
import os
import time
import zlib
from typing import Any, TypeVar

import pyspark
from pyarrow import ArrowInvalid
from pyspark.ml.util import GeneralMLWriter, MLReadable, MLReader, MLWritable, MLWriter

from kmeans_spark.errors import InputError
from kmeans_spark.ml.folders import Folder, open_folder
from kmeans_spark.ml.params import CheckedParams
from kmeans_spark.ml.serialization import FORMAT_VERSION, check_version

S = TypeVar("S", bound="Stage")

_CHUNK_BYTES = 1 << 22


class Stage(CheckedParams, MLReadable, MLWritable):
    """Parameters that can be saved. A stage with learned state adds `_content` and `_from_content`."""

    def write(self) -> MLWriter:
        return StageWriter(self)

    @classmethod
    def read(cls: type[S]) -> MLReader[S]:
        return StageReader(cls)

    def _content(self) -> bytes:
        return b""

    @classmethod
    def _from_content(cls: type[S], content: bytes) -> S:
        return cls()

    @classmethod
    def _from_mllib(cls: type[S], params: dict[str, Any], folder: Folder) -> S:
        """Opens what MLlib's class of the same name saved."""
        return cls()

    @classmethod
    def _saved_name(cls) -> str:
        """What a Pipeline imports to load the stage. Ours use the public name, which never moves."""
        package = cls.__module__.partition(".")[0]
        return f"{package if package == 'kmeans_spark' else cls.__module__}.{cls.__name__}"


class StageWriter(GeneralMLWriter):
    def __init__(self, stage: Stage) -> None:
        super().__init__()
        self._stage, self.source = stage, "internal"

    def save(self, path: str | os.PathLike[str]) -> None:
        # MLWriter's own handling of overwrite needs a JVM in this process.
        self.saveImpl(os.fspath(path))

    def saveImpl(self, path: str) -> None:
        if self.source.lower() != "internal":
            raise InputError(f"the only format to save in is 'internal', not {self.source!r}")
        content = self._stage._content()
        metadata = {
            "class": self._stage._saved_name(),
            "formatVersion": FORMAT_VERSION,
            "timestamp": round(time.time() * 1000),
            "sparkVersion": pyspark.__version__,
            "uid": self._stage.uid,
            "paramMap": self._stage._chosen(),
            "defaultParamMap": {param.name: value for param, value in self._stage._defaultParamMap.items()},
            # Ties the two folders together, so that a save cut short cannot load as a mix of two models.
            "dataChecksum": zlib.crc32(content) if content else None,
        }
        chunks = [content[start : start + _CHUNK_BYTES] for start in range(0, len(content), _CHUNK_BYTES)]
        open_folder(path, self._sparkSession).write(json.dumps(metadata), chunks, self.shouldOverwrite)


class StageReader(MLReader[S]):
    def __init__(self, kind: type[S]) -> None:
        super().__init__()
        self._kind = kind

    def load(self, path: str | os.PathLike[str]) -> S:
        folder = open_folder(os.fspath(path), self._sparkSession)
        damaged = InputError(f"what is saved at {path} is damaged or incomplete")
        try:
            metadata = json.loads(folder.read_metadata())
        except json.JSONDecodeError:
            raise damaged from None
        saved_as = str(metadata.get("class"))
        if saved_as.startswith("org.apache.spark.ml.") and saved_as.endswith(f".{self._kind.__name__}"):
            params = {
                name: value for name, value in metadata["paramMap"].items() if hasattr(self._kind, name)
            }
            return self._kind._from_mllib(params, folder)._adopt(metadata["uid"], params)
        if saved_as != self._kind._saved_name():
            raise InputError(f"{self._kind.__name__} cannot load the {saved_as} that is saved at {path}")
        check_version(metadata)
        content = b""
        if metadata["dataChecksum"] is not None:
            try:
                records = sorted(folder.read_data(), key=lambda record: record["part"])
            except ArrowInvalid:
                raise damaged from None
            content = b"".join(record["content"] for record in records)
            if zlib.crc32(content) != metadata["dataChecksum"]:
                raise damaged
        return self._kind._from_content(content)._adopt(metadata["uid"], metadata["paramMap"])
