"""Small files on any URI that Spark resolves, behind one path-like class."""

from __future__ import annotations

import json
import os
import re
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from kmeans_spark.errors import InputError
from kmeans_spark.io.store.filesystems import Entry, FileSystem, LocalFiles, local_path, scheme_of
from kmeans_spark.redaction import without_secrets

if TYPE_CHECKING:
    from pyspark.sql import SparkSession


@dataclass(frozen=True)
class Location:
    """A file or folder. Hand `uri` to Spark's writers and `pattern` to its readers.

    Failures are `OSError`s, whatever the file system.
    """

    uri: str
    files: FileSystem = field(compare=False, repr=False)

    def __truediv__(self, name: str) -> Location:
        return Location(self.uri + ("" if self.uri.endswith("/") else "/") + name, self.files)

    def __str__(self) -> str:
        return local_path(self.uri) if scheme_of(self.uri) == "file" else without_secrets(self.uri)

    @property
    def name(self) -> str:
        return self.uri.rpartition("/")[2]

    @property
    def parent(self) -> Location:
        return Location(self.uri.rpartition("/")[0], self.files)

    @property
    def pattern(self) -> str:
        """The URI with glob characters escaped, as Spark's readers expand them."""
        return re.sub(r"([\\*?\[\]{}])", r"\\\1", self.uri)

    def exists(self) -> bool:
        return self.files.stat(self.uri) is not None

    def is_dir(self) -> bool:
        entry = self.files.stat(self.uri)
        return entry is not None and entry.is_dir

    def size(self) -> int:
        entry = self.files.stat(self.uri)
        if entry is None:
            raise FileNotFoundError(f"{self} does not exist")
        return entry.size

    def entries(self) -> list[Entry]:
        """What the folder holds, by name; nothing if it does not exist."""
        return sorted(self.files.entries(self.uri))

    def walk_entries(self) -> list[Entry]:
        """Every file below this folder, hidden ones too, named by its relative path and in that order.

        On an object store this takes one request for each page of files, however deep they lie.
        """
        return sorted(self.files.walk(self.uri))

    def walk(self) -> list[str]:
        return [entry.name for entry in self.walk_entries()]

    def read_bytes(self, limit: int | None = None, start: int = 0) -> bytes:
        """The content from offset `start`, which lies within it, or at most `limit` bytes of that."""
        return self.files.read(self.uri, limit, start)

    def read_text(self) -> str:
        return self.read_bytes().decode()

    def read_json(self) -> Any:
        return json.loads(self.read_bytes())

    def write_bytes(self, content: bytes) -> None:
        """Creates or replaces the file, and its folders. Readers see the old or the new, never a part.

        Where a rename cannot replace a file, there is a moment between the two with neither.
        """
        self.files.write(self.uri, content)

    def write_text(self, text: str) -> None:
        self.write_bytes(text.encode())

    def write_json(self, value: Any) -> None:
        self.write_text(json.dumps(value, indent=2, ensure_ascii=False) + "\n")

    def move_to(self, target: Location) -> None:
        """Moves one file to a free name on the same file system."""
        self.files.move(self.uri, target.uri)

    def copy_to(self, target: Location) -> None:
        """Copies one file, which will not change, to a free name on the same file system."""
        self.files.copy(self.uri, target.uri)

    def remove(self) -> None:
        """Deletes the file, or the folder with all it holds. A missing one is no error."""
        self.files.remove(self.uri)


def locate(path: str | os.PathLike[str], spark: SparkSession | None = None) -> Location:
    """Resolves a path or URI as `spark` does. With no session it must be local, and no JVM starts."""
    text = os.fspath(path)
    if not text:
        raise InputError("a path is empty")
    if spark is not None:
        from kmeans_spark.io.store.spark_filesystems import resolve

        return Location(*resolve(os.path.expanduser(text), spark))
    if scheme_of(text) not in ("", "file"):
        raise InputError(f"{text} is not a local path, and this job runs without Spark")
    return Location("file:" + os.path.abspath(os.path.expanduser(local_path(text))), LocalFiles())
