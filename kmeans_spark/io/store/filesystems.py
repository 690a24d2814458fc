"""What a file system must offer, and the local one."""

from __future__ import annotations

import os
import re
import secrets
import shutil
from pathlib import Path
from typing import NamedTuple, Protocol


class Entry(NamedTuple):
    name: str
    is_dir: bool
    size: int


class FileSystem(Protocol):
    """Operations on full URIs; `Location` states what each promises."""

    def stat(self, uri: str) -> Entry | None: ...
    def entries(self, uri: str) -> list[Entry]: ...
    def walk(self, uri: str) -> list[Entry]: ...
    def read(self, uri: str, limit: int | None, start: int) -> bytes: ...
    def write(self, uri: str, content: bytes) -> None: ...
    def move(self, uri: str, target: str) -> None: ...
    def copy(self, uri: str, target: str) -> None: ...
    def remove(self, uri: str) -> None: ...


def scheme_of(uri: str) -> str:
    match = re.match(r"([A-Za-z][\w+.-]+):/", uri)
    return match[1].lower() if match else ""


def path_of(uri: str) -> str:
    """Without its scheme and host."""
    return re.sub(r"^[^:/]+:(//[^/]*)?", "", uri)


def local_path(uri: str) -> str:
    """As in Spark, `%20` in a file URI is three characters of the name."""
    return re.sub(r"^file:(//[^/]*)?(?=/)", "", uri)


def draft_of(uri: str) -> str:
    """A unique name beside `uri` that Spark's readers skip."""
    folder, _, name = uri.rpartition("/")
    return f"{folder}/.{name}.{secrets.token_hex(4)}.tmp"


class LocalFiles:
    def stat(self, uri: str) -> Entry | None:
        path = Path(local_path(uri))
        try:
            return Entry(path.name, path.is_dir(), path.stat().st_size)
        except (FileNotFoundError, NotADirectoryError):
            return None

    def entries(self, uri: str) -> list[Entry]:
        try:
            names = os.listdir(local_path(uri))
        except (FileNotFoundError, NotADirectoryError):
            return []
        return [entry for name in names if (entry := self.stat(f"{uri}/{name}"))]

    def walk(self, uri: str) -> list[Entry]:
        files = []
        for entry in self.entries(uri):
            if entry.is_dir:
                below = self.walk(f"{uri}/{entry.name}")
                files += [file._replace(name=f"{entry.name}/{file.name}") for file in below]
            else:
                files.append(entry)
        return files

    def read(self, uri: str, limit: int | None, start: int) -> bytes:
        with open(local_path(uri), "rb") as file:
            if start:
                file.seek(start)
            return file.read(limit)

    def write(self, uri: str, content: bytes) -> None:
        draft = Path(local_path(draft_of(uri)))
        draft.parent.mkdir(parents=True, exist_ok=True)
        try:
            with draft.open("wb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            draft.replace(local_path(uri))
        finally:
            draft.unlink(missing_ok=True)

    def move(self, uri: str, target: str) -> None:
        os.rename(local_path(uri), local_path(target))

    def copy(self, uri: str, target: str) -> None:
        os.makedirs(os.path.dirname(local_path(target)), exist_ok=True)
        try:
            os.link(local_path(uri), local_path(target))
        except OSError:  # not every mount has hard links
            shutil.copyfile(local_path(uri), local_path(target))

    def remove(self, uri: str) -> None:
        path = Path(local_path(uri))
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path)
        else:
            path.unlink(missing_ok=True)
