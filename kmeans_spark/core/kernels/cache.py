"""Stores compiled kernels, in place of Numba's own cache.

Numba's looks only at a kernel's own file, so it serves stale code after a change to a function that the
kernel calls. It also needs a folder that it can write, and the very processor that filled it. Here a file's
name is a digest of everything that its machine code depends on, so a file that is found is right.
"""

from __future__ import annotations

import hashlib
import os
import pickle
import re
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from importlib import resources
from pathlib import Path
from typing import Any

import llvmlite
import numba
from numba.core import caching, compiler, serialize
from numba.core.runtime import rtsys
from numba.cpython import hashing  # noqa: F401  defines symbols that machine code may name
from numba.misc.appdirs import user_cache_dir

from kmeans_spark.core.kernels.processors import level_of

PREBUILT = "prebuilt"  # beside this file; `kmeans_spark.precompile` fills it
SUFFIX = ".kernel"

_PACKAGE = __name__.partition(".")[0]
_IMPORT = re.compile(rf"^\s*(?:from|import) ({_PACKAGE}[\w.]*)".encode(), re.MULTILINE)
_SETTINGS = ("BOUNDSCHECK", "DEBUGINFO_DEFAULT", "LOOP_VECTORIZE", "OPT", "SLP_VECTORIZE", "USING_SVML")


class KernelCache(caching.NullCache):
    """The compiled forms of one function, a file for each signature and processor."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._name = f"{function.__module__.removeprefix(f'{_PACKAGE}.')}.{function.__qualname__}"
        # Read now: the files may change while this process runs the code that it has imported.
        self.prefix = f"{self._name}-{source_digest(function.__module__)}-"

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        triple, processor, features = target_context.codegen().magic_tuple()
        level = level_of(features)
        names = [self._file_name(sig, triple, level)] if level else []
        names.append(self._file_name(sig, triple, processor, features))
        for folder in (_package_files() / "core" / "kernels" / PREBUILT, *cache_folders()):
            for name in names:
                try:
                    parts = pickle.loads(_checked((folder / name).read_bytes()))
                except (OSError, KeyError, ValueError, ImportError):  # absent, damaged, or of another NumPy
                    continue
                rtsys.initialize(target_context)  # not `refresh`, which imports the whole compiler
                return compiler.CompileResult._rebuild(target_context, *parts)
        return None

    def save_overload(self, sig: Any, data: Any) -> None:
        if data.library.has_dynamic_globals:  # addresses in this process
            return
        triple, processor, features = data.codegen.magic_tuple()
        target = [processor] if processor == level_of(features) else [processor, features]
        name, content = self._file_name(sig, triple, *target), serialize.dumps(data._reduce())
        for folder in cache_folders():
            with suppress(OSError):
                folder.mkdir(parents=True, exist_ok=True)
                draft = folder / f"{name}.{os.urandom(8).hex()}"
                draft.write_bytes(hashlib.sha256(content).digest() + content)
                draft.replace(folder / name)
                for other in folder.glob(f"{self._name}-*"):
                    if not other.name.startswith(self.prefix):
                        other.unlink(missing_ok=True)
                return

    def _file_name(self, signature: Any, *target: str) -> str:
        tools = sys.implementation.cache_tag, numba.__version__, llvmlite.__version__
        settings = [str(vars(numba.config).get(name)) for name in _SETTINGS]
        build = _digest(repr((_described(signature), target, tools, settings)).encode())
        return f"{self.prefix}{build}{SUFFIX}"


def cache_folders() -> list[Path]:
    """Where kernels that were not built ahead are kept: in the first that can be written."""
    named = vars(numba.config)["CACHE_DIR"]
    if named:
        return [Path(named, _PACKAGE)]
    return [Path(__file__).with_name("__pycache__"), Path(user_cache_dir(_PACKAGE, False))]


@cache
def source_digest(module: str) -> str:
    """Of a module's source, and that of every module of this package that it imports, however indirectly."""
    found, pending = {module}, [module]
    while pending:
        imported = _read(pending.pop())[1] - found
        found |= imported
        pending += imported
    return _digest(*(_read(name)[0] for name in sorted(found)))


@cache
def _read(module: str) -> tuple[bytes, frozenset[str]]:
    """A module's source and what it imports. An import from a package may be of any module in it."""
    top, *parts = module.split(".")
    if top != _PACKAGE:
        source = Path(sys.modules[module].__file__ or "").read_bytes()
    elif (folder := _package_files().joinpath("/".join(parts) or ".")).is_dir():
        files = (file.name for file in folder.iterdir())
        return b"", frozenset(f"{module}.{name[:-3]}" for name in files if name.endswith(".py"))
    else:
        source = _package_files().joinpath("/".join(parts) + ".py").read_bytes()
    return source, frozenset(name.decode() for name in _IMPORT.findall(source))


@cache
def _package_files() -> Any:
    """A folder, or one inside a zip file."""
    return resources.files(_PACKAGE)


def _described(kind: Any) -> Any:
    """Numba's name for a named tuple leaves out its fields."""
    if hasattr(kind, "fields") and hasattr(kind, "instance_class"):
        return kind.instance_class.__module__, str(kind), kind.fields, _described(tuple(kind))
    return list(map(_described, kind)) if isinstance(kind, tuple) else str(kind)


def _digest(*parts: bytes) -> str:
    return hashlib.sha256(b"\0".join(parts)).hexdigest()[:20]


def _checked(stored: bytes) -> bytes:
    if hashlib.sha256(content := stored[32:]).digest() != stored[:32]:
        raise ValueError("damaged")
    return content
