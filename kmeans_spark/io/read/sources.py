"""Turns what the user typed into a list of files."""

from __future__ import annotations

import fnmatch
import logging
import os
import re
from dataclasses import dataclass
from urllib.parse import unquote

from kmeans_spark.errors import InputError
from kmeans_spark.io.store.locations import Location

log = logging.getLogger(__name__)

# In order of preference: a folder's notes and readme do not count beside its tables.
_SUFFIXES = (
    {"csv", "tsv", "tab", "psv", "jsonl", "ndjson"}
    | {"xls", "xlsx", "xlsm", "xlsb", "ods"}
    | {"parquet", "pq", "orc"},
    {"json"},
    {"txt", "text", "dat", ""},
    {"md"},
)
_GLOB = re.compile(r"[*?\[{]")
_NO_PARTITION = "__HIVE_DEFAULT_PARTITION__"
# What lies in the top folder of a table whose files also hold rows that were deleted or replaced.
_TABLE_FORMATS = {
    "a Delta": r"_delta_log/",
    "a Hudi": r"\.hoodie/",
    "an Iceberg": r"metadata/[^/]*\.metadata\.json(\.gz)?$",
}


@dataclass(frozen=True)
class InputFile:
    """`path` is below the folder that was named, or the file's name."""

    number: int
    uri: str
    path: str
    size: int

    @property
    def partitions(self) -> dict[str, str | None]:
        """Folders named as `month=5` give a column."""
        pairs = (folder.split("=", 1) for folder in self.path.split("/")[:-1] if "=" in folder[1:])
        return {
            unquote(key): unquote(value) if value not in ("", _NO_PARTITION) else None for key, value in pairs
        }


@dataclass(frozen=True)
class Files:
    """`root` is the file, folder or glob that was named."""

    root: Location
    files: list[InputFile]
    is_whole_folder: bool = False  # Spark would find these same files in `root`

    def __str__(self) -> str:
        return str(self.root)

    def location(self, file: InputFile) -> Location:
        return Location(file.uri, self.root.files)


def suffix_of(name: str) -> str:
    """In lower case, without the dot and without that of a compression."""
    return os.path.splitext(re.sub(r"\.(gz|bz2)$", "", name.lower()))[1][1:]


def may_be_table(source: str) -> bool:
    """Whether `source` could name a catalog table, which a session must be started for."""
    is_name = re.fullmatch(r"(\w+|`[^`/]+`)(\.(\w+|`[^`/]+`)){0,2}", source)
    is_file_name = "." in source and any(suffix_of(source) in known for known in _SUFFIXES)
    return bool(is_name) and not is_file_name and not os.path.exists(source)


def find_files(root: Location) -> Files | None:
    """None where nothing has that path."""
    exists = root.exists()
    if exists and not root.is_dir():
        if root.name.startswith(("_", ".")):
            raise InputError(f"Spark skips files whose names start with {root.name[0]!r}: rename {root}")
        folder, sizes = root.parent, {root.name: root.size()}
    elif exists:
        folder, sizes = root, {entry.name: entry.size for entry in root.walk_entries()}
        _refuse_table_below(root, list(sizes))
    elif _GLOB.search(root.uri):
        folder, sizes = _matches(root)
    else:
        return None
    paths = sorted(path for path in sizes if not re.search(r"(^|/)(\.|_(?![^/]*=[^/]*/))|\._COPYING_$", path))
    if not paths:
        if not exists:
            return None
        raise InputError(f"{root} holds no files")
    visible, paths = paths, _without_strays(paths) if exists else paths
    if any(suffix_of(path) in ("parquet", "orc", "avro") for path in paths):
        _refuse_table_around(folder / paths[0])
    files = [InputFile(i, (folder / path).uri, path, sizes[path]) for i, path in enumerate(paths)]
    return Files(root, files, is_whole_folder=folder == root and paths == visible)


def would_be_read(output: Location, source: Location) -> bool:
    """Whether results written in `output` would be a part of the input `source` the next time."""
    folders, patterns = output.uri.rstrip("/").split("/"), source.uri.rstrip("/").split("/")
    is_hidden = any(name.startswith((".", "_")) for name in folders[len(patterns) :])
    if len(folders) == len(patterns) - 1:  # the glob is for what lies in `output`: do a run's names fit it?
        folders = [*folders, "LATEST"]
    is_inside = len(folders) >= len(patterns) and all(map(_is_match, folders, patterns))
    return is_inside and not is_hidden


def _matches(glob: Location) -> tuple[Location, dict[str, int]]:
    """The folder above the first wildcard, and the size of each file in or below what matches."""
    names = glob.uri.split("/")
    first = next(i for i, name in enumerate(names) if _GLOB.search(name))
    folder, paths = Location("/".join(names[:first]), glob.files), [""]
    sizes: dict[str, int] = {}
    for pattern in names[first:]:
        found = [(f"{path}{each.name}", each) for path in paths for each in (folder / path).entries()]
        found = [(path, entry) for path, entry in found if _is_match(entry.name, pattern)]
        paths = [f"{path}/" for path, entry in found if entry.is_dir]
        sizes = {path: entry.size for path, entry in found if not entry.is_dir}
    below = {path + entry.name: entry.size for path in paths for entry in (folder / path[:-1]).walk_entries()}
    return folder, sizes | below


def _is_match(name: str, pattern: str) -> bool:
    """By Hadoop's globs, which add {a,b} and [^a] to the shell's."""
    if choice := re.search(r"\{([^{}]*)\}", pattern):
        before, after = pattern[: choice.start()], pattern[choice.end() :]
        return any(_is_match(name, before + each + after) for each in choice[1].split(","))
    return name == pattern or fnmatch.fnmatchcase(name, pattern.replace("[^", "[!"))


def _refuse_table_below(folder: Location, paths: list[str]) -> None:
    for kind, mark in _TABLE_FORMATS.items():
        if found := next(filter(None, map(re.compile(f"(^|.*/){mark}").match, paths)), None):
            raise InputError(
                f"{folder / found[1] if found[1] else folder} is {kind} table, whose files include deleted "
                "rows: give its catalog name as INPUT (see docs/cluster.md)"
            )


def _refuse_table_around(file: Location) -> None:
    folder = file.parent
    while folder.name and not folder.uri.endswith(":"):
        try:
            marks = [f"{name}/" for name in ("_delta_log", ".hoodie") if (folder / name).exists()]
            marks += [f"metadata/{entry.name}" for entry in (folder / "metadata").entries()]
        except OSError:  # we may not be allowed to look further up
            return
        _refuse_table_below(folder, marks)
        folder = folder.parent


def _without_strays(paths: list[str]) -> list[str]:
    for suffixes in _SUFFIXES:
        is_data = [suffix_of(path) in suffixes and not re.search(r"(^|/)~\$", path) for path in paths]
        if any(is_data):
            strays = [path for path, kept in zip(paths, is_data, strict=True) if not kept]
            if strays:
                log.warning("Skipping %d files of other kinds, such as %s", len(strays), strays[0])
            return [path for path, kept in zip(paths, is_data, strict=True) if kept]
    return paths
